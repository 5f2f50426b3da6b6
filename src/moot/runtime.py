"""Moot's own event loop, on one background thread.

Connections and concurrency limits belong to a single loop. Running every deliberation on this one
lets plain calls, notebooks, threads and other people's loops share them.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
Closer = Callable[[], Awaitable[None]]

_starting = threading.Lock()
_closers: set[Closer] = set()


@cache
def _loop_of(pid: int) -> asyncio.AbstractEventLoop:
    """Keyed by process, because a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="moot", daemon=True).start()
    return loop


def loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())


def is_current() -> bool:
    """Whether this code is running on Moot's loop, where it must not block."""
    try:
        return asyncio.get_running_loop() is loop()
    except RuntimeError:
        return False


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """Run code that may never return, without a pool to exhaust or a wait for it at exit."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
            except BaseException as error:  # sys.exit() in a seat must not stop the loop.
                future.set_exception(RuntimeError(repr(error)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def close_at_exit(closer: Closer) -> None:
    _closers.add(closer)


async def close(closer: Closer) -> None:
    """Run a registered closer now instead of at exit."""
    _closers.discard(closer)
    await closer()


@atexit.register
def _close_all() -> None:
    for closer in list(_closers):
        with suppress(Exception):
            submit(close(closer)).result(timeout=5)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_closers.clear)
