"""The catalogue: every tool that a person or an agent can call."""

from pathlib import Path

from thalweg.runtime.gate import Gate
from thalweg.runtime.operation import Catalogue

CATALOGUE: Catalogue = {}


def open_gate(workspace: Path | str = ".") -> Gate:
    return Gate(Path(workspace), CATALOGUE)
