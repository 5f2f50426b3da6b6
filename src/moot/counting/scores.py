"""Adds up the points that seats share among plans, over the whole council."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from moot.counting.tally import exact, has_quorum
from moot.settings.schema import Seat


@dataclass(frozen=True)
class Scores:
    seats: Sequence[Seat]
    plans: int
    points: Mapping[str, Sequence[Fraction]]
    """By seat name: a figure for each plan, then for "none of these". A failed seat is missing."""

    @cached_property
    def shares(self) -> dict[str, list[Fraction]]:
        return {name: [p / sum(given) for p in given] for name, given in self.points.items()}

    @cached_property
    def masses(self) -> list[Fraction]:
        """A failed seat's weight stays in the denominator."""
        weights = {seat.name: exact(seat.weight) for seat in self.seats}
        return [
            sum((weights[name] * shares[at] for name, shares in self.shares.items()), Fraction())
            / sum(weights.values())
            for at in range(self.plans + 1)
        ]

    @cached_property
    def order(self) -> list[int]:
        """The plans, highest score first."""
        return sorted(range(self.plans), key=lambda at: -self.masses[at])

    @property
    def has_quorum(self) -> bool:
        return has_quorum(len(self.points), len(self.seats))

    def ratifies(self, threshold: float) -> bool:
        """At a threshold of a half or less two plans can tie above it, and neither is ratified."""
        top, second, *_ = [*(self.masses[at] for at in self.order), Fraction()]
        return self.has_quorum and top >= exact(threshold) and top > second
