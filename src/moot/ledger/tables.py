"""The ledger's tables as the code sees them. The migrations create them, with their indexes.

`events` is the only source of truth. Every other table is derived from it by `projections`, and
each of its rows carries the `seq` of the record that it describes.
"""

from sqlalchemy import Boolean, Column, Float, Integer, MetaData, Table, Text

metadata = MetaData()

events = Table(
    "events",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer),
    Column("type", Text),
    Column("subject", Text),
    Column("recorded_at", Text),
    Column("content_digest", Text),
    Column("transcript_digest", Text),
    Column("hash", Text),
    Column("salt", Text),
    Column("content", Text),
    Column("transcript", Text),
)

deliberations = Table(
    "deliberations",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("id", Text),
    Column("kind", Text),
    Column("created_at", Text),
    Column("actor", Text),
    Column("status", Text),
    Column("effective_status", Text),
    Column("dissent_score", Float),
    Column("input_hash", Text),
    Column("gate", Boolean),
    Column("claim", Text),
    Column("supersedes", Text),
)

ballots = Table(
    "ballots",
    metadata,
    Column("seq", Integer),
    Column("specialist", Text),
    Column("specialist_key", Text),
    Column("position", Text),
    Column("created_at", Text),
)

flags = Table(
    "flags",
    metadata,
    Column("seq", Integer),
    Column("specialist", Text),
    Column("flag", Text),
    Column("flag_key", Text),
    Column("created_at", Text),
)

search = Table(
    "search",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("words", Text),
)

DERIVED = (deliberations, ballots, flags, search)
