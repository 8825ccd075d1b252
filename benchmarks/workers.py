"""What the worker runtime adds to a tool call, over bare PydanticAI: python benchmarks/workers.py

Both sides play the same scripted model, which reads one small file in each turn. Ours also validates, judges,
audits and journals each call. The target is under 10 ms a call.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import UsageLimits

from thalweg.agents import Sandbox, WorkerDefinition, run_worker
from thalweg.tools import open_gate

CALLS, ROUNDS, TARGET_MS = 40, 9, 10
TEXT = "The pier is at station 12+40."


async def scripted(messages, info):
    if len(messages) < 2 * CALLS:
        return ModelResponse([ToolCallPart("read_file", {"path": "notes.txt"})])
    assert TEXT in str(messages[-1].parts[0].content)
    return ModelResponse([TextPart("Done.")])


def bare(root):
    def read_file(path: str) -> str:
        return (root / path).read_text("utf-8")

    agent = Agent(FunctionModel(scripted), instructions="Read.", tools=[read_file])
    return agent.run_sync("Go.", usage_limits=UsageLimits(request_limit=100))


def ours(root):
    sandboxes, tools = [Sandbox(name="all", path=".")], {"read_file": "allowed"}
    worker = WorkerDefinition(name="reader", instructions="Read.", sandboxes=sandboxes, tools=tools)
    return run_worker(worker, "Go.", gate=open_gate(root), model=FunctionModel(scripted))


def milliseconds_a_call(run, root):
    started = time.perf_counter()
    result = run(root)
    assert (result.output, result.usage.tool_calls) == ("Done.", CALLS)
    return 1000 * (time.perf_counter() - started) / CALLS


def main():
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        os.environ["THALWEG_HOME"] = home
        root = Path(folder)
        (root / "notes.txt").write_text(TEXT, "utf-8")
        rounds = [[milliseconds_a_call(run, root) for run in (bare, ours)] for _ in range(ROUNDS + 1)]
    theirs, own = map(statistics.median, zip(*rounds[1:], strict=True))  # the first round warms up
    print(f"A tool call and its turn, median of {ROUNDS} runs of {CALLS} calls:")
    print(f"  bare PydanticAI {theirs:.1f} ms, a worker {own:.1f} ms ({own / theirs:.2f} times)")
    print(f"  added: {own - theirs:.1f} ms; the target is under {TARGET_MS}")
    return own - theirs >= TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
