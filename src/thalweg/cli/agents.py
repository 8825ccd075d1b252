"""The command line as an agent's door."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.display import show_tools
from thalweg.cli.options import AsJson, Workspace
from thalweg.cli.replies import reply
from thalweg.errors import ConfigError

if TYPE_CHECKING:
    from thalweg.cli.terminal import Terminal
    from thalweg.outcome import Outcome

commands = typer.Typer()


@commands.command()
def call(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="See thalweg tools.")],
    request: Annotated[
        str, typer.Argument(metavar="REQUEST", help="JSON text, a file of it, or - for standard input.")
    ] = "{}",
    validate_only: Annotated[
        bool, typer.Option("--validate-only", help="Check the request, and start nothing.")
    ] = False,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Reply as soon as a job is queued.")] = False,
    workspace: Workspace = Path(),
    always_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Call a tool with an agent's rights, and print its Outcome."""

    def act(terminal: "Terminal") -> "Outcome":
        from thalweg.cli.terminal import AGENT

        outcome = terminal.call(tool, _read(request), AGENT, validate_only=validate_only)
        is_job = tool in terminal.gate.catalogue and terminal.gate.catalogue[tool].is_job
        return terminal.wait(outcome, AGENT) if is_job and not no_wait else outcome

    reply(act, workspace, as_json=True, cancels=tool == "cancel_job")


@commands.command()
def tools(workspace: Workspace = Path(), as_json: AsJson = False) -> None:
    """List the tools; with --json, their schemas too."""
    from thalweg.doors.calls import tool_list

    reply(lambda terminal: tool_list(terminal.gate.catalogue), workspace, as_json, show_tools)


def _read(request: str) -> str | bytes:
    """Files stay bytes, since the JSON parser knows their encodings. One byte too many is refused."""
    from thalweg.runtime.requests import MAX_REQUEST_BYTES

    if request == "-":
        return sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)
    if request.lstrip().startswith(("{", "[")):
        return request
    try:
        with Path(request).open("rb") as file:
            return file.read(MAX_REQUEST_BYTES + 1)
    except OSError as error:
        cause = f"is neither a JSON object nor a file that can be read ({error.strerror})"
        raise ConfigError(f"the request {request[:200]!r} {cause}") from error
