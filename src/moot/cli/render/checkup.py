"""The doctor's findings."""

from moot.cli.render.screen import Screen
from moot.records.reports import Checkup


def draw(screen: Screen, checkup: Checkup) -> None:
    for check in checkup.checks:
        mark = ("ok    ", "green") if check.ok else ("FAIL  ", "bold red")
        screen.line(mark, (check.name, "bold"))
        screen.line(check.detail, indent=6)
