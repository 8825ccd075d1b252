"""Workers made by workers. A spec says what the new one is for; only the user's profile gives it rights."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import Field

from thalweg.agents.definition import (
    CALL_WORKER,
    Instructions,
    ModelName,
    Permissions,
    Rule,
    Sandboxes,
    WorkerDefinition,
    WorkerName,
)
from thalweg.agents.documents import read_document
from thalweg.agents.registry import WorkerRegistry
from thalweg.errors import ConfigError
from thalweg.runtime import sandboxes
from thalweg.runtime.effects import Caller
from thalweg.runtime.judge import Judge, Question
from thalweg.runtime.operation import Context, Operation, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.record import Record
from thalweg.runtime.requests import Request
from thalweg.runtime.rights import Sandbox
from thalweg.runtime.workspace import Workspace, real, user_folder


class WorkerSpec(Request):
    """What a worker may say of one that it creates. It holds no rights."""

    name: WorkerName
    instructions: Instructions
    description: str = Field("", max_length=1000)
    output_schema: dict[str, Any] | None = Field(None, description="JSON Schema of an object; else text.")
    model: ModelName | None = Field(None, description="Leave out to use its caller's model.")


class WorkerCreationProfile(Permissions):
    """What every created worker gets. By default it can read the workspace, and nothing more."""

    sandboxes: Sandboxes = (Sandbox(name="workspace", path="."),)
    tools: dict[str, Rule] = dict.fromkeys(
        ("read_file", "find_files", "inspect_project", "extract_result_metrics"), "allowed"
    )
    model: ModelName | None = None  # pins it, whatever the spec asks
    locked: bool = False

    @classmethod
    def load(cls, path: Path | None = None) -> "WorkerCreationProfile":
        """Read the profile in `path`. By default that is the user's own, if any, which no tool can write."""
        users = user_folder() / "worker-profile.yaml"
        return read_document(path or users, cls) if path or users.exists() else cls()

    def expand(self, spec: WorkerSpec) -> WorkerDefinition:
        """The definition of a worker with this profile's rights."""
        if self.model and spec.model not in (None, self.model):
            raise ConfigError(f"the profile pins the model to {self.model}; leave `model` out")
        return WorkerDefinition(**self.model_dump() | spec.model_dump(exclude_none=True))


class Created(Record):
    worker: str
    path: str


def create_worker(
    spec: WorkerSpec,
    registry: WorkerRegistry,
    profile: WorkerCreationProfile | None = None,
    *,
    force: bool = False,
) -> WorkerDefinition:
    """Save a new worker, and return its definition.

    Args:
        spec: Its name, instructions, and any description, output schema and model.
        registry: Where to save it.
        profile: Its rights. By default, those of the user's own profile.
        force: Replace a locked worker. No tool passes this.
    """
    definition = (profile or WorkerCreationProfile.load()).expand(spec)
    registry.save(definition, force=force)
    return definition


def creation_tool(registry: WorkerRegistry, profile: WorkerCreationProfile) -> Operation[WorkerSpec]:
    """The tool create_worker, which saves in `registry` and gives the rights of `profile`."""

    def plan(spec: WorkerSpec, planner: Planner) -> None:
        registry.check(worker := profile.expand(spec))
        path = planner.define_worker(spec.name, registry.place_for(spec.name))
        # The hash ties an approval to the profile as it is now.
        digest = hashlib.sha256(profile.model_dump_json().encode()).hexdigest()[:12]
        model = profile.model or spec.model or "its caller's model"
        reason = f"let it run on {model} and {_powers(worker, planner.judge, registry)} (profile {digest})"
        planner.ask(Question(action="create_worker", target=spec.name, reason=reason))
        if (old := registry.resolve(spec.name)) and real(old) != path:
            planner.ask(Question(action="overwrite", target=str(old), reason=f"hide the worker in {old}"))

    @tool(Created, plan)
    def create_worker(request: WorkerSpec, context: Context) -> Reply:
        """Save a new worker, for call_worker. The user's profile decides what it may do."""
        name, path = request.name, registry.save(profile.expand(request))
        created = Created(worker=name, path=context.workspace.show(path))
        barred = "" if _can_call(context.judge.caller, name) else " It is not among those that you may call."
        return Reply(f"Created the worker {name}.{barred}", created, files=[("worker", path)])

    return create_worker


def _powers(worker: WorkerDefinition, judge: Judge, registry: WorkerRegistry) -> str:
    """What a new worker could really do. Its creator's rights narrow the profile's, but only in its calls."""
    creator, rights = judge.caller, worker.rights()
    alone = _in_words(
        Caller(name="worker", run_id=creator.run_id).delegated(rights), judge.workspace, registry
    )
    if not _can_call(creator, worker.name):
        return alone
    if (called := _in_words(creator.delegated(rights), judge.workspace, registry)) == alone:
        return alone
    return (
        f"{called}, when {creator.chain[-1].worker} calls it. "
        "If you or a worker with more rights runs it, it can have all that your profile gives"
    )


def _can_call(caller: Caller, worker: str) -> bool:
    return caller.rule(CALL_WORKER) != "disallowed" and caller.allows_calling(worker)


def _in_words(caller: Caller, workspace: Workspace, registry: WorkerRegistry) -> str:
    tools = [
        name if caller.rule(name) == "allowed" else f"{name} (with approval)"
        for name in registry.tools_of(caller)
    ]
    places = sandboxes.Sandboxes(workspace, caller).places()
    callees = {name for link in caller.chain for name in link.may_call if _can_call(caller, name)}
    calls = f", and call {', '.join(sorted(callees))}" if callees else ""
    return f"use {', '.join(tools) or 'no tools'} in {', '.join(places) or 'no folder'}{calls}"
