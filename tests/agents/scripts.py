"""Scripted models, and a workspace of workers for them to play."""

from collections import deque

import yaml
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from thalweg.agents import resume_worker, run_worker
from thalweg.tools import open_gate

EVERYWHERE = [{"name": "all", "path": ".", "mode": "read-write"}]


class Script(FunctionModel):
    """A turn is a text, a call as (tool, arguments), a list of calls, or an error to raise."""

    def __init__(self, *turns):
        super().__init__(self._reply)
        self.turns, self.seen, self.offered = deque(turns), [], []

    async def _reply(self, messages, info):
        self.seen, self.offered = list(messages), info.function_tools
        turn = self.turns.popleft()
        if isinstance(turn, BaseException):
            raise turn
        if isinstance(turn, str):
            return ModelResponse([TextPart(turn)])
        calls = turn if isinstance(turn, list) else [turn]
        return ModelResponse([ToolCallPart(*call, f"call{n}") for n, call in enumerate(calls)])

    @property
    def results(self):
        parts = (part for message in self.seen for part in message.parts)
        return [part.content for part in parts if isinstance(part, ToolReturnPart)]


def write(path, text="x"):
    return "write_file", {"path": path, "text": text}


def delegate(worker, **more):
    return "call_worker", {"worker": worker, "input": "Do your part.", **more}


class Team:
    def __init__(self, root):
        self.root, self.gate = root, open_gate(root)

    def define(self, name, **fields):
        """Unless told otherwise, it may do all that the policy allows."""
        data = {"instructions": f"You are {name}.", "sandboxes": EVERYWHERE, "default_rule": "allowed"}
        (self.root / "workers").mkdir(exist_ok=True)
        (self.root / "workers" / f"{name}.yaml").write_text(yaml.safe_dump(data | fields))

    def run(self, worker, model=None, **options):
        return run_worker(worker, "Go.", gate=self.gate, model=model, **options)

    def resume(self, result, model=None, approve=None, **options):
        for approval in result.deferred if approve is not None else ():
            self.gate.decide(approval.id, approve, by="test")
        return resume_worker(result.run_id, gate=self.gate, model=model, **options)

    def allow(self, approval):
        return bool(self.gate.decide(approval.id, True, by="test"))

    def ran(self):
        """The tool of each call that the gate let run, in order."""
        records = list(self.gate.audit.records())
        tools = {each["trace_id"]: each["tool"] for each in records if each["event"] == "call"}
        return [tools[each["trace_id"]] for each in records if each.get("verdict") == "allow"]
