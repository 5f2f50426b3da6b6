"""A batch whose calls are made by workers. All else is done here, as for any batch."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from moot.council.batch.dispatch import Dispatcher, Parcel
from moot.council.batch.rows import Task
from moot.council.batch.runner import Runner
from moot.council.chamber import Chamber
from moot.council.order import Order
from moot.council.queued import council_key
from moot.council.request import Request
from moot.ledger import batches
from moot.protocols.protocol import Protocol
from moot.records.base import Record
from moot.records.batch import Row, RowResult
from moot.records.jobs import BATCH, Job

_ROWS_IN_HAND = 4000
_FEWEST_TO_A_JOB, _MOST_TO_A_JOB = 25, 250


class DistributedRunner(Runner):
    def __init__(self, chamber: Chamber, protocol: Protocol[Any], request: Request) -> None:
        super().__init__(chamber, protocol, request)
        like = Job(kind=BATCH, requester_id=self._actor, payload={"council": council_key(chamber)})
        self._dispatcher = Dispatcher(chamber.context, like, self, self.stop)

    async def run(self, rows: Iterable[Row], total: int) -> dict[int, RowResult]:
        width = super()._width()
        self._room_here = asyncio.Semaphore(width)
        size = min(max(width // 2, _FEWEST_TO_A_JOB), _MOST_TO_A_JOB)
        run = super().run
        try:
            async with asyncio.TaskGroup() as group:
                dispatching = group.create_task(self._dispatcher.run(size, total))
                results = await run(rows, total)
                dispatching.cancel()
        except ExceptionGroup as faults:
            raise faults.exceptions[0] from None
        return results

    def _width(self) -> int:
        return _ROWS_IN_HAND

    async def _pasts(self, hashes: list[str]) -> dict[str, batches.Past]:
        await self._dispatcher.wait_for_others(hashes)
        return await super()._pasts(hashes)

    async def _counted(self, task: Task) -> Record | None:
        while task.to_ask(self._protocol, self._chamber.seating.seats) and not self.stopped:
            if self._dispatcher.alone:
                async with self._room_here:
                    if self._dispatcher.alone:
                        return await super()._counted(task)
                continue
            parcel = await self._sent(task)
            task = replace(task, past=parcel.past)
            if parcel.done:
                return parcel.past.standing
        async with self._room_here:
            return await super()._counted(task)

    async def _sent(self, task: Task) -> Parcel:
        """The row, once workers are done with it or it is taken back."""
        name = task.brief.input_hash
        request = replace(self._request, claim=batches.claim(name, task.past))
        order = Order.of(self._chamber, self._protocol, request, task.brief)
        parcel = Parcel(name, order.model_copy(update={"audit": task.audit}).written(), task.past)
        await self._dispatcher.send(parcel)
        self.purse.pay(parcel.calls)
        self.asked += bool(parcel.calls and parcel.done)
        for record in parcel.past.records[len(task.past.records) :]:
            for warning in record.warnings:
                self._warn(warning)
        return parcel
