import pytest

from tests.tools.reach import Agent, furnish


@pytest.fixture
def agent(tmp_path):
    return Agent(furnish(tmp_path / "workspace"))
