"""The records whose truth is known."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import select

from moot.ledger import stored
from moot.ledger.chain import DELIBERATION, REVIEW
from moot.ledger.database import Database
from moot.ledger.tables import deliberations, events
from moot.ledger.verify import PAGE
from moot.records.base import Record
from moot.records.transcript import Transcript


class Labelled(NamedTuple):
    record: Record
    transcript: Transcript
    reviewed_first: bool
    """A person reviewed it before any outcome was recorded."""


def labelled(database: Database) -> Iterator[Labelled]:
    """Newest first, a page at a time."""
    record, event = deliberations.c, events.c
    wanted = select(record.id).where(record.truth > "").order_by(record.seq.desc())
    story = (
        select(event.subject, event.type, event.transcript)
        .where(event.type.in_([DELIBERATION, REVIEW, stored.OUTCOME]))
        .order_by(event.seq)
    )
    with database.reading() as connection:
        ids = connection.scalars(wanted).all()
        for page in (ids[at : at + PAGE] for at in range(0, len(ids), PAGE)):
            packed: dict[str, str] = {}
            first: dict[str, str] = {}
            for subject, kind, text in connection.execute(story.where(event.subject.in_(page))):
                if kind == DELIBERATION:
                    packed[subject] = text
                else:
                    first.setdefault(subject, kind)
            for item in stored.load(connection, page):
                found = item.record()
                transcript = Transcript.unpack(json.loads(packed[found.id]))
                yield Labelled(found, transcript, first.get(found.id) == REVIEW)
