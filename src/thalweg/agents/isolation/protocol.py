"""All that a child may say: one line of JSON at a time, each of which waits for the parent's answer.

No message has a field for a caller, a setting, a user's words or an approval.
"""

import json
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from thalweg.agents.guardian.history import History, Id
from thalweg.errors import DeniedError
from thalweg.runtime.review import Strict

MAX_MESSAGE_BYTES = 16_000_000


class Ask(Strict):
    """For the model's next reply."""

    type: Literal["ask"] = "ask"


class Call(Strict):
    type: Literal["call"] = "call"
    tool: Id
    arguments: dict[str, JsonValue] | str
    history: History


class Confirm(Strict):
    """What the child made of a guardian's result. It can void a grant, and can't make one."""

    type: Literal["confirm"] = "confirm"
    consistent: bool


class Feedback(Strict):
    """Only text, since a model's client would fetch a link or a file that came as data."""

    call_id: str
    tool: str | None
    text: str
    retry: bool  # a complaint about the model's answer, rather than a tool's result


class Keep(Strict):
    type: Literal["keep"] = "keep"
    parts: Annotated[list[Feedback], Field(min_length=1)]


class Submit(Strict):
    type: Literal["submit"] = "submit"
    output: JsonValue


class Stop(Strict):
    """The child waits for a person, or else has failed."""

    type: Literal["stop"] = "stop"
    failure: Annotated[str, Field(max_length=2000)] | None = None


Message = Ask | Call | Confirm | Keep | Submit | Stop
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


class ProtocolError(DeniedError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"an isolated worker was stopped: {cause}")


def parse(line: bytes) -> Message:
    """The error never quotes the message."""
    if len(line) > MAX_MESSAGE_BYTES:
        raise ProtocolError(f"its message was over {MAX_MESSAGE_BYTES:,} bytes")
    if not line.endswith(b"\n"):
        raise ProtocolError("its process ended, or fell silent")
    try:
        data = json.loads(line.decode(), object_pairs_hook=_without_repeats)
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()  # NaN and half a surrogate pair fail
        return _MESSAGE.validate_python(data)
    except ValidationError as error:
        raise ProtocolError(f"its message was malformed ({error.errors()[0]['type']})") from None
    except (ValueError, RecursionError):
        raise ProtocolError("its message was not JSON") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        raise ProtocolError("its message gave a key twice")
    return data
