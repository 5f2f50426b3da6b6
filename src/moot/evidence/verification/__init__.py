"""Checking the figures of a text against the passages that it cites."""
