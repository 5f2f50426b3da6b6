"""`moot circle`: whether a text is manipulative."""

from moot.protocols.circle.protocol import Circle

__all__ = ["Circle"]
