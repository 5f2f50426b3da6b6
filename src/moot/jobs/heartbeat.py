"""Which workers are alive."""

import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from moot.ledger.chain import timestamp
from moot.ledger.tables import workers
from moot.records.base import now

BEAT_SECONDS = 3
_SILENCE = timedelta(seconds=15)


def beat(connection: Connection, worker_id: str, kinds: Iterable[str]) -> None:
    """`kinds` are those of which this worker takes every job."""
    silent = workers.c.seen_at < timestamp(now() - _SILENCE)
    connection.execute(delete(workers).where((workers.c.id == worker_id) | silent))
    row = {"id": worker_id, "machine": _machine(), "pid": os.getpid(), "kinds": " ".join(kinds)}
    connection.execute(insert(workers), row | {"seen_at": timestamp(now())})


def leave(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def alive(connection: Connection) -> dict[str, list[str]]:
    """The kinds that each takes, by its id."""
    heard = select(workers).where(workers.c.seen_at >= timestamp(now() - _SILENCE))
    return {
        row.id: row.kinds.split()
        for row in connection.execute(heard).all()
        if not (row.machine == _machine() and _has_ended(row.pid))
    }


def is_served(connection: Connection, kind: str) -> bool:
    return any(kind in kinds for kinds in alive(connection).values())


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
