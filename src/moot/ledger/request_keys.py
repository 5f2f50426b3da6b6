"""Idempotency keys: which request each was first used for, and the record that it came to."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from moot.errors import ConflictError
from moot.ledger.chain import timestamp
from moot.ledger.database import Database
from moot.ledger.ledger import claim_holders
from moot.ledger.tables import request_keys
from moot.records.base import Record, now
from moot.records.digest import digest


@dataclass(frozen=True)
class RequestKey:
    """Its methods block."""

    claim: str
    """Also the `Entry.claim` by which retries on several servers end in one record."""
    fingerprint: str

    @classmethod
    def of(cls, actor: str, key: str, request: object) -> Self:
        """The key is not stored and salts the fingerprint, which so tells nothing of the text."""
        return cls(f"key:{digest([actor, key])}", digest([actor, key, request]))

    def take(self, database: Database) -> str | None:
        """The id of the first record, if there is one yet. Refuses another request's key."""
        own = select(request_keys).where(request_keys.c.hash == self.claim)
        with database.writing_aside() as connection:
            if not (row := connection.execute(own).first()):
                new = {"hash": self.claim, "fingerprint": self.fingerprint}
                try:
                    connection.execute(insert(request_keys), new | {"created_at": timestamp(now())})
                except IntegrityError:  # Another server took it in the same moment.
                    connection.rollback()
                    row = connection.execute(own).first()
            if row and row.fingerprint != self.fingerprint:
                raise ConflictError(
                    "This Idempotency-Key was first used for another request. Give a new key."
                )
            # A key that came to a job, or that an export left behind, has only its claim.
            settled: str | None = row.record_id if row else None
            return settled or claim_holders(connection, [self.claim]).get(self.claim)

    def settle(self, connection: Connection, record: Record) -> bool:
        """False if an earlier use of the key has settled it."""
        settling = update(request_keys).where(self._unsettled).values(record_id=record.id)
        return connection.execute(settling).rowcount > 0

    def release(self, database: Database) -> None:
        """After bad input, so that the mended request may use the same key."""
        with database.writing() as connection:
            connection.execute(delete(request_keys).where(self._unsettled))

    @property
    def _unsettled(self) -> ColumnElement[bool]:
        return (request_keys.c.hash == self.claim) & request_keys.c.record_id.is_(None)
