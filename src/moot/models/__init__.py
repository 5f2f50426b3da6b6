"""Calls to models: retries, deadlines, budgets and reply reading, above thin back ends."""
