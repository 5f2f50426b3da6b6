"""The dissent report."""

from moot.cli.render.history import SHORT_ID
from moot.cli.render.screen import Screen
from moot.records.reports import DissentReport
from moot.records.text import one_line, plural


def draw(screen: Screen, report: DissentReport) -> None:
    period = f"the last {plural(report.period_days, 'day')}"
    if not report.specialist_patterns and not report.high_dissent_votes:
        screen.line(f"No votes on proposals in {period}.")
    if report.high_dissent_votes:
        screen.heading(f"The most divisive votes of {period}")
        rows = [
            (
                vote.id[:SHORT_ID],
                f"{vote.dissent_score:.2f}",
                one_line(vote.question, 120),
                ", ".join(vote.dissenting_specialists),
            )
            for vote in report.high_dissent_votes
        ]
        screen.table(["id", "dissent", "question", "dissenters"], rows, right=[1], wrapped=[2, 3])
    if report.specialist_patterns:
        screen.heading(f"How each seat voted in {period}")
        rows = [
            (seat.specialist, str(seat.approvals), str(seat.rejections), str(seat.concerns))
            for seat in report.specialist_patterns
        ]
        screen.table(["seat", "approve", "reject", "concern"], rows, right=[1, 2, 3], wrapped=[0])
    if report.common_concerns:
        screen.heading("The commonest flags")
        flags = [(c.specialist, str(c.count), one_line(c.concern)) for c in report.common_concerns]
        screen.table(["seat", "times", "flag"], flags, right=[1])
