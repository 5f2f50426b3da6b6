"""What research gives, and how it fails."""

from dataclasses import dataclass
from typing import Self

from moot.errors import MootError


@dataclass(frozen=True)
class Report:
    text: str
    sources: list[str]
    """Links, or files of the folder. In Moot's own answers, [1] is the first of them."""


class ResearchError(MootError):
    """Research gave no report. `transient` says whether the same request could work later."""

    def __init__(self, message: str, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient

    @classmethod
    def overdue(cls, seconds: float) -> Self:
        return cls(
            f"Research did not finish in {seconds:g} s. Try again, or raise [research] timeout.",
            transient=True,
        )
