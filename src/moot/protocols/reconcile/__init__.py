"""`moot reconcile`: where reports disagree, and which to believe."""

from moot.protocols.reconcile.protocol import QUESTION, Reconcile

__all__ = ["QUESTION", "Reconcile"]
