"""The commands and their options. Each imports what it needs when it runs, so that help answers at once."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from thalweg.cli.replies import finish, outcome_of, reply
from thalweg.errors import ConfigError

if TYPE_CHECKING:
    from thalweg.cli.display import Listener
    from thalweg.outcome import Outcome

_STOPPED_WHILE_PARSING = 130  # what Typer returns for Ctrl-C

app = typer.Typer(
    help="Run 2D river models. Start with: thalweg demo",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Folder for the outputs.  [default: runs/NAME-TIME]")
]
Threads = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Threads to solve with.  [default: by the mesh's size]")
]
Workspace = Annotated[
    Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The folder that holds runs/.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only the Outcome, as JSON.")]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"thalweg {version('thalweg')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    case: Annotated[Path, typer.Argument(metavar="CASE", help="The project's .srhhydro or _SIF.dat file.")],
    out: Out = None,
    threads: Threads = None,
    xmdfc: Annotated[bool, typer.Option("--xmdfc", help="Also write the result as XMDFC, for SMS.")] = False,
    start_from: Annotated[
        Path | None,
        typer.Option(metavar="RESULT", help="Start from the last state of a result on this mesh."),
    ] = None,
    drying_depth: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="A shallower cell is dry.  [default: 1mm]")
    ] = None,
    workspace: Workspace = Path(),
    as_json: AsJson = False,
) -> None:
    """Solve a project and map its peak depth."""

    def act(listener: "Listener") -> "Outcome":
        from thalweg.cli import runs

        opened = runs.prepare_case(case, start_from, drying_depth)
        with runs.RunFolder(workspace, opened.name, out) as folder:
            return runs.run_case(opened, folder, threads=threads, xmdfc=xmdfc, progress=listener)

    reply(act, as_json)


@app.command()
def demo(
    out: Out = None, threads: Threads = None, workspace: Workspace = Path(), as_json: AsJson = False
) -> None:
    """Make a meandering river as an SRH-2D project, and flood it."""

    def act(listener: "Listener") -> "Outcome":
        from thalweg.cli import runs

        with runs.RunFolder(workspace, "demo", out) as folder:
            return runs.run_case(runs.write_demo(folder), folder, threads=threads, progress=listener)

    reply(act, as_json)


def main() -> NoReturn:
    arguments = sys.argv[1:] or ["--help"]
    as_json = "--json" in arguments
    try:
        status = app(arguments, prog_name="thalweg", standalone_mode=False)
    except typer.TyperException as error:
        mistake = ConfigError(f"{error.format_message().rstrip('.')}. See thalweg --help.")
        finish(outcome_of(mistake), as_json)
    if status == _STOPPED_WHILE_PARSING:
        finish(outcome_of(KeyboardInterrupt()), as_json)
    sys.exit(status)
