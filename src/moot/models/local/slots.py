"""Share llama.cpp's slots and context among requests, and evaluate a common prefix only once.

llama.cpp reuses a prefix within a slot but not between slots, and fails every request in a batch
when the context overflows. So the first seat's evaluated prompt is saved and loaded into the other
seats' slots, and a request waits until there is room for it.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from moot.models.backend import HttpError
from moot.models.local.server import SLOTS, Server

_SNAPSHOT = "prefix.bin"
# Copying a slot takes about as long as evaluating a few tokens, so a small gain is not worth it.
_WORTH_COPYING = 32


@dataclass
class Slot:
    number: int
    prompt: list[int] = field(default_factory=list)
    """What llama.cpp last evaluated here."""
    reserved: int = 0
    """Tokens of context set aside for its request; 0 when idle."""


class Slots:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._slots = [Slot(number) for number in range(SLOTS)]
        self._turn = asyncio.Lock()
        self._released = asyncio.Event()
        self._waiting = 0
        self._batch_ready = asyncio.Event()
        self._snapshot: list[int] = []

    @asynccontextmanager
    async def hold(self, prompt: list[int], size: int) -> AsyncIterator[Slot]:
        """Wait for a slot with `size` tokens of context, and have it read the prompt."""
        slot = None
        try:
            async with self._queue():
                slot = await self._reserve(prompt, size)
                # Reading ahead only saves time: a lasting fault shows again in the call itself.
                with suppress(HttpError):
                    await self._read(slot, prompt)
            # Starting together spends no seat's deadline on the reading of the others' prompts.
            await self._batch_ready.wait()
            yield slot
        finally:
            if slot is not None:
                slot.reserved = 0
                self._released.set()

    def grow(self, slot: Slot, size: int) -> bool:
        """Extend a reservation to `size`, if the others leave room."""
        if size - slot.reserved > self._spare():
            return False
        slot.reserved = max(slot.reserved, size)
        return True

    def _spare(self) -> int:
        return self._server.context - sum(slot.reserved for slot in self._slots)

    @asynccontextmanager
    async def _queue(self) -> AsyncIterator[None]:
        self._waiting += 1
        try:
            async with self._turn:
                yield
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._batch_ready.set()
                # The file holds a prompt, which should stay on disk no longer than it must.
                self._snapshot = []
                (self._server.scratch / _SNAPSHOT).unlink(missing_ok=True)

    async def _reserve(self, prompt: list[int], size: int) -> Slot:
        while size > self._spare() or all(slot.reserved for slot in self._slots):
            self._batch_ready.set()
            self._released.clear()
            await self._released.wait()
        self._batch_ready.clear()
        idle = (slot for slot in self._slots if not slot.reserved)
        slot = max(idle, key=lambda slot: _shared(slot.prompt, prompt))
        slot.reserved = size
        return slot

    async def _read(self, slot: Slot, prompt: list[int]) -> None:
        for other in self._slots:
            if other.prompt and not other.reserved:
                await self._act(other, "erase")
                other.prompt = []
        in_snapshot = _shared(self._snapshot, prompt)
        gain = in_snapshot - _shared(slot.prompt, prompt)
        slot.prompt = prompt
        if gain >= _WORTH_COPYING and self.grow(slot, len(self._snapshot)):
            await self._act(slot, "restore")
        await self._server.post("/completion", prompt=prompt, id_slot=slot.number, n_predict=0)
        has_company = self._waiting > 1 and 2 * slot.reserved <= self._server.context
        if has_company and in_snapshot < len(prompt) // 2:
            self._snapshot = []
            await self._act(slot, "save")
            self._snapshot = prompt

    async def _act(self, slot: Slot, action: str) -> None:
        await self._server.post(f"/slots/{slot.number}?action={action}", filename=_SNAPSHOT)


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the common prefix."""
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
