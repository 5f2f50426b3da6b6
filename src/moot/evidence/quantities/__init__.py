"""Read the figures in a text, and say how far apart two of them are."""

from moot.evidence.quantities.grammar import find_quantities, read_cell
from moot.evidence.quantities.headers import Header, read_header
from moot.evidence.quantities.quantity import Quantity, difference

__all__ = ["Header", "Quantity", "difference", "find_quantities", "read_cell", "read_header"]
