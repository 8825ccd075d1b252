"""Observation tables."""

from pathlib import Path

from thalweg.model import Case
from thalweg.model.observations import OBSERVED, Observation, Observed, When
from thalweg.units import size_of


def read_observations(
    path: Path | str,
    case: Case,
    variable: Observed | None = None,
    when: When = "final",
    unit: str | None = None,
) -> tuple[Observation, ...]:
    """Every value in a table. With no unit in the header or the call, values are in the project's units."""
    path, variable = Path(path), variable or "wse"
    size = size_of(unit or case.units.unit(OBSERVED[variable]), OBSERVED[variable])
    found = []
    for line, text in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if text.strip() and not text.startswith(("#", "x", "name")):
            x, y, value = map(float, text.split(",")[-3:])
            x, y, place = x * case.mesh.unit_size, y * case.mesh.unit_size, f"{path.name}, line {line}"
            found.append(Observation(f"line {line}", x, y, variable, value * size, when, place=place))
    return tuple(found)
