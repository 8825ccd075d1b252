"""The parent's side. It keeps the conversation and asks the model itself, and takes nothing on trust."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from anyio import to_thread
from pydantic import TypeAdapter
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, RetryPromptPart, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from thalweg.agents.guardian import History
from thalweg.agents.isolation.protocol import (
    Ask,
    Call,
    Confirm,
    Feedback,
    Keep,
    Message,
    ProtocolError,
    Stop,
    Submit,
)
from thalweg.agents.loop import OUTPUT_TOOL, tool_definitions
from thalweg.agents.port import Brief, Port
from thalweg.errors import AnswerError, ProviderError
from thalweg.runtime.review import Review

_REPLY = TypeAdapter(ModelResponse)


class Parent:
    def __init__(
        self, exchange: Callable[[dict[str, Any]], Message], brief: Brief, model: Model, port: Port
    ) -> None:
        self._exchange, self._brief, self._model, self._port = exchange, brief, model, port
        self._said = list(brief.history)
        self._waits = self._has_submitted = False
        self._fault: ProtocolError | None = None
        self.history = History()  # as the child told it with its latest call

    async def converse(self, delegated: bool) -> None:
        """As `loop.converse`: returns once the port has accepted an answer, or a call waits for a person."""
        answer: dict[str, Any] | None = {"brief": self._brief.model_dump(mode="json"), "delegated": delegated}
        while answer is not None:
            answer = await self._answer(await to_thread.run_sync(self._exchange, answer))
            if self._fault:
                raise self._fault

    def confirmed(self, review: Review) -> Review:
        """A guardian's grant, if the child finds it consistent. Called from the gate's thread."""
        try:
            match self._exchange({"review": review.model_dump(), "reviewer": review.reviewer}):
                case Confirm(consistent=True):
                    return review
                case Confirm():
                    pass
                case message:
                    raise _out_of_turn(message)
        except ProtocolError as error:
            self._fault = error
        return review.voided("invalid-response")

    async def _answer(self, message: Message) -> dict[str, Any] | None:
        has_reply = isinstance(self._said[-1], ModelResponse)
        match message:
            case Ask() if not has_reply:
                await self._keep(reply := await self._ask())
                return {"reply": _REPLY.dump_python(reply, mode="json")}
            case Call() if has_reply:
                self.history = message.history
                outcome = await self._port.call(message.tool, message.arguments)
                self._waits |= outcome.status == "needs_approval"
                return {"outcome": outcome.model_dump(mode="json")}
            case Keep() if has_reply and not self._waits:
                await self._keep(ModelRequest([_part(each) for each in message.parts]))
                return {}
            case Submit() if has_reply and not (self._waits or self._has_submitted):
                self._has_submitted = True
                fault = await self._port.submit(message.output)
                return None if fault is None else {"fault": fault}
            case Stop(failure=str(failure)):
                raise AnswerError(failure)
            case Stop() if self._waits:
                return None
        raise _out_of_turn(message)

    async def _keep(self, message: ModelMessage) -> None:
        self._said.append(message)
        self._has_submitted = False
        await self._port.keep(message)

    async def _ask(self) -> ModelResponse:
        brief, model, (*earlier, last) = self._brief, self._model, self._said
        assert isinstance(last, ModelRequest)
        parameters = ModelRequestParameters(function_tools=tool_definitions(brief))
        if (schema := brief.output_schema) is not None:
            tool = ToolDefinition(
                name=OUTPUT_TOOL,
                description="The final answer, which ends the task.",
                parameters_json_schema=schema,
                strict=False,
                kind="output",
            )
            parameters = replace(parameters, output_mode="tool", output_tools=[tool], allow_text_output=False)
        messages = [*earlier, replace(last, instructions=brief.instructions)]
        try:
            return await model_request(model, messages, model_request_parameters=parameters)
        except (AgentRunError, UserError) as error:
            raise ProviderError(f"the model {model.model_name} of {brief.worker} failed: {error}") from error


def _part(feedback: Feedback) -> ToolReturnPart | RetryPromptPart:
    if feedback.retry or feedback.tool is None:
        return RetryPromptPart(feedback.text, tool_name=feedback.tool, tool_call_id=feedback.call_id)
    return ToolReturnPart(feedback.tool, feedback.text, feedback.call_id)


def _out_of_turn(message: Message) -> ProtocolError:
    return ProtocolError(f"its message {message.type!r} came out of turn")
