"""What the API and the page share: who is calling, and deliberations that outlive connections."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from moot.council.served import ServedCouncil
from moot.records.access import Actor
from moot.records.base import Record
from moot.records.case import Progress
from moot.server.bodies import Deliberation
from moot.server.limits import Limiter, TooManyError

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 16


class Service:
    """Use it on the server's loop, and put every blocking call to `council` through `call`."""

    def __init__(self, council: ServedCouncil) -> None:
        self.council = council
        self._limits = council.settings.server
        self._limiter = Limiter(self._limits.requests_per_minute)
        self._threads = ThreadPoolExecutor(_THREADS, "moot-server")
        self._running: set[asyncio.Task[Record]] = set()

    async def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        work = partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def identify(self, token: str) -> Actor | None:
        """The holder of a live token. It counts as a request, and may raise `TooManyError`."""
        actor = await self.call(self.council.tokens.holder, token) if token else None
        if actor:
            self._limiter.admit(actor.name)
        return actor

    def start(
        self,
        actor: Actor,
        body: Deliberation,
        *,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> asyncio.Future[Record]:
        """Begin a deliberation, which is recorded even if the future is cancelled or dropped.

        `on_progress` is called on the server's loop.
        """
        if len(self._running) >= self._limits.max_deliberations:
            raise TooManyError("The server is holding as many deliberations as it may.", 1)
        loop = asyncio.get_running_loop()
        tell = on_progress and partial(loop.call_soon_threadsafe, on_progress)
        method = getattr(self.council, f"a{body.kind}")
        task = loop.create_task(method(**body.arguments(), user=actor.name, on_progress=tell))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return asyncio.shield(task)

    async def finish(self) -> None:
        """Wait until every deliberation is recorded."""
        while self._running:
            await asyncio.wait(self._running)
        self._threads.shutdown(wait=False)
