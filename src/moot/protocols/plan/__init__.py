"""`moot plan`: several plans, and the council's choice among them."""

from moot.protocols.plan.protocol import Plan

__all__ = ["Plan"]
