"""Questions for a person: stored, expiring, good for one use, and bound to exactly what was asked."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import AwareDatetime, ValidationError

from thalweg.errors import ConfigError, DeniedError, FormatError, ThalwegError
from thalweg.runtime.audit import AuditLog
from thalweg.runtime.effects import Caller, Effects, Record
from thalweg.runtime.judge import Question
from thalweg.runtime.policy import load_policy
from thalweg.runtime.review import Review
from thalweg.runtime.secrets import redact
from thalweg.runtime.stamps import Stamp
from thalweg.runtime.workspace import Workspace, replace_file

MAX_OPEN = 1000
MCP_CLIENT = "MCP elicitation"  # who decided, when the answer came through an MCP client

_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{6}")  # the digest's start, and a part that is never used again


class VoidApprovalError(ConfigError):
    """What an approval is bound to has changed, so a yes would allow nothing."""


class Basis(Record):
    """The policy and the files as they were when an approval was asked for."""

    policy_path: Path
    policy_digest: str
    files: dict[Path, Stamp]


class Approval(Record):
    """One request's questions, and the answer if there is one yet."""

    format: Literal[1, 2] = 2
    id: str
    digest: str  # of the tool, arguments, effects, input hashes, caller and policy
    status: Literal["pending", "approved", "denied"] = "pending"
    tool: str
    arguments: dict[str, Any]
    caller: Caller
    effects: Effects
    questions: list[Question]
    trace_id: str
    created: AwareDatetime
    expires: AwareDatetime
    decided_by: str | None = None  # of a pending one, the person who took back its answer
    review: Review | None = None  # the guardian's, if it was asked first
    basis: Basis | None = None  # format 1 has none

    @property
    def awaits_person(self) -> bool:
        """Whether a person may still answer. They may overrule an MCP client, which can refuse by itself."""
        return self.status == "pending" or (self.status, self.decided_by) == ("denied", MCP_CLIENT)

    @property
    def awaits_review(self) -> bool:
        """None is reviewed twice, nor once a person has had a hand in it."""
        return self.status == "pending" and not (self.review or self.decided_by)


class Approvals:
    """One file for each approval that is still open. What became of the others is in the audit log."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.state / "approvals"
        self._audit = AuditLog(workspace)

    def redeem(self, digest: str, hours: float, **asked: Any) -> Approval:
        """The approval for this digest, made if there is none. An approved one is used up by this call."""
        with self._locked():
            for approval in self._open(f"{digest[:8]}-*"):
                if approval.digest == digest:
                    if approval.status == "approved":
                        self._path(approval.id).unlink()
                    return approval
            if len(list(self._folder.glob("*.json"))) >= MAX_OPEN and len(list(self._open())) >= MAX_OPEN:
                raise DeniedError(
                    f"{MAX_OPEN:,} approvals are open already; no more are taken until some expire"
                )
            now = datetime.now(UTC)
            id, expires = f"{digest[:8]}-{uuid.uuid4().hex[:6]}", now + timedelta(hours=hours)
            asked["arguments"] = redact(asked["arguments"])
            return self._store(Approval(id=id, digest=digest, created=now, expires=expires, **asked))

    def unexpired(self) -> list[Approval]:
        """Every stored approval that has not expired, oldest first."""
        with self._locked():
            return sorted(self._open(), key=lambda approval: approval.created)

    def pending(self) -> list[Approval]:
        return [approval for approval in self.unexpired() if approval.awaits_person]

    def damaged(self) -> list[str]:
        """The fault of each file that holds no approval. It grants nothing, and its request is asked anew."""
        faults = []
        with self._locked():
            for path in sorted(self._folder.glob("*.json")):
                try:
                    self._read(path)
                except FormatError as error:
                    faults.append(str(error))
        return faults

    def why_void(self, approval: Approval) -> str | None:
        """What has changed since the request, so that it would be asked anew whatever the answer."""
        basis, effects, show = approval.basis, approval.effects, self._workspace.show
        for path in (*effects.reads, *effects.overwrites):
            if not os.path.lexists(path):
                return f"{show(path)} has been removed"
        for path in effects.creates:
            if os.path.lexists(path):
                return f"{show(path)} has appeared"
        if not basis:
            return None
        for path, stamp in basis.files.items():
            if stamp.state_of(path) != "intact":
                return f"{show(path)} has changed"
        with suppress(ThalwegError, OSError):  # a policy with a fault has changed too
            if load_policy(basis.policy_path).digest == basis.policy_digest:
                return None
        return "the policy has changed"

    def settle(self, id: str, review: Review) -> Approval:
        """Apply a review, unless someone has answered meanwhile. A grant is used up, and never stored."""
        with self._locked():
            approval = self._find(id)
            if review.outcome == "cancelled":
                if approval.status == "pending":
                    self._path(id).unlink()
                return approval.model_copy(update={"status": "denied", "review": review})
            if approval.awaits_review:
                granted = {"status": "approved", "decided_by": f"guardian {review.approver}"}
                approval = approval.model_copy(update={"review": review} | (granted if review.grants else {}))
            if approval.status != "approved":
                return self._store(approval)
            self._path(id).unlink()
            return approval

    def get(self, id: str) -> Approval:
        with self._locked():
            return self._find(id)

    def decide(self, id: str, approve: bool, by: str) -> Approval:
        """Grant or refuse an approval for the person `by`."""
        if not isinstance(approve, bool):
            raise ConfigError(f"a decision is true or false, not {approve!r}")
        if approve:
            self.check_not_void(id)
        with self._locked():
            approval = self._find(id)
            is_withdrawn = approval.status == "approved" and not approve
            if not (approval.awaits_person or is_withdrawn):
                undo = f"`thalweg approvals reopen {id}` takes that back"
                raise ConfigError(f"approval {id} was already {approval.status}; {undo}")
            return self._answer(approval, "approved" if approve else "denied", by)

    def reopen(self, id: str, by: str) -> Approval:
        """Take back an approval's answer for the person `by`."""
        with self._locked():
            approval = self._find(id)
            if approval.status == "pending":
                raise ConfigError(f"approval {id} has no answer to take back")
            return self._answer(approval, "pending", by)

    def check_not_void(self, id: str) -> None:
        """Files are compared without the lock, since a large one would hold up every call."""
        if cause := self.why_void(self.get(id)):
            raise VoidApprovalError(f"approval {id} is void, since {cause}; the request must be sent again")

    def _answer(self, approval: Approval, status: str, by: str) -> Approval:
        """No answer is stored unless the audit log has recorded it."""
        told = "reopened" if status == "pending" else status
        self._audit.record("answer", approval.trace_id, approval=approval.id, status=told, by=by)
        return self._store(approval.model_copy(update={"status": status, "decided_by": by}))

    def _locked(self) -> FileLock:
        return FileLock(self._folder / "lock")

    def _path(self, id: str) -> Path:
        return self._folder / f"{id}.json"

    def _store(self, approval: Approval) -> Approval:
        replace_file(self._path(approval.id), approval.model_dump_json())
        return approval

    def _find(self, id: str) -> Approval:
        if _ID.fullmatch(id) and self._path(id).exists() and (found := self._read(self._path(id))):
            return found
        raise ConfigError(f"there is no open approval {id!r}; it may have expired or been used")

    def _open(self, pattern: str = "*") -> Iterator[Approval]:
        for path in list(self._folder.glob(f"{pattern}.json")):
            try:
                if approval := self._read(path):
                    yield approval
            except FormatError:  # `damaged` tells of it, and it must not hide the rest
                continue

    def _read(self, path: Path) -> Approval | None:
        """None if it has expired, in which case the file goes."""
        try:
            approval = Approval.model_validate_json(path.read_bytes())
        except (ValidationError, OSError) as error:
            fault = "this approval is damaged, or from a later Thalweg; delete it, and send its request again"
            raise FormatError(fault, path) from error
        if path != self._path(approval.id):
            raise FormatError(f"this is a stray copy of approval {approval.id}; delete it", path)
        if approval.expires > datetime.now(UTC):
            return approval
        path.unlink()
        return None
