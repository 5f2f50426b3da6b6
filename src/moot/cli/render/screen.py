"""Lines, paragraphs and tables that fit the terminal. Text is never read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from moot.cli.output import inert

Part = str | tuple[str, str]
"""Plain text, or text and its style."""

WIDEST = 100
STYLES = {
    "approved": "green",
    "approve": "green",
    "decided": "green",
    "rejected": "red",
    "reject": "red",
    "blocked": "red",
    "failed": "red",
    "needs_review": "yellow",
    "concern": "yellow",
    "abstain": "dim",
}


def styled(*parts: Part) -> Text:
    pairs = (part if isinstance(part, tuple) else (part, "") for part in parts)
    return Text.assemble(*((inert(text).expandtabs(4), style) for text, style in pairs))


def coloured(word: str, otherwise: str = "") -> Part:
    """A status or position in its colour."""
    return word, STYLES.get(word, otherwise)


class Screen:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._console.width = self.width = max(40, min(self._console.width, WIDEST))
        self._lines: list[str] = []

    def line(self, *parts: Part, indent: int = 0) -> None:
        """A paragraph, wrapped to fit."""
        self._add(Padding(styled(*parts), (0, 0, 0, indent), expand=False))

    def whole(self, *parts: Part) -> None:
        """A line that is never wrapped, for something that will be copied."""
        self._add(styled(*parts), soft_wrap=True)

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def heading(self, text: str) -> None:
        self.gap()
        self.line((text, "bold"))

    def bullets(self, items: Iterable[str], mark: Part = "-") -> None:
        self.table([], [(mark, item) for item in items], indent=2, spacing=1)

    def table(
        self,
        headers: Sequence[str],
        rows: Iterable[Sequence[Part]],
        *,
        indent: int = 0,
        spacing: int = 2,
        right: Iterable[int] = (),
        wrapped: Iterable[int] = (-1,),
    ) -> None:
        """The `wrapped` columns share whatever width the others leave."""
        cells = [[styled(cell) for cell in row] for row in rows]
        if not cells:
            return
        count = len(cells[0])
        wrapping, numeric = {at % count for at in wrapped}, {at % count for at in right}
        table = Table(
            box=None, show_header=bool(headers), padding=(0, spacing, 0, 0), pad_edge=False
        )
        for at in range(count):
            table.add_column(
                styled(headers[at] if headers else ""),
                justify="right" if at in numeric else "left",
                no_wrap=at not in wrapping,
                overflow="fold",
                header_style="dim",
            )
        for row in cells:
            table.add_row(*row)
        self._add(Padding(table, (0, 0, 0, indent), expand=False))

    def text(self) -> str:
        return "\n".join(self._lines).rstrip("\n") + "\n"

    def _add(self, renderable: RenderableType, *, soft_wrap: bool = False) -> None:
        with self._console.capture() as captured:
            self._console.print(renderable, soft_wrap=soft_wrap)
        self._lines += [line.rstrip() for line in captured.get().splitlines()]
