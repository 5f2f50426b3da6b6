"""A vote, counted again from its ballots."""

from moot.records.base import Data, Status


class Recount(Data):
    id: str
    outcome: str | None
    status: Status
    probability: float | None = None
    calls: int
    """How often a seat is asked when the vote is counted this way, not counting retries."""
    correct: bool | None = None
    """Whether `outcome` is the truth. None if that is unknown."""
