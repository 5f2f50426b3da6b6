"""`moot analyze`: an answer from sources, with its figures checked."""

from moot.protocols.analyze.stages import Analyze

__all__ = ["Analyze"]
