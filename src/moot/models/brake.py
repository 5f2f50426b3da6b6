"""Holds back all of a model's calls while its provider is refusing them.

If each call only waited out its own `Retry-After`, a batch's other calls would run into the same
limit meanwhile, and all would come back together and use up their retries.
"""

import asyncio
import time

_REFUSALS_IN_A_ROW = 3
"""Fewer may be chance, and hold up nobody else."""
_EASING_CALLS = 50
"""After a pause, calls start one by one and ever faster, over about this many. A lull ends that."""


class Brake:
    def __init__(self) -> None:
        self._refusals = 0
        self._next_start = 0.0
        self._gap = 0.0
        self._line = asyncio.Lock()

    def answered(self) -> None:
        self._refusals = 0

    def refused(self, retry_after: float) -> None:
        self._refusals += 1
        if self._refusals >= _REFUSALS_IN_A_ROW:
            self._next_start = max(self._next_start, time.monotonic() + retry_after)
            self._gap = retry_after / _EASING_CALLS

    async def wait(self) -> None:
        async with self._line:
            while (left := self._next_start - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(left)
            idle = -left > self._gap * _EASING_CALLS
            self._gap = 0.0 if idle else self._gap * (1 - 1 / _EASING_CALLS)
            self._next_start = time.monotonic() + self._gap
