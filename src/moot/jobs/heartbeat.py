"""Which workers are alive."""

import os
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, delete, insert, select

from moot.errors import LedgerError
from moot.ledger.chain import timestamp
from moot.ledger.database import Database
from moot.ledger.tables import workers
from moot.records.base import now

BEAT_SECONDS = 3
_SILENCE = timedelta(seconds=15)
_GAP_SECONDS = 2.5 * BEAT_SECONDS


class Pulse:
    """A worker's beats, from a thread that nothing else can hold up."""

    def __init__(self, database: Database, worker_id: str, queues: Iterable[str]) -> None:
        self.queues = queues
        """Those from which this worker takes every job."""
        self._database = database
        self._id = worker_id
        self.hearing = Hearing()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._beat()
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ending.set()
        self._thread.join()
        with suppress(LedgerError), self._database.writing_aside() as connection:
            connection.execute(delete(workers).where(workers.c.id == self._id))

    def _run(self) -> None:
        while not self._ending.wait(BEAT_SECONDS):
            with suppress(LedgerError):
                self._beat()

    def _beat(self) -> None:
        who = {"id": self._id, "machine": _machine(), "pid": os.getpid()}
        with self._database.writing_aside() as connection:
            silent = workers.c.seen_at < timestamp(now() - _SILENCE)
            connection.execute(delete(workers).where((workers.c.id == self._id) | silent))
            beat = {"kinds": " ".join(self.queues), "seen_at": timestamp(now())}
            connection.execute(insert(workers), who | beat)
        self.hearing.note_beat()


class Hearing:
    """Whether a silent worker may be taken for dead. After an outage all are silent, so not yet."""

    def __init__(self) -> None:
        self._beat_at: float | None = None
        self._doubtful_until = 0.0

    def note_beat(self) -> None:
        if self._is_overdue():
            self._doubtful_until = time.monotonic() + _SILENCE.total_seconds()
        self._beat_at = time.monotonic()

    def is_clear(self) -> bool:
        return not self._is_overdue() and time.monotonic() >= self._doubtful_until

    def _is_overdue(self) -> bool:
        return self._beat_at is not None and time.monotonic() - self._beat_at > _GAP_SECONDS


def alive(connection: Connection) -> dict[str, list[str]]:
    """The queues that each living worker serves, by its id."""
    heard = select(workers).where(workers.c.seen_at >= timestamp(now() - _SILENCE))
    return {
        row.id: row.kinds.split()
        for row in connection.execute(heard).all()
        if not (row.machine == _machine() and _has_ended(row.pid))
    }


def is_served(connection: Connection, queue: str) -> bool:
    return any(queue in queues for queues in alive(connection).values())


@cache
def _machine() -> str:
    """Where a process id has one meaning. Containers may share a host's name, but not its ids."""
    with suppress(OSError):
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _has_ended(pid: int) -> bool:
    """On the same machine there is no need to wait for the silence."""
    if os.name != "posix":  # Elsewhere, signal 0 is not a mere question.
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
