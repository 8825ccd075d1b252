"""LLM workers that delegate. Everything that they do goes through the gate."""

from importlib.util import find_spec

from thalweg.errors import PlatformError

if not all(map(find_spec, ("pydantic_ai", "jsonschema", "yaml"))):
    raise PlatformError('workers need the extra `agents`: pip install "thalweg[agents]"')

from thalweg.agents.attachments import AttachmentPolicy
from thalweg.agents.context import Event, WorkerContext, call_worker
from thalweg.agents.creation import WorkerCreationProfile, WorkerSpec, create_worker
from thalweg.agents.definition import WorkerDefinition
from thalweg.agents.journal import Limits
from thalweg.agents.outputs import SchemaResolver, registered
from thalweg.agents.registry import WorkerRegistry
from thalweg.agents.running import WorkerRunResult, resume_worker, run_worker
from thalweg.runtime.rights import Sandbox, ToolRule

__all__ = [
    "AttachmentPolicy",
    "Event",
    "Limits",
    "Sandbox",
    "SchemaResolver",
    "ToolRule",
    "WorkerContext",
    "WorkerCreationProfile",
    "WorkerDefinition",
    "WorkerRegistry",
    "WorkerRunResult",
    "WorkerSpec",
    "call_worker",
    "create_worker",
    "registered",
    "resume_worker",
    "run_worker",
]
