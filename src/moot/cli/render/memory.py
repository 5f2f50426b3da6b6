"""A memory, or those that a search found, with the start of their text."""

import json

from moot.cli.render.screen import Screen
from moot.records.memory import Memory
from moot.records.text import one_line

_SHOWN = 600


def draw(screen: Screen, found: Memory | list[Memory]) -> None:
    memories = found if isinstance(found, list) else [found]
    if not memories:
        screen.line("Nothing in memory bears on that. `moot memory list` shows all.")
    for memory in memories:
        screen.gap()
        pinned = ", pinned" if memory.pinned else ""
        facts = f"  {memory.kind}, temperature {memory.temperature:.0f}{pinned}"
        screen.line((memory.id, "bold"), (facts, "dim"))
        screen.line(one_line(memory.content, _SHOWN), indent=2)
        if memory.metadata:
            fields = json.dumps(memory.metadata, ensure_ascii=False)
            screen.line((one_line(fields, screen.width - 2), "dim"), indent=2)
