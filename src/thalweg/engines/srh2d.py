"""The Bureau of Reclamation's SRH-2D: its pre-processor, then its solver, on a copy of the project."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from thalweg.engines import Cost, Finished, Launcher, Progress
from thalweg.engines.outside import convert, judging, remove_links_out
from thalweg.engines.srh2d_outputs import Outputs, says_success
from thalweg.errors import ConfigError, LaunchError, SolverError, UnsupportedFeatureError, listing
from thalweg.formats import srh, ugrid
from thalweg.formats.copying import lost_friction
from thalweg.formats.srh.deck import Deck
from thalweg.formats.srh.reader import FORMAT, read_deck
from thalweg.model import Case, Frame, Settings, Solution

PREPROCESSOR, SOLVER = "srh2d_pre", "srh2d"  # their names in the policy
EXPORT = "export"  # the format of a case that was converted for this engine, and has no deck yet
KNOWN_VERSION = "3"  # whose files we know; the policy may name another

_READABLE_FORMATS = ("XMDFC", "XMDF", "SRHC")
_SECONDS_A_CELL_STEP = 2.3e-6  # from SRH-2D's own log of a mesh of 19,407 cells
_BYTES_A_CELL_FRAME = 150  # its text results and restart files, and our copy


def check(case: Case) -> None:
    """Refuse, before anything starts, a case that SRH-2D would not run as asked."""
    deck = _deck(case)
    if isinstance(case.start, Frame):
        raise UnsupportedFeatureError(
            "the srh2d engine can't start from an earlier result or a level; name a restart file in the deck"
        )
    if case.settings.drying_depth != Settings.drying_depth:
        raise UnsupportedFeatureError("SRH-2D's drying depth is fixed at 1 mm")
    if overrides := [each for each in case.unsupported if each.feature == "dip_file"]:
        raise UnsupportedFeatureError(f"{overrides[0]} could undo the deck's own; move it into the deck")
    if deck and (unit := deck.output_unit):
        kind = deck.data[: unit.start].split()[-1].decode(errors="replace").strip('",')
        if kind.upper() not in _READABLE_FORMATS:
            raise UnsupportedFeatureError(
                f"{deck.path.name}, line {unit.line}, asks for {kind} results, which Thalweg can't check; "
                f"choose from {listing(_READABLE_FORMATS)}"
            )


def commands(case: Case) -> dict[str, tuple[str, ...]]:
    """Each program's arguments. Names are bare, since a long path overflows the pre-processor."""
    deck, name = _deck(case), _name(case)
    control = deck.path.name if deck else srh.possible_names(case)[-1]
    return {PREPROCESSOR: (name,) if deck and deck.prompts else ("3", control), SOLVER: (f"{name}.DAT",)}


def estimate(case: Case) -> Cost:
    """The seconds and bytes that a run is likely to take."""
    settings, cells = case.settings, case.mesh.cell_count
    steps = (settings.end_time - settings.start_time) / (settings.source_step or 1.0)
    return Cost(
        cells * steps * _SECONDS_A_CELL_STEP, cells * len(settings.output_times) * _BYTES_A_CELL_FRAME
    )


def simulate(
    case: Case,
    result: Path,
    *,
    folder: Path,
    launch: Launcher,
    versions: Mapping[str, str | None],
    progress: Callable[[Progress], None],
) -> Solution:
    """Solve a case in the new folder `folder`, and convert the outcome to the UGRID file `result`.

    `versions` holds what each program must say that it is, if anything.
    """
    check(case)
    settings, arguments = case.settings, commands(case)
    folder.mkdir(parents=True)
    # A model file may have renamed the case, and SRH-2D names its outputs after the deck's.
    outputs = Outputs(replace(case, name=_name(case)), srh.write_project(case, folder))

    def run(program: str, watch: Callable[[], None]) -> Finished:
        try:
            return launch(program, *arguments[program], folder=folder, watch=watch)
        finally:
            remove_links_out(outputs.folder)

    def watch_solver() -> None:
        if version := outputs.version():  # so that a wrong one does not first run for hours
            _check_version(version, versions.get(SOLVER))
        now = max((row.time for row in outputs.history()), default=settings.start_time)
        fraction = (now - settings.start_time) / (settings.end_time - settings.start_time)
        progress(Progress("solving", min(max(fraction, 0.0), 1.0), now))

    prepared = run(PREPROCESSOR, lambda: progress(Progress("preparing", 0.0, settings.start_time)))
    _check_prepared(prepared, outputs, versions.get(PREPROCESSOR))
    started = time.perf_counter()
    solved = run(SOLVER, watch_solver)
    seconds = time.perf_counter() - started
    watch_solver()
    with _judging("SRH-2D", solved, outputs):
        theirs = outputs.solution()
        version = outputs.version()
        _check_version(version, versions.get(SOLVER))
        record = outputs.record(theirs, seconds)
        warnings = (*theirs.warnings, *(f"Lost in SRH-2D's copy. {each}" for each in lost_friction(case)))
        if named := [name for name in case.monitor_names.values() if name]:
            where = f"in SRH-2D's own files in {folder.name}, and not in this result"
            warnings += (f"The series of {listing(named)} are {where}.",)
        theirs = replace(theirs, engine=f"SRH-2D {version}", run=record, warnings=warnings)
        convert(theirs, case, result, progress)
    return ugrid.read_solution(result)


def _name(case: Case) -> str:
    deck = _deck(case)
    return deck.name if deck else Path(srh.possible_names(case)[-1]).stem


def _deck(case: Case) -> Deck | None:
    """The deck of the case's project, or None for a meshed model's export, which is written anew."""
    if case.source and case.source.format == EXPORT:
        return None
    if not case.source or case.source.format != FORMAT:
        raise ConfigError(
            "the srh2d engine runs SRH-2D projects; write this case as one first. "
            "A HEC-RAS model runs on the hecras or embedded engine, or here after convert_ras_to_srh"
        )
    return read_deck(case.source.path)


def _check_prepared(finished: Finished, outputs: Outputs, version: str | None) -> None:
    said = "\n".join(finished.output)
    with _judging("SRH-2D's pre-processor", finished, outputs):
        if not says_success(said):
            raise SolverError("it did not say that it finished")
        if not outputs.file(".DAT"):
            raise SolverError("it wrote no .DAT file for the solver")
    if version and not re.search(rf"(?<![\d.]){re.escape(version)}(?!\d)", said):
        raise LaunchError(f"the policy asks for version {version} of {PREPROCESSOR}, which does not say that")


def _check_version(found: str | None, pinned: str | None) -> None:
    if not found:
        raise LaunchError(f"the policy's program {SOLVER!r} does not say which version of SRH-2D it is")
    if not f"{found}.".startswith(f"{pinned or KNOWN_VERSION}."):
        wanted = f"the policy asks for {pinned}" if pinned else f"Thalweg knows version {KNOWN_VERSION}"
        raise LaunchError(
            f"the solver is SRH-2D {found}, and {wanted}; see `version` under programs.{SOLVER}"
        )


def _judging(program: str, finished: Finished, outputs: Outputs) -> AbstractContextManager[None]:
    def logs() -> dict[str, Sequence[str]]:
        return {
            "Its DIA file ends": outputs.text("_DIA.dat").splitlines(),
            "Its output ends": finished.output or outputs.text("_OUT.dat").splitlines(),
        }

    return judging(program, finished, logs)
