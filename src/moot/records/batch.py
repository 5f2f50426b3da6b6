"""The rows of a batch, and what came of them."""

from dataclasses import dataclass, field

from moot.records.base import Data, Usage

PENDING = "pending"
"""The status of a row that has no record, because the batch stopped first."""
AUDIT = "audit"


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """As a spreadsheet or an editor shows it."""
    question: str
    truth: str = ""
    audit: bool = False
    problem: str | None = None
    """Why it cannot be asked."""


@dataclass(frozen=True, slots=True)
class RowResult:
    status: str
    outcome: str | None = None
    probability: float | None = None
    votes: dict[str, str] = field(default_factory=dict)
    record_id: str | None = None
    final: str | None = None
    audit: bool = False
    error: str | None = None


class RowError(Data):
    row: int
    message: str


class BatchResult(Data):
    """One run of a batch. The rows themselves are in `out`."""

    out: str | None = None
    dry_run: bool = False
    rows: int = 0
    statuses: dict[str, int] = {}
    failed: int = 0
    pending: int = 0
    reused: int = 0
    """Rows that needed no call."""
    reviewed: int = 0
    """Rows with a `final`."""
    to_review: int = 0
    """Rows without one, that need review or are in the audit."""
    stopped: str | None = None
    """Why the run ended early."""
    errors: list[RowError] = []
    warnings: list[str] = []
    usage: Usage = Usage()
    """Of this run. In a dry run, an estimate."""


class SheetReview(Data):
    """What `review --from` did."""

    reviewed: int = 0
    outcomes: int = 0
    """Decisions on records that were not open to review, which are kept as their truth."""
    unchanged: int = 0
    blank: int = 0
    warnings: list[str] = []
