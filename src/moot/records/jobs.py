"""Work that outlives the command that asked for it, and what research has been worth."""

from datetime import datetime
from secrets import token_hex
from typing import Any, Literal

from pydantic import Field

from moot.records.base import Data, now

JobStatus = Literal["pending", "running", "completed", "failed"]

RESEARCH, NOTIFICATION = "research", "notification"
DELIBERATION, BATCH = "deliberation", "batch"
UNFINISHED: tuple[JobStatus, ...] = ("pending", "running")

SKIPPED = {
    "opted_out": "The question starts with !noresearch.",
    "seat_objected": "A seat raised NO AUTO-RESEARCH.",
    "blocked": "A block rule matched.",
    "credential": "The question mentions a password, an access token or an API key.",
    "secret": "The question holds a secret.",
    "internal_address": "The question holds an internal address.",
    "blocklist": "The question holds a term from the blocklist.",
    "duplicate": "Research on this question is under way, or in memory and under 30 days old.",
    "rate_limit": "This user had a research job in the last five minutes.",
    "queue_full": "Ten research jobs are already waiting or running.",
}


def queue_name(kind: str, council: str | None) -> str:
    """Work for a council waits apart, for the workers that seat that council."""
    return f"{kind}-{council}" if council else kind


class Job(Data):
    """A piece of research, a message for a channel, a deliberation, or some rows of a batch."""

    id: str = Field(default_factory=lambda: token_hex(8))
    kind: str = RESEARCH
    status: JobStatus = "pending"
    created_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None
    parent: str | None = None
    """The id of the record or memory that it came from. Forgetting that forgets this."""
    parent_council_vote: str | None = None
    """That record's `audit_hash`."""
    requester_type: str = "user"
    """`council` if a deliberation queued it, and `user` if it was asked for directly."""
    requester_id: str = ""
    channel: str | None = None
    target: str | None = None
    """A Telegram chat, in place of the channel's own."""
    persona: str | None = None
    question: str = ""
    topic: str | None = None
    """A digest that is equal for equal questions."""
    query: str | None = None
    """What left for the backend."""
    answer: str | None = None
    """Read from memory, which holds the only copy."""
    sources: list[str] = []
    memory_id: str | None = None
    record_id: str | None = None
    """What a deliberation came to."""
    error: str | None = None
    attempts: int = 0
    """How many have failed so far."""
    retry_at: datetime | None = None
    payload: dict[str, Any] = {}
    """Whatever else its kind needs."""

    @property
    def queue(self) -> str:
        return queue_name(self.kind, self.payload.get("council"))


class ResearchResult(Data):
    """What came of asking for research directly."""

    research_queued: bool = False
    research_job_id: str | None = None
    research_eta: str | None = None
    research_skipped: str | None = None
    query: str | None = None
    job: Job | None = None
    """The new job, or the earlier one on the same question."""


class Measure(Data):
    """A figure beside its aim. `value` and `met` are None until there is something to count."""

    value: float | None
    aim: str
    met: bool | None
    basis: str


class Stats(Data):
    research_rated_useful: Measure
    new_research_per_week: Measure
    repeated_questions: Measure
    confidence_gain: Measure
