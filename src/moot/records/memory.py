"""Something that the council remembers."""

from datetime import datetime
from typing import Any, Literal

from moot.records.base import Data

MemoryKind = Literal["note", "research", "alert"]

RECALLED: tuple[MemoryKind, ...] = ("note", "research")
"""What seats may be given. An alert holds other seats' opinions, which would sway them."""


class Memory(Data):
    """A note, a research result or a dissent alert, as warm as it was when it was read."""

    id: str
    kind: MemoryKind
    content: str
    temperature: float
    pinned: bool = False
    metadata: dict[str, Any] = {}
    parent: str | None = None
    """The record or research job that it came from. Forgetting that forgets this."""
    created_at: datetime
