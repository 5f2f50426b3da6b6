"""SVG elements. Every text and attribute is escaped here."""

from collections.abc import Iterable
from html import escape

ACCENT = "#3a84cf"
"""Has a contrast of over 3 to 1 with both white and near-black."""
INK = "currentColor"


def element(name: str, inner: str = "", /, **attributes: str | float) -> str:
    """`inner` is markup. An underscore in an attribute's name becomes a hyphen."""
    listed = "".join(
        f' {key.replace("_", "-")}="{escape(v) if isinstance(v, str) else f"{round(v, 2):g}"}"'
        for key, v in attributes.items()
    )
    return f"<{name}{listed}>{inner}</{name}>"


def tip(words: str) -> str:
    return element("title", escape(words))


def text(
    words: str, x: float, y: float, anchor: str = "middle", full: str = "", **more: str | float
) -> str:
    """`full` is shown on hover, for words that were cut short."""
    inner = escape(words) + (tip(full) if full else "")
    return element("text", inner, x=x, y=y, text_anchor=anchor, fill=INK, **more)


def chart(title: str, description: str, width: float, height: float, parts: Iterable[str]) -> str:
    """The description gives a screen reader what the picture shows."""
    inner = tip(title) + element("desc", escape(description)) + "".join(parts)
    box = f"0 0 {width:g} {height:g}"
    return element("svg", inner, viewBox=box, width=width, height=height, role="img", font_size=13)
