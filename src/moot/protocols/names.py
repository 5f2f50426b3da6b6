"""Takes seats' and models' names out of what one seat wrote, before another reads it."""

import re
from collections.abc import Sequence
from functools import cached_property

from moot.counting.screening import whole_words
from moot.records.case import Case
from moot.settings.schema import Seat

_SHORTEST_NAME = 2


class Anonymiser:
    def __init__(self, seats: Sequence[Seat], case: Case) -> None:
        self._seats = seats
        self._case = case

    def __call__(self, text: str) -> str:
        return self._names.sub("[a member]", text) if self._names else text

    @cached_property
    def _names(self) -> re.Pattern[str] | None:
        """A name that the question itself uses is its subject, and has to stay."""
        names = {name for seat in self._seats for name in (seat.name, seat.model) if name}
        patterns = [
            whole_words(name)
            for name in sorted(names, key=len, reverse=True)
            if len(name) >= _SHORTEST_NAME
            and not re.search(whole_words(name), self._case.text, re.IGNORECASE)
        ]
        return re.compile("|".join(patterns)) if patterns else None
