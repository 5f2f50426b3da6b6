"""A list of jobs, one to a line."""

from collections.abc import Sequence

from moot.cli.render.history import SHORT_ID
from moot.cli.render.job import STYLES, about
from moot.cli.render.screen import Screen
from moot.records.jobs import Job
from moot.records.text import one_line

_OTHER_COLUMNS = 60


def draw(screen: Screen, jobs: Sequence[Job]) -> None:
    if not jobs:
        screen.line("No jobs match. `moot research QUESTION` makes one.")
    rows = [
        (
            job.id[:SHORT_ID],
            f"{job.created_at:%m-%d %H:%M}",
            (job.status, STYLES[job.status]),
            one_line(job.requester_id, 10),
            job.parent[:SHORT_ID] if job.parent and "job" not in job.payload else "",
            str(len(job.sources) or ""),
            one_line(about(job), max(20, screen.width - _OTHER_COLUMNS)),
        )
        for job in jobs
    ]
    headers = ["id", "UTC", "status", "by", "record", "sources", "question"]
    screen.table(headers, rows, spacing=1, right=[5])
    if troubled := [job for job in jobs if job.error]:
        screen.heading("Failures")
        screen.bullets((f"{job.id[:SHORT_ID]}: {job.error}" for job in troubled), ("x", "red"))
