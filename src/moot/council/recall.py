"""Memory's part in a deliberation: what the seats are given, and what the record leaves behind."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from moot.ledger import memories
from moot.ledger.database import Database
from moot.ledger.ledger import Entry
from moot.memory.alerts import remember_alert
from moot.memory.heat import touch
from moot.models.panel import Caller
from moot.protocols.prompts import memory_part
from moot.protocols.protocol import Brief
from moot.records.base import Record
from moot.records.case import Case, Progress
from moot.runtime import in_daemon_thread
from moot.settings.schema import Settings

if TYPE_CHECKING:
    from moot.memory.finder import Finder


class Recall:
    """Until there is something to recall, it costs one small query and imports no search."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._next_look: asyncio.Task[bool] | None = None
        self._looking = asyncio.Lock()

    @cached_property
    def finder(self) -> "Finder":
        from moot.memory.finder import Finder

        return Finder(self._database, self._settings)

    async def added_to(self, brief: Brief, caller: Caller) -> Brief:
        """The brief with the memories that bear on it, and the same `input_hash`."""
        if brief.screening.blocked or not await self._anything():
            return brief
        case, finder = brief.case, self.finder
        loop = asyncio.get_running_loop()

        def notify(message: str) -> None:
            loop.call_soon_threadsafe(caller.tell, Progress(message))

        query = "\n".join([case.question, *case.options])
        found = await in_daemon_thread(partial(finder.recall, query, notify))
        warnings = (*brief.warnings, *filter(None, [finder.warning]))
        return replace(brief, case=replace(case, memories=tuple(found)), warnings=warnings)

    async def _anything(self) -> bool:
        """Those who ask during a look share the next, so none misses what was added before it."""
        if self._next_look is None:
            self._next_look = asyncio.create_task(self._look())
        return await asyncio.shield(self._next_look)

    async def _look(self) -> bool:
        async with self._looking:
            self._next_look = None
            return await in_daemon_thread(partial(memories.any_recallable, self._database))


def with_memory(entry: Entry, case: Case, *, alerts: bool) -> Entry:
    """The entry, made to warm what was recalled and to remember a dissent alert."""
    quoted = {memory_part(memory.id, memory.content): memory.id for memory in case.memories}
    steps: list[Callable[[Connection, Record], object]] = []
    if quoted:
        steps.append(lambda connection, _: touch(connection, list(quoted.values()), "recall"))
    if alerts and getattr(entry.record, "alert", False):
        steps.append(remember_alert)
    return replace(entry, then=(*steps, *entry.then), quoted=quoted) if steps else entry
