"""A record as it now stands: its own event, with the later ones about it folded in."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from moot.errors import LedgerError
from moot.ledger.chain import DELIBERATION, REVIEW, Event
from moot.ledger.tables import events
from moot.records import kinds
from moot.records.base import STATUS_AFTER, Record

Fields = dict[str, Any]

LABELS = "labels"
"""The type of event that gives a circle a new `attack_id` or `attack_category`, or any record
new `tags`."""

OUTCOME = "outcome"
"""The type of event that says what turned out right. The latest stands."""

_LABELS = ("attack_id", "attack_category", "tags")
_NOT_STORED = {"audit_hash", "reviews", "truth", "effective_status", "vote_id", "fire_circle_id"}


@dataclass(frozen=True)
class Stored:
    seq: int
    fields: Fields

    @classmethod
    def new(cls, seq: int, content: Fields, audit_hash: str) -> "Stored":
        standing = {"reviews": [], "truth": None, "effective_status": content["status"]}
        return cls(seq, content | standing | {"audit_hash": audit_hash})

    def fold(self, event_type: str, content: Fields) -> None:
        if event_type == REVIEW:
            self.fields["reviews"].append(content)
            self.fields["effective_status"] = STATUS_AFTER[content["decision"]]
            if content["answer"] is not None:
                self.fields["truth"] = content["answer"]
        elif event_type == OUTCOME:
            self.fields["truth"] = content["truth"]
        elif event_type == LABELS:
            self.fields.update({name: content[name] for name in _LABELS if name in content})

    def record(self) -> Record:
        try:
            return kinds.load(self.fields)
        except (KeyError, ValueError) as error:
            raise _damaged(self.fields.get("id")) from error


def deliberation_event(record: Record, transcript: Fields, claim: str | None) -> Event:
    content = record.model_dump(mode="json", exclude=_NOT_STORED)
    if claim:
        content["claim"] = claim
    return Event(DELIBERATION, record.id, content, transcript)


def load(connection: Connection, ids: Sequence[str]) -> list[Stored]:
    """The records with these ids, in that order, but for any that are missing or forgotten."""
    query = (
        select(events.c.seq, events.c.type, events.c.subject, events.c.hash, events.c.content)
        .where(events.c.subject.in_(ids), events.c.content.is_not(None))
        .order_by(events.c.seq)
    )
    found = fold(connection.execute(query))
    return [found[wanted] for wanted in ids if wanted in found]


def at(connection: Connection, seqs: Sequence[int]) -> list[Stored]:
    """The records at these places, newest first."""
    query = select(events.c.subject).where(events.c.seq.in_(seqs)).order_by(events.c.seq.desc())
    return load(connection, connection.scalars(query).all())


def fold(rows: Iterable[Any]) -> dict[str, Stored]:
    found: dict[str, Stored] = {}
    for seq, event_type, subject, audit_hash, text in rows:
        try:
            if event_type == DELIBERATION:
                found[subject] = Stored.new(seq, json.loads(text), audit_hash)
            elif subject in found:
                found[subject].fold(event_type, json.loads(text))
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(subject) from error
    return found


@contextmanager
def decoding(subject: object, noun: str = "Record") -> Iterator[None]:
    """Around the reading of stored JSON, where any fault means damage."""
    try:
        yield
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise _damaged(subject, noun) from error


def _damaged(subject: object, noun: str = "Record") -> LedgerError:
    return LedgerError(f"{noun} {subject} cannot be read. Run `moot verify`, or upgrade Moot.")
