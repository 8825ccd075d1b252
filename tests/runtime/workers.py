"""Callers with rights, and a gate that has the workers' tools."""

from thalweg.runtime.effects import Caller
from thalweg.runtime.gate import Gate
from thalweg.runtime.rights import Rights, Sandbox
from thalweg.tools import CATALOGUE, WORKER_TOOLS

ALLOW_WRITING = "".join(f"[[allow]]\naction = '{each}'\ntarget = '*'\n" for each in ("create", "overwrite"))


def box(path, mode="read-only", **rules):
    return Sandbox(name=path, path=path, mode=mode, **rules)


def rights(*sandboxes, worker="one", **rules):
    return Rights(worker=worker, sandboxes=sandboxes, **{"default_rule": "allowed", **rules})


def chain(*links, run_id="run"):
    caller = Caller(name="cli", run_id=run_id)
    for link in links:
        caller = caller.delegated(link)
    return caller


def gate_with(folder, files=(), **more):
    folder.mkdir(exist_ok=True)
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"in {name}\n")
    return Gate(folder, {**CATALOGUE, **WORKER_TOOLS, **more})


def approve(gate, outcome):
    """The questions that were answered."""
    assert outcome.status == "needs_approval", outcome.message
    return gate.decide(outcome.result["approval"]["id"], True, "a test").questions


def listed(gate, caller, **arguments):
    outcome = gate.call("list_files", arguments, caller)
    assert outcome.status == "succeeded", outcome.message
    return [each["path"] for each in outcome.result["files"]]
