"""How a memory warms with use and cools without it."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from moot.ledger import memories
from moot.ledger.chain import Row, timestamp
from moot.ledger.stored import decoding
from moot.records.base import now
from moot.records.memory import Memory

ENTERS_AT = {"alert": 95.0, "research": 70.0, "note": 50.0}
CHANGES = {"recall": 3, "useful": 15, "useless": -15, "pin": 0, "unpin": 0}
HALF_LIFE = timedelta(days=30)
FLOOR, PINNED_FLOOR, HOTTEST = 5.0, 40.0, 100.0


def temperature(row: Row, moment: datetime) -> float:
    """Idleness cools a memory to its floor, but never warms one that feedback took below it."""
    idle = max(timedelta(), moment - datetime.fromisoformat(row["touched_at"]))
    floor = PINNED_FLOOR if row["pinned"] else min(FLOOR, row["temperature"])
    return round(float(max(floor, row["temperature"] * 0.5 ** (idle / HALF_LIFE))), 2)


def as_it_stands(row: Row) -> Memory:
    with decoding(row["id"], "Memory"):
        metadata = json.loads(row["metadata"])
        return Memory(**row | {"temperature": temperature(row, now()), "metadata": metadata})


def touch(connection: Connection, ids: Sequence[str], cause: str) -> list[Memory]:
    """Apply one of `CHANGES`, inside a writing transaction, to those that are still remembered."""
    moment, rows = now(), memories.rows(connection, ids)
    heats = {
        memory_id: {
            "temperature": min(HOTTEST, max(0.0, temperature(row, moment) + CHANGES[cause])),
            "touched_at": timestamp(moment),
            "pinned": {"pin": True, "unpin": False}.get(cause, row["pinned"]),
        }
        for memory_id, row in rows.items()
    }
    memories.set_heat(connection, heats, cause)
    return [as_it_stands(row | heats[memory_id]) for memory_id, row in rows.items()]
