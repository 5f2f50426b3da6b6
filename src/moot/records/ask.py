"""The result of an open question."""

from typing import Literal

from moot.records.base import Data
from moot.records.vote import VoteResult


class Ranking(Data):
    """One seat's order for the answers that were not its own."""

    specialist: str
    order: list[int]
    """Indexes into the result's `standings`, best first."""
    reasoning: str = ""


class Standing(Data):
    answer: str
    specialists: list[str]
    """Those who gave this answer."""
    points: float
    first_choices: int


class AskResult(VoteResult):
    kind: str = "ask"
    short: bool = False
    standings: list[Standing] = []
    """The Borda count, highest first. Empty if there was no ranking."""
    rankings: list[Ranking] = []
    written_by: Literal["code", "chair"] = "code"

    @property
    def choices(self) -> list[str] | None:
        return []
