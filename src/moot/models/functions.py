"""Plain Python functions in a model's seat."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any

from moot import runtime
from moot.models.backend import Backend, CallError, Completion, Request
from moot.records.case import Case


class FunctionBackend(Backend):
    """Calls `function(case)`, which returns the reply's fields or only its decisive one."""

    def __init__(
        self,
        function: Callable[[Case], Any],
        case: Case,
        decisive: str,
        home: asyncio.AbstractEventLoop | None,
    ) -> None:
        self._function = function
        self._case = case
        self._decisive = decisive
        self._home = home

    async def complete(self, request: Request) -> Completion:
        try:
            reply = await runtime.in_daemon_thread(lambda: self._function(self._case))
            if inspect.isawaitable(reply):
                reply = await self._at_home(reply)
            if isinstance(reply, str) and "{" not in reply:
                reply = {self._decisive: reply}
            return Completion(
                reply if isinstance(reply, str) else json.dumps(reply), "finished", 0, 0
            )
        except Exception as error:
            raise CallError("exception", f"its function raised {error!r}. Mend it.") from error

    async def _at_home(self, pending: Awaitable[Any]) -> Any:
        """Await on the caller's loop, to which the function's own clients and locks are tied."""

        async def wait() -> Any:
            return await pending

        if self._home is None:
            return await wait()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(wait(), self._home))
