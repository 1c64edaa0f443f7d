"""What the frameworks' adapters share.

A framework's "approve" only ever makes an adapter propose the call again. The gateway runs it if
its own approver has said yes.
"""

import hashlib
import json
import time
from collections.abc import Iterable
from dataclasses import dataclass

from ._answers import Outcome
from ._task import Task

# Marks a framework's pause as Remit's, and holds the approval's id.
APPROVAL = "remit_approval"


@dataclass(frozen=True)
class Proposal:
    """A model's call, in a form that is the same after the framework has stored and loaded it."""

    tool: str
    arguments: str
    operation_id: str | None

    @classmethod
    def of(cls, tool: str, arguments: object, call_id: str | None) -> "Proposal":
        text = json.dumps(arguments, sort_keys=True, separators=(",", ":"))
        # Some providers number their calls afresh in each turn, so the id alone is not enough.
        digest = hashlib.sha256(json.dumps([call_id, tool, text]).encode()).hexdigest()
        return cls(tool, text, digest if call_id else None)

    def make(self, task: Task) -> Outcome:
        return task.call(self.tool, self.arguments, operation_id=self.operation_id)

    async def amake(self, task: Task) -> Outcome:
        return await task.acall(self.tool, self.arguments, operation_id=self.operation_id)


def wait_for_all(task: Task, approvals: Iterable[str], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    for approval in approvals:
        task.wait(approval, deadline - time.monotonic())


async def await_all(task: Task, approvals: Iterable[str], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    for approval in approvals:
        await task.await_answer(approval, deadline - time.monotonic())
