"""validate_job_spec: the gate's verdict on another tool's request."""

from typing import Any

from thalweg.outcome import Outcome
from thalweg.runtime.gate import Validation
from thalweg.runtime.operation import Context, Operation
from thalweg.runtime.requests import Request


class ValidateRequest(Request):
    tool: str
    request: dict[str, Any]


def validate(request: ValidateRequest, context: Context) -> Outcome:
    return context.gate.validate(request.tool, request.request, context.judge.caller)


VALIDATE_JOB_SPEC = Operation(
    name="validate_job_spec",
    description="Check any tool's request and start nothing. Lists every problem, with the legal choices.",
    request=ValidateRequest,
    result=Validation,
    run=validate,
    read_only=True,
)
