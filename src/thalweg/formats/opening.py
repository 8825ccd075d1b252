"""Open a project or a result with the reader that its file calls for."""

from pathlib import Path

from thalweg.errors import FormatError
from thalweg.formats import srh, ugrid
from thalweg.model import Case, Solution


def open_case(path: Path | str) -> Case:
    """Open an SRH-2D project by its .srhhydro or _SIF.dat file."""
    return srh.read_case(Path(path))


def open_solution(path: Path | str, case: Case | Path | str | None = None) -> Solution:
    """Open Thalweg's own result (.nc) or one of SRH-2D's.

    SRH-2D's hold no mesh, so they take it from `case`, or else from the project beside them.
    """
    path = Path(path)
    if path.suffix.lower() == ".nc":
        return ugrid.read_solution(path)
    if not srh.is_result_file(path):
        raise FormatError("a result is Thalweg's .nc file, or SRH-2D's .h5, _SRHC<i>.dat or _TSO.dat", path)
    return srh.read_solution(path, case if isinstance(case, Case) else open_case(case or srh.find_case(path)))
