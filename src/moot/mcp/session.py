"""What the tools share: the operator's council, and a limit on how long a call may take."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mcp.types import CallToolResult

from moot import runtime
from moot.council.council import Council
from moot.errors import InputError, MootError, SettingsError
from moot.mcp import results
from moot.mcp.desk import Deliberate, Desk, Report, Watch
from moot.records.base import Record

T = TypeVar("T")

_READING_SECONDS = 43
"""However short the patience, a look in the ledger or memory may take this long."""


@dataclass
class Session:
    """All of it is chosen by whoever starts the server, and none by the agent."""

    council: Council
    patience: float
    user: str
    max_cost: float | None = None
    calibration: Path | None = None
    project_error: SettingsError | None = None
    """What is wrong with ./moot.toml, which stops every protocol but the gate."""
    desk: Desk = field(default_factory=Desk)

    async def hold(
        self, report: Report, deliberate: Deliberate, paths: Sequence[str], **options: Any
    ) -> CallToolResult:
        if self.project_error and not options.get("gate"):
            raise self.project_error

        async def checked(**own: Any) -> Record:
            _require_files(paths)
            return await deliberate(**options, **own, user=self.user, max_cost=self.max_cost)

        watch = Watch(report)
        await watch.say("Asking the council.")
        ticket = self.desk.begin(checked)
        if not await watch.until(ticket.done.is_set, self.patience, ticket.news):
            return results.of_running(ticket.id)
        self.desk.release(ticket)
        return results.of_record(ticket.result())

    async def show(self, report: Report, record_id: str, wait: float, full: bool) -> CallToolResult:
        watch = Watch(report)
        await watch.say("Looking for the record.")
        if ticket := self.desk.find(record_id):
            if not await watch.until(ticket.done.is_set, self.patience, ticket.news):
                return results.of_running(ticket.id)
            record = ticket.result()
            if record.audit_hash is None:
                return results.of_record(record, full=full)
            record_id = record.id  # A gate may have answered with an earlier record.
        left = max(0, min(wait, self.patience - watch.elapsed))
        record = await self._read(watch, partial(self.council.show, record_id, wait=left), [])
        return results.of_record(record, full=full)

    async def read(self, report: Report, look: Callable[[], T], news: list[str]) -> T:
        watch = Watch(report)
        await watch.say("Searching.")
        return await self._read(watch, look, news)

    async def _read(self, watch: Watch, look: Callable[[], T], news: list[str]) -> T:
        looking = asyncio.create_task(runtime.in_daemon_thread(look))
        try:
            if await watch.until(looking.done, max(_READING_SECONDS, self.patience + 3), news):
                return looking.result()
        finally:
            looking.cancel()
        raise MootError("The ledger or its search is slow to answer. Try again in a minute.")


def _require_files(paths: Sequence[str]) -> None:
    """Standard input carries the protocol, and a pipe or a device may never end."""
    for name in paths:
        path = Path(name)
        try:
            special = name == "-" or (path.exists() and not (path.is_file() or path.is_dir()))
        except OSError:  # The reader says what is wrong with it.
            continue
        if special:
            raise InputError(f"{name} is not a file or folder. Give text in `attachments`.")
