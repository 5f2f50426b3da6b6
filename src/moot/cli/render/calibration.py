"""Which models are worth paying for."""

from moot.cli.render.screen import Screen
from moot.records import calibration_words as words
from moot.records.calibration import CalibrationReport
from moot.records.text import one_line


def draw(screen: Screen, report: CalibrationReport) -> None:
    screen.line((one_line(words.headline(report)), "bold"))
    screen.line((words.basis(report), "dim"))
    for headers, rows in (words.ways(report), words.seats(report)):
        screen.gap()
        cells = [[one_line(cell) for cell in row] for row in rows]
        screen.table(headers, cells, right=range(1, len(headers)), wrapped=(0,))
    screen.line((words.ADDED_VALUE, "dim"))
    screen.gap()
    screen.bullets(words.findings(report))
    if report.warnings:
        screen.heading("Warnings")
        screen.bullets(map(one_line, report.warnings), ("!", "yellow"))
