"""What the gateway answers. docs/api.md describes each field."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypeAlias

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class _Answer:
    @classmethod
    def of(cls, answer: Json) -> Self:
        """Leaves out what a newer gateway has added."""
        return cls(**{one.name: answer[one.name] for one in fields(cls) if one.name in answer})


@dataclass(frozen=True)
class Outcome(_Answer):
    """How a call ended. Hand `text` to the model, whatever the outcome."""

    outcome: Literal["done", "failed", "denied", "awaiting_approval", "unavailable"]
    text: str
    is_error: bool
    result: Json = field(repr=False)
    code: str | None = None
    decision: str | None = None
    approval: str | None = None

    @property
    def data(self) -> Any:
        """The structured result after filtering, if there is one."""
        return self.result.get("structuredContent")

    @property
    def waits_for(self) -> str | None:
        """The id of the approval without which the call will not run."""
        return self.approval if self.outcome == "awaiting_approval" else None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Clearance(_Answer):
    """Leave to run one call, once. `operation` also serves as an idempotency key."""

    operation: str
    # One that the configuration fixes may be a credential.
    arguments: Json = field(repr=False)
    report_by: str
    version: str | None = None


@dataclass(frozen=True)
class Reason(_Answer):
    """Why a person is asked."""

    code: str
    detail: str


@dataclass(frozen=True)
class Offer(_Answer):
    """A wider yes than for the one call."""

    scope: Literal["task", "project"]
    rule: str
    grant: Json
    digest: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Operation(_Answer):
    """A call that has an effect or needs a person, without its arguments."""

    id: str
    status: str
    task: str
    user: str
    tenant: str
    tool: str
    upstream: str
    tier: int
    resources: list[str]
    destinations: list[str]
    reasons: list[Reason]
    origin: str
    decision: str
    created_at: str
    expires_at: str
    operation_id: str | None = None
    note: str | None = None

    @classmethod
    def of(cls, answer: Json) -> Self:
        return super().of(answer | {"reasons": [Reason.of(one) for one in answer["reasons"]]})


@dataclass(frozen=True, kw_only=True)
class Approval(Operation):
    """The exact call. Show `text` to the person who answers."""

    arguments: Json
    consequence: str
    text: str
    offers: list[Offer]
    digest: str = field(repr=False)

    @classmethod
    def of(cls, answer: Json) -> Self:
        return super().of(answer | {"offers": [Offer.of(one) for one in answer["offers"]]})


@dataclass(frozen=True)
class Rendered(_Answer):
    """A model's answer, made safe to display."""

    html: str
    markdown: str
    links: list[str]
    images: list[str]
    inert: list[Json]
    markup_removed: int
