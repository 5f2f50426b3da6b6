"""The scale and unit that a table's header gives to its cells."""

from dataclasses import dataclass

from moot.evidence.quantities.units import SCALES, SIGNS


@dataclass(frozen=True, slots=True)
class Header:
    """What "$ in millions" says. It is false when the header names neither scale nor unit."""

    scale: int = 1
    unit: str | None = None

    def __bool__(self) -> bool:
        return self.scale != 1 or self.unit is not None


def read_header(*texts: str) -> Header:
    """Read a cell's labels, nearest first: its row's, its column's, the table's caption."""
    text = " ".join(texts)
    if "%" in text:
        return Header(1, "%")
    scale = next((v for k, v in SCALES.items() if len(k) > 1 and k in text), 1)
    return Header(scale, next((v for k, v in SIGNS.items() if k in text), None))
