"""The fields that every deliberation has."""

from datetime import UTC, datetime
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from moot.records.reasons import Reason

SCHEMA_VERSION = 1

Status = Literal["approved", "decided", "rejected", "blocked", "needs_review", "failed"]

FailureKind = Literal[
    "auth",
    "quota",
    "not_found",
    "bad_request",
    "rate_limit",
    "server_error",
    "connection",
    "timeout",
    "refusal",
    "truncated",
    "unreadable",
    "context_length",
    "budget",
    "interrupted",
    "exception",
]

STANDING: tuple[Status, ...] = ("approved", "decided")
REVIEWABLE: tuple[Status, ...] = ("needs_review", "rejected")

STATUS_AFTER: dict[str, Status] = {
    "approve": "approved",
    "reject": "rejected",
    "answer": "decided",
}


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return token_hex(8)


class Data(BaseModel):
    """Immutable data. Validators are built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Attachment(Data):
    """A named text for the seats to judge."""

    name: str
    text: str


class Failure(Data):
    """A seat or role that gave no usable answer."""

    specialist: str
    model: str
    kind: FailureKind
    message: str


class Usage(Data):
    """What a deliberation consumed. A figure is None when any call left it unknown."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0


class Review(Data):
    """A person's decision on a record."""

    decision: Literal["approve", "reject", "answer"]
    answer: str | None = None
    note: str = ""
    reviewer: str
    created_at: datetime = Field(default_factory=now)


class Record(Data):
    """One deliberation. A protocol fills in its result; the council and the ledger the rest."""

    schema_version: int = SCHEMA_VERSION
    id: str = Field(default_factory=new_id)
    kind: str
    created_at: datetime = Field(default_factory=now)
    actor: str = ""
    tags: list[str] = []
    question: str = ""
    attachments: list[str] = []
    input_hash: str = ""
    status: Status
    reasons: list[Reason]
    response: str = ""
    failures: list[Failure] = []
    warnings: list[str] = []
    usage: Usage = Field(default_factory=Usage)
    latency_ms: int = 0
    audit_hash: str | None = None
    reviews: list[Review] = []
    truth: str | None = None

    @property
    def choices(self) -> list[str] | None:
        """What a person may give as the answer: one of these, anything if empty, or nothing."""
        return None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def effective_status(self) -> Status:
        """The status once people have had their say. The latest review stands."""
        return STATUS_AFTER[self.reviews[-1].decision] if self.reviews else self.status
