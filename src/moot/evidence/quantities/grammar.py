"""Find the quantities in a text."""

import re
from decimal import Decimal

from moot.evidence.quantities.headers import Header
from moot.evidence.quantities.quantity import Quantity
from moot.evidence.quantities.units import COUNT, SCALES, SIGNS, UNITS

_FIGURE = re.compile(
    r"(?<![\w.-])(?:([$€£]|USD|EUR) ?)?(-?\d{1,20}(?:,\d{3}){0,6}(?:\.\d{1,20})?)(?: ?(thousand|million|billion|bn|m)\b)?(?: ?(%|€|percent\b|km\b|miles\b))?(?!\w)"
)


def find_quantities(text: str, *, header: Header | None = None) -> list[Quantity]:
    """Every quantity in `text`, in order. `header` fills in a missing scale or unit."""
    header = header or Header()
    found = []
    for m in _FIGURE.finditer(text):
        if re.fullmatch(r"(19|20)\d\d", m[0]):
            continue
        name = m[1] or m[4] or header.unit or ""
        unit = UNITS.get(SIGNS.get(name, name))
        value = Decimal(m[2].replace(",", "")) * SCALES.get(m[3], 1 if m[4] else header.scale)
        found.append(
            Quantity(
                m.start(),
                m.end(),
                m[0],
                value,
                unit.name if unit else None,
                unit.dimension if unit else COUNT,
            )
        )
    return found


def read_cell(cell: str, header: Header | None = None) -> Quantity | None:
    """The figure that a table cell holds, or None if it holds words, a date or nothing."""
    found = find_quantities(cell, header=header)
    return found[0] if len(found) == 1 else None
