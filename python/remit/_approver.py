"""Answering approvals."""

from typing import Literal, Self
from urllib.parse import urlencode

from ._answers import Approval, Offer, Operation
from ._http import TIMEOUT_SECONDS, Link, Place, Secret, given, segment
from ._task import present
from ._threads import awaitable

_MOST_LISTED = 1000


class Approver:
    """A person's side of the gateway. Keep it out of reach of the model and its tools."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        ca: Place | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        self._link = Link(given(url, "url", "REMIT_URL"), ca, timeout)
        self._key = Secret(given(key, "key", "REMIT_APPROVER_KEY"))

    def __repr__(self) -> str:
        return f"<remit.Approver at {self._link.url}>"

    def pending(self, task: str | None = None, *, wait: float = 0) -> list[Operation]:
        """The calls that wait, oldest first. With none, waits up to `wait` seconds for one."""
        milliseconds = round(wait * 1000)
        query = present(task=task, wait=f"{milliseconds}ms" if milliseconds else None)
        by_id: dict[str, Operation] = {}
        # Large calls end a page early, so this goes on until one brings nothing new.
        while True:
            known, page = len(by_id), self._link.get(self._key, f"/v1/approvals?{urlencode(query)}")
            by_id |= {one["id"]: Operation.of(one) for one in page["approvals"]}
            if len(by_id) == known or len(by_id) >= _MOST_LISTED:
                return [by_id[one] for one in sorted(by_id)[:_MOST_LISTED]]
            query = present(task=task, after=page["next"])

    def show(self, approval: str) -> Approval:
        """The exact call. Only what has been fetched whole can be answered."""
        return Approval.of(self._link.get(self._key, _path(approval)))

    def approve(self, approval: Approval, offer: Offer | None = None) -> Operation:
        """Says yes to the call as it was shown, or to one of its `offers`."""
        return self._answer(approval, "approve", (offer or approval).digest)

    def deny(self, approval: Approval) -> Operation:
        return self._answer(approval, "deny", approval.digest)

    def _answer(
        self, approval: Approval, verdict: Literal["approve", "deny"], digest: str
    ) -> Operation:
        answer = {"verdict": verdict, "digest": digest}
        return Operation.of(self._link.post(self._key, _path(approval.id), answer))

    apending = awaitable(pending)
    ashow = awaitable(show)
    aapprove = awaitable(approve)
    adeny = awaitable(deny)

    def close(self) -> None:
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _path(approval: str) -> str:
    return f"/v1/approvals/{segment(approval)}"
