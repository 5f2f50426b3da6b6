"""Shows seats on standard error as they answer."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from moot.cli.output import note
from moot.records.case import Progress
from moot.records.text import one_line

_SUMMARY_WIDTH = 48


@contextmanager
def watching() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _log
        return
    from moot.cli.render.live import LiveSeats

    with LiveSeats() as seats:
        yield seats.tell


def summary(progress: Progress) -> str:
    said = one_line(progress.message, _SUMMARY_WIDTH)
    return f"failed ({said})" if progress.state == "failed" else said


def _log(progress: Progress) -> None:
    if progress.specialist is None:
        note(progress.message)
    elif progress.state != "asked":
        note(f"{progress.stage}: {one_line(progress.specialist)}: {summary(progress)}")
