"""A small catalogue that knows no hydraulics, for testing the gate by itself."""

from typing import Annotated, Literal

from pydantic import Field

from thalweg.runtime.effects import Caller, Record
from thalweg.runtime.gate import Gate
from thalweg.runtime.operation import Operation, Reply
from thalweg.runtime.requests import Request

AGENT, OTHER_AGENT, PERSON = Caller(name="cli"), Caller(name="mcp"), Caller(name="person", is_person=True)


class Upper(Request):
    kind: Literal["upper"]


class Repeat(Request):
    kind: Literal["repeat"]
    times: Annotated[int, Field(ge=1)]


class CopyRequest(Request):
    source: str
    target: str | None = None
    steps: list[Annotated[Upper | Repeat, Field(discriminator="kind")]] = []
    program: str | None = None
    hours: float = 0
    stray: bool = False


class Copied(Record):
    text: str


def plan_copy(request, planner):
    with planner.checking("source"):
        planner.read(request.source)
    if request.target:
        with planner.checking("target"):
            planner.write(request.target)
    if request.program:
        with planner.checking("program"):
            planner.execute(request.program)
    planner.spend(cpu_seconds=3600 * request.hours)


def run_copy(request, context):
    text = context.read("other.txt" if request.stray else request.source).read_text()
    if request.target:
        context.output("draft").write_text(text)
        context.publish(context.output("draft"), request.target)
    return Reply("Copied.", Copied(text=text))


COPY = Operation(
    name="copy", description="", request=CopyRequest, result=Copied, plan=plan_copy, run=run_copy
)


def gate_in(folder):
    folder.mkdir(exist_ok=True)
    for name in ("in.txt", "other.txt"):
        (folder / name).write_text(name)
    return Gate(folder, {"copy": COPY})


def copy(gate, caller=AGENT, **arguments):
    return gate.call("copy", {"source": "in.txt", **arguments}, caller)
