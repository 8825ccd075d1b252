import pytest
from pydantic_ai.models import override_allow_model_requests

from tests.agents.scripts import Team


@pytest.fixture(autouse=True)
def no_real_models():
    with override_allow_model_requests(False):
        yield


@pytest.fixture
def team(tmp_path):
    (tmp_path / "work").mkdir()
    return Team(tmp_path / "work")
