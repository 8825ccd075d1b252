"""Joins one worker's task to the guardian, and to its own process if it is isolated."""

import asyncio
import threading
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from anyio import to_thread

from thalweg.agents.guardian import Conversation, Guardian, History
from thalweg.agents.isolation.parent import Parent
from thalweg.agents.isolation.process import child_process
from thalweg.agents.journal import Reviewed
from thalweg.agents.loop import converse
from thalweg.outcome import Outcome
from thalweg.runtime.policy import GuardianPolicy
from thalweg.runtime.review import PermissionRequest, Review

if TYPE_CHECKING:
    from thalweg.agents.context import WorkerContext

_GRACE_SECONDS = 1  # for the gate to record a cancelled review


class Oversight:
    """The worker's `Reviewer`. Who is asking, and what the user said, come from the host alone."""

    def __init__(self, worker: "WorkerContext") -> None:
        self._worker, self._is_delegated = worker, len(worker.caller.chain) > 1
        self._parent: Parent | None = None
        self._cancelled = threading.Event()
        self._reviews: list[Review] = []

    async def converse(self) -> None:
        worker, brief = self._worker, self._worker.brief()
        if not worker.definition.isolated:
            await converse(brief, worker.model, worker)
            return
        with child_process() as child:
            self._parent = Parent(child.exchange, brief, worker.model, worker)
            await self._parent.converse(self._is_delegated)

    async def call(self, tool: str, arguments: dict[str, Any] | str) -> Outcome:
        """Call the gate. Stopping the run cancels a review, so that no late grant runs anything."""
        worker = self._worker
        send = partial(worker.gate.call, tool, arguments, worker.caller, reviewer=self)
        call = asyncio.ensure_future(to_thread.run_sync(send))
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            self._cancelled.set()
            await asyncio.wait([call], timeout=_GRACE_SECONDS)
            raise
        finally:
            while self._reviews:
                worker.tree.journal.add(Reviewed(usage=self._reviews.pop().usage))

    def review(self, requests: Sequence[PermissionRequest], policy: GuardianPolicy) -> Review:
        guardian = Guardian(self._conversation, self._worker.tree.models.get(policy.model), self._cancelled)
        self._reviews.append(review := guardian.review(requests, policy))
        if self._parent and review.grants:
            review = self._parent.confirmed(review)
        return review.voided("cancelled") if self._cancelled.is_set() else review

    def _conversation(self) -> Conversation:
        worker = self._worker
        history = (
            self._parent.history if self._parent else History.of(worker.task.history, self._is_delegated)
        )
        return Conversation(worker.user_messages, history, worker.caller.name)
