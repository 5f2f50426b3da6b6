"""Carries a deliberation from the caller's thread or loop to Moot's own, and an interrupt too."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from moot import runtime
from moot.errors import Interrupted, UsageError
from moot.models.panel import Caller

if TYPE_CHECKING:
    from moot.council.chamber import Chamber
    from moot.council.request import Request
    from moot.protocols.protocol import Protocol

P = ParamSpec("P")
T = TypeVar("T")

_SIGNAL_SECONDS = 0.2
"""A signal may land on another thread, and Python handles it only once this one wakes."""


@dataclass(frozen=True)
class Work(Generic[T]):
    """A deliberation that has not begun."""

    start: Callable[[], Coroutine[Any, Any, T]]
    caller: Caller
    matter: "tuple[Chamber, Protocol[Any], Request] | None" = None
    """What it would deliberate on, for `queue` to hand to a worker instead."""

    def wait(self) -> T:
        if runtime.is_current():
            raise UsageError("This call would block Moot's own loop. Await its async twin.")
        future = runtime.submit(self.start())
        try:
            return _result(future)
        except KeyboardInterrupt:
            self._stop()
            raise Interrupted(_result(future)) from None

    async def finish(self) -> T:
        self.caller.loop = asyncio.get_running_loop()
        future = asyncio.wrap_future(runtime.submit(self.start()))
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            self._stop()
            with suppress(Exception):
                await asyncio.shield(future)
            raise

    def _stop(self) -> None:
        runtime.loop().call_soon_threadsafe(self.caller.stop)


def _result(future: Future[T]) -> T:
    while not future.done():
        wait([future], _SIGNAL_SECONDS)
    return future.result()


def twins(
    make_work: Callable[P, Work[T]],
) -> tuple[Callable[P, T], Callable[P, Coroutine[Any, Any, T]]]:
    """A plain method and its async twin, from one signature and one docstring."""

    @wraps(make_work)
    def plain(*args: P.args, **kwargs: P.kwargs) -> T:
        return make_work(*args, **kwargs).wait()

    @wraps(make_work)
    async def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return await make_work(*args, **kwargs).finish()

    plain.__name__ = make_work.__name__.lstrip("_")
    twin.__name__ = f"a{plain.__name__}"
    return plain, twin
