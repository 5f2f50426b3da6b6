"""The append-only store of deliberations, and the tables derived from it."""
