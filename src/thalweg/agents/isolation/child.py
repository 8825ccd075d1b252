"""The child's side: the usual loop, with a pipe for its port and its model."""

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, RetryPromptPart, ToolReturnPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from thalweg.agents.guardian import History
from thalweg.agents.isolation.protocol import Ask, Call, Confirm, Feedback, Keep, Message, Stop, Submit
from thalweg.agents.loop import converse
from thalweg.agents.port import Brief
from thalweg.errors import ThalwegError
from thalweg.outcome import Outcome
from thalweg.runtime.review import checked

_REPLY = TypeAdapter(ModelResponse)


class PipePort:
    def __init__(self, send: Callable[[bytes], object], receive: Callable[[], bytes]) -> None:
        self._send, self._receive = send, receive
        start = json.loads(receive())
        self._brief = Brief.model_validate_json(json.dumps(start["brief"]))
        self._delegated, self._said = start["delegated"], list(self._brief.history)

    async def run(self) -> None:
        try:
            await converse(self._brief, FunctionModel(self._ask), self)
        except ThalwegError as error:
            self._exchange(Stop(failure=str(error)[:2000]))
        else:
            self._exchange(Stop())

    async def keep(self, message: ModelMessage) -> None:
        self._said.append(message)
        if isinstance(message, ModelRequest):  # the parent has kept each reply already
            parts = (part for part in message.parts if isinstance(part, ToolReturnPart | RetryPromptPart))
            self._exchange(Keep(parts=[_feedback(part) for part in parts]))

    async def call(self, tool: str, arguments: dict[str, Any] | str) -> Outcome:
        history = History.of(self._said, self._delegated)
        answer = self._exchange(Call(tool=tool, arguments=arguments, history=history))
        while "review" in answer:
            review = checked(answer["review"], answer["reviewer"])
            answer = self._exchange(Confirm(consistent=review.grants))
        return Outcome.model_validate(answer["outcome"])

    async def submit(self, output: Any) -> str | None:
        fault: str | None = self._exchange(Submit(output=output))["fault"]
        return fault

    async def _ask(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        return _REPLY.validate_json(json.dumps(self._exchange(Ask())["reply"]))

    def _exchange(self, message: Message) -> Any:
        self._send(message.model_dump_json().encode() + b"\n")
        return json.loads(self._receive())


def _feedback(part: ToolReturnPart | RetryPromptPart) -> Feedback:
    text = part.content if isinstance(part.content, str) else json.dumps(part.content, default=str)
    retry = isinstance(part, RetryPromptPart)
    return Feedback(call_id=part.tool_call_id, tool=part.tool_name, text=text, retry=retry)


def main() -> None:
    lines: SimpleQueue[bytes] = SimpleQueue()
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr  # so that a library's print is not taken for a message

    def listen() -> None:
        """The system closes our input when the parent dies, however that happens."""
        for line in sys.stdin.buffer:
            lines.put(line)
        os._exit(0)

    def send(line: bytes) -> None:
        pipe.write(line)
        pipe.flush()

    threading.Thread(target=listen, daemon=True).start()
    try:
        asyncio.run(PipePort(send, lines.get).run())
    finally:
        os._exit(1)  # an orderly exit would wait for the lock that the listener holds


if __name__ == "__main__":
    main()
