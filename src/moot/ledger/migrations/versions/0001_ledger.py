"""The event chain and the tables for querying records."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# SQLite makes only an INTEGER primary key the row id.
SEQ = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Text compares by its bytes, as on SQLite, whatever the database's locale.
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _seq() -> sa.Column[int]:
    return sa.Column("seq", SEQ, primary_key=True, autoincrement=False)


def _texts(*names: str, nullable: bool = False, primary_key: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, TEXT, nullable=nullable, primary_key=primary_key) for name in names]


def _floats(*names: str, nullable: bool = False) -> list[sa.Column[float]]:
    return [sa.Column(name, sa.Float, nullable=nullable) for name in names]


def _index(table: str, *columns: str, unique: bool = False, by: str = "") -> None:
    op.create_index(f"{table}_by_{by or columns[0]}", table, columns, unique=unique)


def upgrade() -> None:
    op.create_table(
        "events",
        _seq(),
        sa.Column("version", sa.Integer, nullable=False),
        *_texts("type", "subject", "recorded_at", "content_digest"),
        *_texts("transcript_digest", nullable=True),
        *_texts("hash"),
        *_texts("salt", "content", "transcript", nullable=True),
    )
    _index("events", "subject", "seq")
    _records()
    _daily()
    _circles()
    _jobs()
    _drafts()
    _access()
    _memories()
    _search("search")
    _search("memory_search")
    _search("recall_search")
    if op.get_bind().dialect.name == "postgresql":
        _keep_out_of_statistics()


def _keep_out_of_statistics() -> None:
    """The planner keeps samples of each column, where `forget` could not reach them."""
    worded = {
        "events": "salt content transcript",
        "deliberations": "actor truth",
        "flags": "flag flag_key",
        "daily_flags": "flag",
        "fire_circles": "attack_id attack_category",
        "patterns": "pattern_type",
        "memories": "content metadata",
        "embeddings": "vector",
        "drafts": "call",
        "orders": "content",
        "search": "words",
        "search_index": "terms",
        "memory_search": "words",
        "memory_search_index": "terms",
        "recall_search": "words",
        "recall_search_index": "terms",
    }
    for table, columns in worded.items():
        changes = ", ".join(f"ALTER {column} SET STATISTICS 0" for column in columns.split())
        op.execute(f"ALTER TABLE {table} {changes}")


def _records() -> None:
    op.create_table(
        "deliberations",
        _seq(),
        *_texts("id", "kind", "created_at", "actor", "status", "effective_status"),
        sa.Column("dissent_score", sa.Float),
        *_texts("input_hash"),
        sa.Column("gate", sa.Boolean, nullable=False),
        *_texts("claim", "supersedes", "truth", nullable=True),
        sa.Column("wrong", sa.Boolean),
    )
    _index("deliberations", "id", unique=True)
    _index("deliberations", "claim", unique=True)
    _index("deliberations", "supersedes")
    _index("deliberations", "truth", "seq")
    _index("deliberations", "wrong", "seq")
    for column in ("kind", "created_at", "effective_status", "input_hash"):
        _index("deliberations", column, "seq")
    _index("deliberations", "dissent_score", "seq", "created_at")
    op.execute("CREATE INDEX deliberations_by_run ON deliberations ((seq / 512), created_at)")

    op.create_table(
        "ballots",
        _seq(),
        *_texts("specialist", primary_key=True),
        *_texts("specialist_key", "position", "created_at"),
        sqlite_with_rowid=False,
    )
    _index("ballots", "specialist_key", "seq")

    op.create_table(
        "flags",
        sa.Column("seq", SEQ, nullable=False),
        *_texts("specialist", "flag", "flag_key", "created_at"),
    )
    _index("flags", "seq")
    _index("flags", "flag_key", "seq")


def _daily() -> None:
    score = sa.Column("dissent_score", sa.Float, primary_key=True)
    keys: dict[str, list[sa.Column[Any]]] = {
        "daily_ballots": _texts("day", "specialist", "position", primary_key=True),
        "daily_flags": _texts("day", "specialist", "flag", primary_key=True),
        "daily_dissent": [*_texts("day", "status", primary_key=True), score],
    }
    for table, key in keys.items():
        count = sa.Column("count", sa.Integer, nullable=False)
        op.create_table(table, *key, count, sqlite_with_rowid=False)


def _circles() -> None:
    op.create_table(
        "fire_circles",
        _seq(),
        *_texts("fire_circle_id", "timestamp", "status"),
        *_texts("attack_id", "attack_category", nullable=True),
        sa.Column("quorum_valid", sa.Boolean, nullable=False),
        *_floats("consensus_t", "consensus_i", "consensus_f", nullable=True),
        *_floats("empty_chair_influence"),
        sa.Column("rounds_completed", sa.Integer, nullable=False),
        *_floats("total_duration_seconds"),
    )
    _index("fire_circles", "fire_circle_id", unique=True)
    _index("fire_circles", "attack_category", "seq")
    _index("fire_circles", "attack_category", "timestamp", "seq", by="time")

    op.create_table(
        "patterns",
        _seq(),
        *_texts("fire_circle_id"),
        *_texts("pattern_type", primary_key=True),
        *_texts("first_observed_by"),
        *_floats("agreement_score"),
        sa.Column("round_discovered", sa.Integer, nullable=False),
    )
    _index("patterns", "pattern_type", "seq", "agreement_score")
    _index("patterns", "pattern_type", "agreement_score", "seq", by="rank")
    _index("patterns", "agreement_score", "seq")

    op.create_table(
        "dissents",
        _seq(),
        *_texts("fire_circle_id"),
        sa.Column("round_number", sa.Integer, primary_key=True, autoincrement=False),
        *_texts("model_high", "model_low"),
        *_floats("f_high", "f_low", "f_delta"),
    )
    _index("dissents", "f_delta", "seq")


def _memories() -> None:
    op.create_table("lineage", _seq(), *_texts("id", "parent"))
    _index("lineage", "parent")

    op.create_table(
        "memories",
        _seq(),
        *_texts("id", "kind"),
        *_texts("parent", nullable=True),
        *_texts("created_at", "touched_at"),
        *_floats("temperature"),
        sa.Column("pinned", sa.Boolean, nullable=False),
        *_texts("content", "metadata"),
    )
    _index("memories", "id", unique=True)
    _index("memories", "kind", "seq")

    op.create_table(
        "embeddings",
        _seq(),
        *_texts("model", primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )


def _search(name: str) -> None:
    op.create_table(name, _seq(), *_texts("words"))
    index = f"{name}_index"
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            f"CREATE TABLE {index} (seq bigint PRIMARY KEY REFERENCES {name} ON DELETE CASCADE, "
            "length integer NOT NULL, terms bigint[] NOT NULL)"
        )
        op.execute(f"CREATE INDEX {index}_by_terms ON {index} USING gin (terms)")
        return
    op.execute(
        f"CREATE VIRTUAL TABLE {index} USING fts5(words, content='{name}', "
        "content_rowid='seq', tokenize='porter unicode61 remove_diacritics 2')"
    )
    op.execute(
        f"CREATE TRIGGER {name}_added AFTER INSERT ON {name} BEGIN "
        f"INSERT INTO {index} (rowid, words) VALUES (new.seq, new.words); END"
    )
    op.execute(
        f"CREATE TRIGGER {name}_removed AFTER DELETE ON {name} BEGIN "
        f"INSERT INTO {index} ({index}, rowid, words) VALUES ('delete', old.seq, old.words); END"
    )


def _jobs() -> None:
    op.create_table(
        "jobs",
        _seq(),
        *_texts("id", "kind", "status", "created_at", "requester_id", "queue"),
        *_texts("parent", "topic", "memory_id", nullable=True),
    )
    _index("jobs", "id", unique=True)
    _index("jobs", "status", "kind")
    _index("jobs", "created_at")
    _index("jobs", "topic")

    op.create_table("orders", *_texts("job", "input_hash", "content"))
    _index("orders", "job")
    _index("orders", "input_hash")

    op.create_table(
        "workers",
        *_texts("id", primary_key=True),
        *_texts("machine"),
        sa.Column("pid", sa.Integer, nullable=False),
        *_texts("kinds", "seen_at"),
    )


def _access() -> None:
    op.create_table(
        "tokens",
        *_texts("hash", primary_key=True),
        *_texts("name", "role", "created_at"),
        *_texts("revoked_at", nullable=True),
    )
    op.create_table("sign_in_links", *_texts("hash", primary_key=True), *_texts("expires_at"))
    op.create_table(
        "sessions", *_texts("hash", primary_key=True), *_texts("token_hash", "expires_at")
    )
    op.create_table(
        "request_keys",
        *_texts("hash", primary_key=True),
        *_texts("fingerprint", "created_at"),
        *_texts("record_id", nullable=True),
    )


def _drafts() -> None:
    op.create_table("drafts", *_texts("input_hash", "call"))
    _index("drafts", "input_hash")
