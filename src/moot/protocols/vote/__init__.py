"""`moot vote`: a proposal or a choice, put to the seats."""

from moot.protocols.vote.protocol import Vote

__all__ = ["Vote"]
