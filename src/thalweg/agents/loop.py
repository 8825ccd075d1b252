"""A worker's conversation with its model. PydanticAI is told of the tools, and never runs one."""

from typing import Any

import pydantic_ai
from pydantic_ai import Agent, ExternalToolset, ModelRequestNode, ModelRetry, StructuredDict, ToolOutput
from pydantic_ai.exceptions import AgentRunError, ModelAPIError, UserError
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models import Model
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import UsageLimits

from thalweg.agents.port import Brief, Port
from thalweg.errors import AnswerError, ProviderError
from thalweg.outcome import Outcome

OUTPUT_TOOL = "final_result"
OUTPUT_RETRIES = 2

_TOO_SOON = "Not taken. Read the other calls' results first, then call this by itself."

pydantic_ai.BANNER_ENABLED = False  # it would print, and ask the internet for a version


async def converse(brief: Brief, model: Model, port: Port) -> None:
    """Returns once the port has accepted an answer, or a call waits for a person."""
    history = list(brief.history)
    if isinstance(last := history[-1], ModelResponse):
        if not (results := await _results(last, port)):
            return
        await port.keep(results)
        history.append(results)
    try:
        await _take_turns(_agent(brief, model), history, port)
    except (ModelAPIError, UserError) as error:
        raise ProviderError(f"the model {model.model_name} of {brief.worker} failed: {error}") from error
    except AgentRunError as error:
        cause = f" ({error.__cause__})" if isinstance(error.__cause__, ModelRetry) else ""
        raise AnswerError(f"{brief.worker} gave no usable answer: {error.message}{cause}") from error


def asks_for_tools(message: ModelMessage) -> bool:
    return isinstance(message, ModelResponse) and any(
        call.tool_name != OUTPUT_TOOL for call in message.tool_calls
    )


def tool_result(outcome: Outcome) -> dict[str, Any]:
    """An Outcome without what is empty, or of no use to a model."""
    noise: Any = {"trace_id": True, "artifacts": {"__all__": {"bytes", "sha256"}}}
    return {key: value for key, value in outcome.model_dump(mode="json", exclude=noise).items() if value}


def tool_definitions(brief: Brief) -> list[ToolDefinition]:
    return [
        ToolDefinition(
            name=tool["name"],
            description=tool["description"],
            parameters_json_schema=tool["input_schema"],
            strict=False,
        )
        for tool in brief.tools
    ]


def _agent(brief: Brief, model: Model) -> Agent[Port, Any]:
    output: Any = str
    if brief.output_schema is not None:
        output = ToolOutput(StructuredDict(brief.output_schema), name=OUTPUT_TOOL, strict=False)
    agent: Agent[Port, Any] = Agent(
        model,
        name=brief.worker,
        instructions=brief.instructions,
        deps_type=Port,
        output_type=output,
        toolsets=[ExternalToolset(tool_definitions(brief))],
        retries=OUTPUT_RETRIES,
    )

    @agent.output_validator
    async def submit(context: pydantic_ai.RunContext[Port], answer: Any) -> Any:
        if fault := await context.deps.submit(answer):
            raise ModelRetry(fault)
        return answer

    return agent


async def _take_turns(agent: Agent[Port, Any], history: list[ModelMessage], port: Port) -> None:
    unlimited = UsageLimits(request_limit=None)  # the port holds the whole tree to one budget
    async with agent.iter(message_history=history, deps=port, usage_limits=unlimited) as run:
        node: Any = run.next_node
        node = await run.next(node)
        while not Agent.is_end_node(node):
            node = await run.next(node)  # sends the request
            await port.keep(reply := node.model_response)
            if reply.finish_reason in ("length", "content_filter"):
                raise AnswerError(f"the reply of {agent.name}'s model was cut off ({reply.finish_reason})")
            if not asks_for_tools(reply):
                node = await run.next(node)  # takes the answer, or asks for a better one
            elif results := await _results(reply, port):
                node = ModelRequestNode(results)
            else:
                return
            if isinstance(node, ModelRequestNode):
                await port.keep(node.request)


async def _results(reply: ModelResponse, port: Port) -> ModelRequest | None:
    """None if a call waits for a person. The rest are still made, so that all questions come at once."""
    results = [(call, await _result(call, port)) for call in reply.tool_calls]
    if any(result["status"] == "needs_approval" for _, result in results):
        return None
    return ModelRequest(
        [ToolReturnPart(call.tool_name, result, call.tool_call_id) for call, result in results]
    )


async def _result(call: ToolCallPart, port: Port) -> dict[str, Any]:
    if call.tool_name == OUTPUT_TOOL:
        return {"status": "failed", "message": _TOO_SOON}
    return tool_result(await port.call(call.tool_name, call.args or {}))


def receipts(answer: ModelResponse) -> ModelRequest:
    """Providers refuse a history in which a call has no result, and a typed answer is a call."""
    return ModelRequest([ToolReturnPart(x.tool_name, "Accepted.", x.tool_call_id) for x in answer.tool_calls])
