"""The records that wait for a person. One that was superseded no longer does."""

from sqlalchemy import func, select

from moot.ledger import stored
from moot.ledger.database import Database
from moot.ledger.dissent import STANDS
from moot.ledger.history import place_of
from moot.ledger.tables import deliberations
from moot.records.base import Record

_record = deliberations.c
_WAITING = (_record.effective_status == "needs_review", STANDS)


def waiting(database: Database, limit: int, cursor: str | None = None) -> list[Record]:
    """Newest first. `cursor` is the id of the last record of the page before."""
    query = select(_record.id).where(*_WAITING).order_by(_record.seq.desc()).limit(limit)
    with database.reading() as connection:
        if cursor:
            query = query.where(_record.seq < place_of(connection, cursor))
        return [item.record() for item in stored.load(connection, connection.scalars(query).all())]


def count_waiting(database: Database, most: int) -> int:
    found = select(_record.seq).where(*_WAITING).limit(most).subquery()
    with database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(found)) or 0


def successor(database: Database, record_id: str) -> str | None:
    query = select(_record.id).where(_record.supersedes == record_id).limit(1)
    with database.reading() as connection:
        found: str | None = connection.scalar(query)
    return found
