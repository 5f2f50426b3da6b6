"""One job, with its result."""

from moot.cli.render.screen import Screen
from moot.records.jobs import Job
from moot.records.text import one_line

STYLES = {"completed": "green", "failed": "red", "running": "cyan", "pending": "yellow"}


def draw(screen: Screen, job: Job) -> None:
    screen.line((one_line(about(job), 400), "bold"))
    screen.gap()
    if job.answer:
        screen.line(job.answer.removeprefix(job.question).strip())
    else:
        screen.table([], [((job.status.upper(), f"bold {STYLES[job.status]}"), job.error or "")])
    screen.gap()
    if job.query and job.query != job.question:
        screen.line((f"Searched for: {one_line(job.query, 400)}", "dim"))
    origin = f", for record {job.parent}" if job.parent and job.question else ""
    screen.line((f"Job {job.id}{origin}", "dim"))
    if job.record_id:
        screen.whole(f"To read its record: moot show {job.record_id}")
    if job.answer:
        screen.whole(f"To rate it: moot memory feedback {job.memory_id} useful|useless")


def about(job: Job) -> str:
    return job.question or f"A {job.kind}" + (f" to {job.channel}" if job.channel else "")
