"""Scripted guardians."""

import json

from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from thalweg.agents.guardian import Conversation, Guardian
from thalweg.runtime.policy import GuardianPolicy
from thalweg.runtime.review import PermissionRequest

REVIEWER = "scripted:guard"
POLICY = GuardianPolicy(model=REVIEWER)
INTENT = Conversation(("Write the notes to notes.md.",))
REQUEST = PermissionRequest(
    kind="filesystem", cwd="/study", target="notes.md", operation="write_file", permission="create notes.md"
)


class Scripted(FunctionModel):
    """Gives one reply every time, after calling `meanwhile`, and keeps the documents that it was shown."""

    def __init__(self, reply="low", meanwhile=lambda: None):
        self.shown = []

        async def answer(messages, info):
            self.shown.append(json.loads(messages[0].parts[0].content))
            meanwhile()
            if isinstance(reply, str):
                return ModelResponse([TextPart(reply)], finish_reason="stop")
            return reply

        super().__init__(answer, model_name="guard")


def review(model, conversation=INTENT, request=REQUEST):
    return Guardian(lambda: conversation, model).review([request], POLICY)
