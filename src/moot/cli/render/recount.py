"""Recounted votes: the first few, then how they did as a whole."""

from collections.abc import Sequence

from moot.cli.render.screen import Part, Screen, coloured
from moot.records.recount import Recount
from moot.records.text import one_line, plural

_MOST_ROWS = 20
_CELL = 24
_MARKS: dict[bool | None, Part] = {True: "right", False: ("wrong", "red"), None: ""}


def draw(screen: Screen, items: Sequence[Recount]) -> None:
    if not items:
        screen.line("There are no votes to count. `moot vote QUESTION` makes one.")
        return
    rows = [
        (
            one_line(item.id, _CELL),
            coloured(item.status),
            "" if item.probability is None else f"{item.probability:.1%}",
            str(item.calls),
            _MARKS[item.correct],
            one_line(item.outcome or "", _CELL),
        )
        for item in items[:_MOST_ROWS]
    ]
    screen.table(["id", "status", "probability", "calls", "", "outcome"], rows, right=[2, 3])
    if len(items) > _MOST_ROWS:
        screen.line((f"And {len(items) - _MOST_ROWS:,} more. --json lists them all.", "dim"))
    if len(items) > 1:
        _summary(screen, items)


def _summary(screen: Screen, items: Sequence[Recount]) -> None:
    decided = [item for item in items if item.status not in ("needs_review", "failed")]
    calls = sum(item.calls for item in items)
    rows = [
        ("Decided", f"{len(decided) / len(items):.1%} ({len(decided):,})"),
        ("Accuracy", _accuracy(items)),
        ("Accuracy when decided", _accuracy(decided)),
        ("Calls", f"{calls:,} ({calls / len(items):.1f} an item)"),
    ]
    screen.heading(plural(len(items), "item"))
    screen.table([], [row for row in rows if row[1]], indent=2)


def _accuracy(items: Sequence[Recount]) -> str:
    known = [item.correct for item in items if item.correct is not None]
    return f"{sum(known) / len(known):.1%} of {len(known):,} with a truth" if known else ""
