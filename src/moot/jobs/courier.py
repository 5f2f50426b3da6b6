"""Makes the first attempt at an alert in the process that raised it, so no worker has to run."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from moot.errors import LedgerError

if TYPE_CHECKING:
    from moot.jobs.kind import Context
    from moot.records.jobs import Job

_PATIENCE_SECONDS = 2.5
"""How long a process that is ready to end waits for a channel."""

_released = threading.Event()
_released.set()
_errands: set["_Errand"] = set()


class _Errand(threading.Thread):
    """It is no daemon, so a script that ends right after its vote still sends the alert."""

    def __init__(self, context: "Context", jobs: Sequence["Job"]) -> None:
        super().__init__(name="moot-courier", daemon=False)
        self.context, self.jobs = context, jobs
        self.hurry = threading.Event()

    def run(self) -> None:
        try:
            _released.wait()
            with suppress(LedgerError):  # A worker takes whatever is still pending.
                self._send()
        finally:
            _errands.discard(self)

    def _send(self) -> None:
        from moot.jobs import store
        from moot.jobs.notifications import KIND, deliver
        from moot.runtime import submit

        channels = self.context.settings.channels
        if not all(channels[job.channel or ""].path for job in self.jobs):
            with suppress(ImportError):  # Loading it must not use up the channel's time.
                import_module("moot.channels.services")
        attempts = {submit(KIND.take(deliver, self.context, job)): job for job in self.jobs}
        started = time.monotonic()
        while late := wait(attempts, 0.05).not_done:
            leaving = self.hurry.is_set() or not threading.main_thread().is_alive()
            if leaving and time.monotonic() > started + _PATIENCE_SECONDS:
                break
        for attempt in late:
            attempt.cancel()
            with self.context.database.writing() as connection:
                reason = "The channel had not answered when Moot exited."
                store.fail(connection, attempts[attempt], reason, most_attempts=KIND.most_attempts)


def post(context: "Context", jobs: Sequence["Job"]) -> None:
    """Start on these notifications, and return at once."""
    # Apprise imports this, which Python refuses to do once the main thread has ended.
    import_module("concurrent.futures.thread")
    errand = _Errand(context, jobs)
    _errands.add(errand)
    errand.start()


def flush() -> None:
    """Wait a little for what is on its way. The rest is kept for a worker."""
    errands = list(_errands)
    for errand in errands:
        errand.hurry.set()
    for errand in errands:
        with suppress(RuntimeError):  # It was not yet started, or is a forked parent's.
            errand.join()


@contextmanager
def afterwards() -> Iterator[list["Job"]]:
    """Send nothing until the block ends. The list then holds the jobs that were not delivered."""
    kept: list[Job] = []
    _released.clear()
    try:
        yield kept
    finally:
        errands = list(_errands)
        _released.set()
        with suppress(KeyboardInterrupt, LedgerError):  # The result is out, and its code stands.
            flush()
            kept += (job for errand in errands for job in _undelivered(errand))


def _undelivered(errand: _Errand) -> list["Job"]:
    from moot.jobs import store

    with errand.context.database.reading() as connection:
        found = [store.get(connection, job.id) for job in errand.jobs]
    return [job for job in found if job and job.status != "completed"]
