"""A worker's side of a distributed batch: one job, which holds some of the rows."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from moot.council.batch.rows import Task
from moot.council.batch.runner import Runner
from moot.council.chamber import Chamber
from moot.council.order import Order
from moot.council.queued import council_kind, orders_of
from moot.errors import LedgerError, MootError
from moot.jobs import store
from moot.jobs.kind import Context, Kind
from moot.ledger import batches
from moot.records.batch import Row
from moot.records.jobs import BATCH, Job

AT_ONCE = 4
"""Jobs that one worker holds. While one is down to its last calls, the others fill the slots."""

_GRACE_SECONDS = 30
"""Replies are kept as they arrive, so the next worker repeats only the calls under way."""
_WATCH_SECONDS = 1


class Share(Runner):
    """It only records. The batch reads what came of its rows from the ledger."""

    def __init__(self, chamber: Chamber, orders: Sequence[Order]) -> None:
        first = orders[0]
        super().__init__(chamber, first.protocol(lambda _: None), first.request(chamber))
        self._orders = orders

    async def _task(self, row: Row) -> Task:
        order = self._orders[row.number]
        return Task(row.number, order.brief(self._chamber), None, order.audit, batches.Past())

    async def _row(self, task: Task) -> None:
        """A row with a newer record than its order knows of was done by a worker that died."""
        claim = batches.claim(task.brief.input_hash, task.past)
        if claim == self._orders[task.number].asked["claim"]:
            await self._counted(task)


def kind_for(chamber: Chamber) -> Kind:
    async def judge(context: Context, job: Job) -> None:
        orders = await orders_of(context, job)
        share = Share(chamber, orders)
        watching = asyncio.create_task(_stop_if_withdrawn(context, job, share))
        try:
            await share.run((Row(at, "") for at in range(len(orders))), len(orders))
        finally:
            watching.cancel()
        if share.why_stopped:
            raise MootError(share.why_stopped)
        await context.write(lambda connection: store.complete(connection, job))

    return council_kind(chamber, BATCH, judge, AT_ONCE, _GRACE_SECONDS)


async def _stop_if_withdrawn(context: Context, job: Job, share: Share) -> None:
    while not share.stopped:
        await asyncio.sleep(_WATCH_SECONDS)
        with suppress(LedgerError):
            if not await context.read(lambda connection: store.current(connection, job)):
                share.stop()
