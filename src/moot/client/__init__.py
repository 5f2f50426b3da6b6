"""Votes, records and reviews on the server that MOOT_SERVER names."""
