"""Which free answers are the same, and which wins a ranking."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)")
_SPACED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?: \d{3})+(?:\.\d+)?")
_ZERO_FRACTION = re.compile(r"(?<![\d.])(\d+)\.0+(?!\d|\.\d)")
_NUMBER = re.compile(r"([$€£]?) ?([-+]?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:e[-+]?\d\d?)?) ?(%?)")
_SPACE = re.compile(r"((?<=[^\W\d]) (?=[^\W\d])|(?<=[\d.]) (?=[\d.]))| ")
"""The group is a space that matters: one between two letters, or between two figures."""
_PRICE = re.compile(r"([$€£])(-?[\d.]+)")


def answer_key(answer: str) -> str:
    """An answer without its case, spacing and number format."""
    text = " ".join(unicodedata.normalize("NFC", answer).casefold().replace("−", "-").split())
    text = text.removesuffix(".") or text
    text = _THOUSANDS.sub(lambda found: found[0].replace(",", ""), text)
    if _SPACED_THOUSANDS.fullmatch(text):
        text = text.replace(" ", "")
    if number := _NUMBER.fullmatch(text):
        digits = f"{Decimal(number[2]):f}"
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return number[1] + ("0" if digits == "-0" else digits) + number[3]
    # Inside a text, other trailing zeros may matter: Python 3.10 is not Python 3.1.
    return _SPACE.sub(r"\1", _ZERO_FRACTION.sub(r"\1", text))


def spellings(answers: Sequence[str]) -> dict[str, str]:
    """Each answer's commonest spelling among those that are the same."""
    keys = {answer: answer_key(answer) for answer in answers}
    prices = {answer: found for answer in keys if (found := _PRICE.fullmatch(keys[answer]))}
    if len({found[1] for found in prices.values()}) == 1:  # Then 18 can only mean $18.
        keys |= {answer: found[2] for answer, found in prices.items()}
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for answer in answers:
        groups[keys[answer]][answer] += 1
    best = {key: min(group, key=lambda a: (-group[a], len(a), a)) for key, group in groups.items()}
    return {answer: best[key] for answer, key in keys.items()}


def borda(
    candidates: Iterable[str], orders: Iterable[tuple[Fraction, Sequence[str]]]
) -> dict[str, Fraction]:
    """Points from weighted orders: one for each candidate beaten. Those left out tie for last."""
    points = dict.fromkeys(candidates, Fraction(0))
    for weight, order in orders:
        last = Fraction(len(points) - len(order) - 1, 2)
        for name in points:
            points[name] += weight * (
                len(points) - 1 - order.index(name) if name in order else last
            )
    return points
