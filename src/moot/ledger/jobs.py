"""The events about jobs, and the rows derived from them. A row holds no question or result."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Table

from moot.ledger.chain import Row, timestamp
from moot.ledger.tables import jobs

JOB, JOB_STATE = "job", "job_state"


def project(job_id: str, fields: Row) -> Iterator[tuple[Table, Row]]:
    copied = ("kind", "status", "requester_id", "parent", "topic", "memory_id")
    created = timestamp(datetime.fromisoformat(fields["created_at"]))
    yield jobs, {name: fields.get(name) for name in copied} | {"id": job_id, "created_at": created}
