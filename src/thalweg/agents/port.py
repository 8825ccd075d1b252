"""All that passes between a worker's loop and its host. Each item is JSON, so it can cross a pipe."""

from typing import Any, Protocol

from pydantic_ai.messages import ModelMessage

from thalweg.outcome import Outcome
from thalweg.runtime.effects import Record
from thalweg.tools.schemas import Schema


class Brief(Record):
    """What a loop starts from."""

    worker: str
    instructions: str
    tools: list[Schema]  # each as `tools.schemas.definition` gives it
    output_schema: Schema | None  # None for plain text
    history: list[ModelMessage]  # ends in a request to send, or in tool calls that have no results yet


class Port(Protocol):
    """A worker's only way to act. The host decides who is calling; nothing sent here can change that."""

    async def keep(self, message: ModelMessage) -> None:
        """Store a request before it is sent, or a reply before it is acted on.

        Raises `LimitError` for a request that the tree's budget does not cover.
        """

    async def call(self, tool: str, arguments: dict[str, Any] | str) -> Outcome:
        """Pass a call to the gate, and see any job or delegation through to its end.

        A turn's calls come one at a time, in order. One that waits for a person gives `needs_approval`.
        """

    async def submit(self, output: Any) -> str | None:
        """Hand in the answer. Returns what is wrong with it, or None once it is accepted."""
