"""A list of memories, one to a line."""

from collections.abc import Sequence

from rich.cells import set_cell_size

from moot.cli.output import inert
from moot.cli.render.screen import Screen
from moot.records.memory import Memory
from moot.records.text import one_line

_ROW = "{:<16} {:>4} {:<8} {:<3} "


def draw(screen: Screen, memories: Sequence[Memory]) -> None:
    if not memories:
        screen.line("Memory is empty. `moot memory add TEXT` keeps a note.")
        return
    header = _ROW.format("id", "temp", "kind", "pin")
    room = max(20, screen.width - len(header))
    screen.whole((f"{header}content", "dim"))
    # Laying out a table takes far too long for tens of thousands of rows.
    rows = (
        _ROW.format(m.id, f"{m.temperature:.0f}", m.kind, "yes" if m.pinned else "")
        + set_cell_size(one_line(inert(m.content[: 4 * room]), room), room)
        for m in memories
    )
    screen.whole("\n".join(rows))
