"""`moot ask`: the council's best answer to an open question."""

from moot.protocols.ask.protocol import Ask

__all__ = ["Ask"]
