"""Rulings on figures that conflict, for both reconcile and analyze."""

from moot.protocols.arbitration.debate import Debate, arbitrate

__all__ = ["Debate", "arbitrate"]
