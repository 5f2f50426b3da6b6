"""What was taken from a filled-in sheet."""

from moot.cli.render.screen import Screen
from moot.records.batch import SheetReview
from moot.records.text import plural


def draw(screen: Screen, taken: SheetReview) -> None:
    screen.line((f"Recorded {plural(taken.reviewed + taken.outcomes, 'decision')}.", "bold"))
    counts = {
        "as a review": taken.reviewed,
        "as the truth of a row that needed no review": taken.outcomes,
        "recorded before": taken.unchanged,
        "left blank": taken.blank,
    }
    rows = [(f"{count:,}", what) for what, count in counts.items() if count]
    screen.table([], rows, indent=2, right=(0,))
    screen.bullets(taken.warnings, ("!", "yellow"))
