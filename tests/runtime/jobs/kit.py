"""A job that knows no hydraulics, and that can be told to go wrong in many ways."""

import errno
import hashlib
import json
import os
import time
from typing import Literal

import psutil

from thalweg.errors import SolverError
from thalweg.runtime.effects import Caller, Record
from thalweg.runtime.execution.attempts import Execution
from thalweg.runtime.gate import Gate
from thalweg.runtime.jobs.store import Job, locked
from thalweg.runtime.operation import Operation, Reply
from thalweg.runtime.requests import JobRequest
from thalweg.runtime.workspace import replace_file
from thalweg.tools.jobs import OPERATIONS

AGENT, PERSON = Caller(name="cli"), Caller(name="person", is_person=True)


class ChainRequest(JobRequest):
    deck: str = "model/deck.txt"  # it names the file that holds the seed
    steps: int = 1
    pause: float = 0.0
    out: str | None = None
    note: str = ""
    hours: float = 0.0
    fault: Literal["wrong", "busy", "hang", "spin", "fill", "die", "late", "stall"] | None = None


class Chained(Record):
    digest: str
    first_step: int
    environment: list[str]


def read_seed(request, inputs):
    deck = inputs.read(request.deck)
    return inputs.read(deck.parent / deck.read_text()).read_text()


def plan_chain(request, planner):
    read_seed(request, planner)
    planner.spend(cpu_seconds=3600 * request.hours)
    if request.out:
        planner.write(request.out)


def run_chain(request, context):
    """Hash the seed over and over, saving a checkpoint at each step."""
    saved = context.folder / "checkpoint" / "step.json"
    is_first = not saved.parent.exists()
    saved.parent.mkdir(exist_ok=True)
    first, digest = json.loads(saved.read_text()) if saved.exists() else (0, read_seed(request, context))
    context.log(f"note: {request.note}")
    misbehave(request.fault, context, is_first)
    with context.output("result.txt").open("x") as result:
        for step in range(first, request.steps):
            context.report(step / request.steps, "hashing")
            time.sleep(request.pause)
            digest = hashlib.sha256(digest.encode()).hexdigest()
            replace_file(saved, json.dumps([step + 1, digest]))
            while request.fault == "stall" and is_first:  # until it is stopped
                context.report(1 / request.steps, "stalled")
                time.sleep(0.01)
        result.write(digest)
    path = context.output("result.txt")
    path = context.publish(path, request.out) if request.out else path
    if request.fault == "late" and is_first:
        raise SolverError("it failed after publishing")
    chained = Chained(digest=digest, first_step=first, environment=[*os.environ])
    return Reply("Chained.", chained, files=[("result", path)])


def misbehave(fault, context, is_first):
    if fault == "wrong":
        raise SolverError("the water ran uphill")
    if fault == "busy" and is_first:
        raise OSError(errno.EBUSY, "the share is busy")
    if fault == "hang":
        time.sleep(60)
    if fault == "die":
        psutil.Process().kill()
    while fault in ("spin", "fill"):
        context.report(None, "at it")
        if fault == "fill":
            with context.output("ballast").open("ab") as ballast:
                ballast.write(bytes(200_000))
            time.sleep(0.01)


CHAIN = Operation(
    name="chain", description="", request=ChainRequest, result=Chained, plan=plan_chain, run=run_chain
)
CATALOGUE = {operation.name: operation for operation in (CHAIN, *OPERATIONS)}


def gate_in(folder):
    for name, text in {"model/deck.txt": "../shared/seed.txt", "shared/seed.txt": "seed"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    gate = Gate(folder, CATALOGUE)
    gate.jobs.runners.catalogue = f"{__name__}:CATALOGUE"
    return gate


def take_turn(gate, job_id):
    """As a runner would, but in this process."""
    job = Job.find(gate.workspace, job_id)
    with locked(job.lock):
        return Execution(gate, job).run()


def expected(steps, digest="seed"):
    for _ in range(steps):
        digest = hashlib.sha256(digest.encode()).hexdigest()
    return digest


def manifest_of(gate, outcome):
    (artifact,) = (each for each in outcome.artifacts if each.kind == "manifest")
    return json.loads((gate.workspace.root / artifact.path).read_text())


def ends_of(gate, outcome):
    return [attempt["end"] for attempt in manifest_of(gate, outcome)["attempts"]]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
