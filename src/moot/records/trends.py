"""How the council has voted over a period, in the shape that charts need."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Span:
    """The scored votes and asks of a day, or of the week that begins on it."""

    start: date
    records: int
    mean_dissent: float
    split: int
    """How many had a dissent score above 0.4."""


@dataclass(frozen=True)
class Agreement:
    records: int
    seats: list[str]
    shares: list[list[float | None]]
    """How often two seats took the same position. None if they never sat together."""


@dataclass(frozen=True)
class Trends:
    first: date
    last: date
    span_days: int
    spans: list[Span]
    """Oldest first. Those with no record are left out."""
    agreement: Agreement
