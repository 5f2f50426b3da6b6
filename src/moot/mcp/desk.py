"""Deliberations that outlive the call that began them, and the wait for one."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from moot.errors import LedgerError, MootError
from moot.records.base import Record, new_id
from moot.records.case import Progress
from moot.records.text import one_line

Deliberate = Callable[..., Coroutine[Any, Any, Record]]
Report = Callable[[float, float | None, str], Awaitable[None]]

_MOST_RUNNING = 32
_SHORTEST_PREFIX = 4
_POLL_SECONDS = 0.02
_HEARTBEAT_SECONDS = 5


class Watch:
    """Tells the client how one call is going, for as long as that call may last."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._sent = 0
        self._started = self._spoke = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    async def say(self, message: str) -> None:
        self._sent += 1
        self._spoke = time.monotonic()
        await self._report(self._sent, None, message)

    async def until(self, done: Callable[[], bool], seconds: float, news: list[str]) -> bool:
        """Pass on `news` as it grows, until done or the call is `seconds` old."""
        told = 0
        while True:
            finished = done()
            for message in news[told:]:
                told += 1
                await self.say(message)
            if finished or self.elapsed >= seconds:
                return finished
            if time.monotonic() - self._spoke >= _HEARTBEAT_SECONDS:
                await self.say("Still working.")
            await asyncio.sleep(_POLL_SECONDS)


class Ticket:
    """One deliberation, on a thread and loop of its own, where no cancelled call can reach it."""

    def __init__(self, deliberate: Deliberate) -> None:
        self.id = new_id()
        self.news: list[str] = []
        self.done = threading.Event()
        self.record: Record | None = None
        self.error: BaseException = MootError("It was stopped. `history` has what was recorded.")
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(deliberate(record_id=self.id, on_progress=self._hear))
        threading.Thread(target=self._run, name="moot-mcp", daemon=True).start()

    def stop(self) -> None:
        """What has arrived is recorded as failed."""
        with suppress(RuntimeError):  # It has just ended, and its loop is closed.
            self._loop.call_soon_threadsafe(self._task.cancel)

    def result(self) -> Record:
        if self.record is None:
            raise self.error
        return self.record

    def _run(self) -> None:
        try:
            self.record = self._loop.run_until_complete(self._task)
        except asyncio.CancelledError:
            pass
        except Exception as error:
            self.error = error
            if isinstance(error, LedgerError) and error.record is not None:
                warnings = [*error.record.warnings, str(error)]
                self.record = error.record.model_copy(update={"warnings": warnings})
        finally:
            self._loop.close()
            self.done.set()

    def _hear(self, progress: Progress) -> None:
        if progress.specialist is None:
            self.news.append(progress.message)
        elif progress.state != "asked":
            self.news.append(f"{progress.stage}: {one_line(progress.specialist)} {progress.state}")


class Desk:
    """The tickets for which the ledger cannot yet, or cannot at all, answer by their ids."""

    def __init__(self) -> None:
        self._tickets: dict[str, Ticket] = {}
        self._lock = threading.Lock()
        self._closed = False

    def begin(self, deliberate: Deliberate) -> Ticket:
        with self._lock:
            self._tickets = {
                key: each
                for key, each in self._tickets.items()
                if not (each.record and each.record.id == key and each.record.audit_hash)
            }
            if self._closed:
                raise MootError("The server is stopping, so nothing was asked.")
            if sum(not each.done.is_set() for each in self._tickets.values()) >= _MOST_RUNNING:
                raise MootError(f"{_MOST_RUNNING} deliberations are running. Let one end first.")
            ticket = Ticket(deliberate)
            self._tickets[ticket.id] = ticket
        return ticket

    def release(self, ticket: Ticket) -> None:
        """For one that ended before its id was handed out."""
        with self._lock:
            self._tickets.pop(ticket.id, None)

    def find(self, record_id: str) -> Ticket | None:
        prefix = record_id.strip().lower()
        with self._lock:
            found = [each for key, each in self._tickets.items() if key.startswith(prefix)]
        return found[0] if len(found) == 1 and len(prefix) >= _SHORTEST_PREFIX else None

    def close(self, *, stop: bool) -> None:
        """Take no more, and wait until all that began is in the ledger."""
        with self._lock:
            self._closed = True
            tickets = list(self._tickets.values())
        for ticket in tickets if stop else ():
            ticket.stop()
        for ticket in tickets:
            while not ticket.done.wait(0.2):  # A signal is handled only when this thread wakes.
                pass
