"""Adding to the ledger, and finding single records in it. Every method blocks."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, select, update

from moot.errors import NotFoundError
from moot.ledger import chain, projections, stored
from moot.ledger.chain import DELIBERATION, TOMBSTONE, Event
from moot.ledger.database import connect
from moot.ledger.stored import Stored
from moot.ledger.tables import deliberations, events
from moot.records.base import Record
from moot.records.text import one_line
from moot.records.transcript import Transcript

_ID_OR_PREFIX = re.compile(r"[0-9a-f]{4,64}")


@dataclass(frozen=True)
class Entry:
    record: Record
    transcript: Transcript
    claim: str | None = None
    """A key that only one record can hold. If it is taken, its holder stands in for this one."""


class Ledger:
    def __init__(self, location: str | Path) -> None:
        self.database = connect(location)

    def append(self, entries: Sequence[Entry]) -> list[Record]:
        """Commit the entries together, and return the record that stands for each."""
        prepared = [
            stored.deliberation_event(entry.record, entry.transcript.pack(), entry.claim)
            for entry in entries
        ]
        with self.database.writing() as connection:
            holders = _holders(connection, [entry.claim for entry in entries if entry.claim])
            fresh = [
                (entry.record, event)
                for entry, event in zip(entries, prepared, strict=True)
                if not entry.claim
                or holders.setdefault(entry.claim, entry.record.id) == entry.record.id
            ]
            rows = chain.append(connection, [event for _, event in fresh])
            records, added = {}, []
            for (record, event), row in zip(fresh, rows, strict=True):
                records[record.id] = record.model_copy(update={"audit_hash": row["hash"]})
                added.append(Stored.new(row["seq"], event.content, row["hash"]))
            projections.add(connection, added)
            if earlier := [holder for holder in holders.values() if holder not in records]:
                records |= {s.fields["id"]: s.record() for s in stored.load(connection, earlier)}
        return [records[holders.get(entry.claim or "", entry.record.id)] for entry in entries]

    def annotate(self, record_id: str, event_for: Callable[[Record], Event]) -> Record:
        """Append an event about a record. `event_for` sees it under the lock, and may refuse."""
        with self.database.writing() as connection:
            found = _find(connection, record_id)
            event = event_for(found.record())
            chain.append(connection, [event])
            found.fold(event.type, event.content)
            projections.remove(connection, [found])
            projections.add(connection, [found])
        return found.record()

    def get(self, record_id: str) -> Record:
        with self.database.reading() as connection:
            return _find(connection, record_id).record()

    def transcript(self, record_id: str) -> Transcript:
        with self.database.reading() as connection:
            seq = _find(connection, record_id).seq
            packed = connection.scalar(select(events.c.transcript).where(events.c.seq == seq))
        return Transcript.unpack(json.loads(packed))

    def gate_votes(self, input_hash: str) -> list[Record]:
        """Oldest first."""
        with self.database.reading() as connection:
            return [item.record() for item in _gate_votes(connection, input_hash)]

    def forget(self, record_id: str, actor: str) -> list[str]:
        """Erase a record, with the gate votes that share its ballots, and return their ids."""
        with self.database.writing() as connection:
            record_id = _whole_id(connection, record_id)
            doomed = stored.load(connection, [record_id])
            if doomed and doomed[0].fields.get("gate"):
                doomed = _gate_votes(connection, doomed[0].fields["input_hash"])
            ids = [item.fields["id"] for item in doomed]
            projections.remove(connection, doomed)
            chain.erase(connection, ids)
            chain.append(connection, [Event(TOMBSTONE, each, {"actor": actor}) for each in ids])
        self.database.purge()
        return ids or [record_id]

    def require_writable(self) -> None:
        with self.database.writing() as connection:
            connection.execute(update(events).where(events.c.seq < 0).values(seq=events.c.seq))

    def close(self) -> None:
        self.database.close()


def _holders(connection: Connection, claims: list[str]) -> dict[str, str]:
    if not claims:
        return {}
    claim = deliberations.c.claim
    found = connection.execute(select(claim, deliberations.c.id).where(claim.in_(claims)))
    return {row[0]: row[1] for row in found}


def _gate_votes(connection: Connection, input_hash: str) -> list[Stored]:
    same: ColumnElement[bool] = (deliberations.c.input_hash == input_hash) & deliberations.c.gate
    ids = connection.scalars(select(deliberations.c.id).where(same).order_by(deliberations.c.seq))
    return stored.load(connection, ids.all())


def _find(connection: Connection, record_id: str) -> Stored:
    record_id = _whole_id(connection, record_id)
    for found in stored.load(connection, [record_id]):
        return found
    raise NotFoundError(f"Record {record_id} was forgotten, so its text is gone.")


def _whole_id(connection: Connection, given: str) -> str:
    """An id may be cut short, to four characters or more."""
    prefix = given.strip().lower()
    ids: Sequence[str] = []
    if _ID_OR_PREFIX.fullmatch(prefix):
        starts = events.c.subject.between(prefix, prefix.ljust(64, "f"))
        query = select(events.c.subject).where(starts, events.c.type == DELIBERATION).limit(2)
        ids = connection.scalars(query).all()
    if len(ids) == 1:
        return ids[0]
    shown = one_line(ascii(given), 70)
    if ids:
        raise NotFoundError(f"More than one record's id starts with {shown}. Give more of it.")
    raise NotFoundError(f"No record has the id {shown}. `moot history` lists them.")
