"""Units."""

from dataclasses import dataclass
from fractions import Fraction

COUNT = "count"


@dataclass(frozen=True, slots=True)
class Unit:
    name: str
    dimension: str
    factor: Fraction = Fraction(1)
    offset: Fraction = Fraction(0)


UNITS = {
    u.name: u
    for u in (
        Unit("%", "percent"),
        Unit("USD", "USD"),
        Unit("EUR", "EUR"),
        Unit("GBP", "GBP"),
        Unit("km", "length", Fraction(1000)),
        Unit("miles", "length", Fraction("1609.344")),
    )
}
SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "percent": "%"}
SCALES = {"thousand": 1000, "million": 10**6, "m": 10**6, "billion": 10**9, "bn": 10**9}
