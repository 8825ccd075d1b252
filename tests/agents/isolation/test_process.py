import sys

import pytest

from tests.standins import eventually, standin, working_in
from thalweg.agents.isolation import process
from thalweg.agents.isolation.protocol import ProtocolError

# Like a virtual environment's python.exe, it leaves the work and its pipes to a second process.
LAUNCHER = """
real = "import time; open('started', 'x').close(); time.sleep(45); print('{}')"
subprocess.run([sys.executable, "-IS", "-c", real], cwd=FOLDER, stdin=sys.stdin, stdout=sys.stdout)
"""


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Have children started by way of a launcher. Gives the folder in which the real one works."""
    launcher = standin(tmp_path / "python", f"FOLDER = {str(tmp_path)!r}{LAUNCHER}")["path"]
    monkeypatch.setattr(sys, "executable", str(launcher))
    return tmp_path


@pytest.mark.parametrize("seconds", [0, 0.003, 0.01, 0.03, 0.1])
def test_a_silent_child_is_ended_however_far_it_has_started(monkeypatch, seconds):
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", seconds)
    with process.child_process() as exchange, pytest.raises(ProtocolError, match="fell silent"):
        exchange({})


def test_a_silent_child_behind_a_launcher_is_ended(launched, monkeypatch):
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", 0.01)
    with process.child_process() as exchange:
        eventually((launched / "started").exists)
        with pytest.raises(ProtocolError, match="fell silent"):
            exchange({})


def test_a_child_behind_a_launcher_does_not_outlive_its_task(launched):
    with process.child_process():
        eventually((launched / "started").exists)
        assert working_in(launched)
    eventually(lambda: not working_in(launched))
