"""The records whose truth is known."""

import json
from collections import defaultdict
from collections.abc import Generator
from typing import NamedTuple

from sqlalchemy import func, select

from moot.ledger import stored
from moot.ledger.batches import ROW
from moot.ledger.chain import DELIBERATION, REVIEW
from moot.ledger.database import Database
from moot.ledger.tables import deliberations, events
from moot.ledger.verify import PAGE
from moot.records.base import Record
from moot.records.transcript import Transcript


class Labelled(NamedTuple):
    record: Record
    transcript: Transcript
    from_a_row: bool
    """A batch's row came with its truth."""
    reviewed_first: bool
    """Its first label was a review, or came from a sheet of them."""


def labelled(database: Database) -> Generator[Labelled, None, None]:
    """Newest first, a page at a time."""
    record, event = deliberations.c, events.c
    wanted = select(record.id).where(record.truth > "").order_by(record.seq.desc())
    story = (
        select(event.subject, event.type, func.coalesce(event.transcript, event.content))
        .where(event.type.in_([DELIBERATION, REVIEW, stored.OUTCOME]))
        .order_by(event.seq)
    )
    with database.reading() as connection:
        ids = connection.scalars(wanted).all()
        for page in (ids[at : at + PAGE] for at in range(0, len(ids), PAGE)):
            packed: dict[str, str] = {}
            sources: dict[str, list[str | None]] = defaultdict(list)
            for subject, kind, text in connection.execute(story.where(event.subject.in_(page))):
                if kind == DELIBERATION:
                    packed[subject] = text
                else:
                    with stored.decoding(subject):
                        source = REVIEW if kind == REVIEW else json.loads(text).get("source")
                    sources[subject].append(source)
            for item in stored.load(connection, page):
                found = item.record()
                with stored.decoding(found.id):
                    transcript = Transcript.unpack(json.loads(packed[found.id]))
                told = sources[found.id]
                yield Labelled(found, transcript, ROW in told, told[0] not in (None, ROW))
