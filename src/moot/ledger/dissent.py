"""Where the council has disagreed lately, and who tends to object."""

from collections import Counter, defaultdict
from datetime import timedelta

from sqlalchemy import Connection, func, select

from moot.errors import InputError
from moot.ledger import stored
from moot.ledger.chain import timestamp
from moot.ledger.database import Database
from moot.ledger.tables import ballots, deliberations, flags
from moot.records.base import now
from moot.records.reports import CommonConcern, DissentReport, DivisiveVote, SpecialistPattern
from moot.records.vote import APPROVE, CONCERN, POSITIONS, REJECT

HIGH_DISSENT = 0.4
TOP = 20
_MOST_DAYS = 100_000

# A gate vote that was asked again carries its ballots into the next record. They count once.
_later = deliberations.alias("later")
SUPERSEDED = (
    select(deliberations.c.seq)
    .where(deliberations.c.id.in_(select(_later.c.supersedes).where(_later.c.supersedes > "")))
    .correlate(None)
)


def dissent_report(database: Database, days: int) -> DissentReport:
    if days < 1:
        raise InputError("--days must be 1 or more.")
    since = timestamp(now() - timedelta(days=min(days, _MOST_DAYS)))
    with database.reading() as connection:
        return DissentReport(
            high_dissent_votes=_divisive(connection, since),
            specialist_patterns=_patterns(connection, since),
            common_concerns=_concerns(connection, since),
            period_days=days,
        )


def _divisive(connection: Connection, since: str) -> list[DivisiveVote]:
    record = deliberations.c
    query = (
        select(record.id)
        .where(record.dissent_score > HIGH_DISSENT, record.created_at >= since)
        .where(record.seq.not_in(SUPERSEDED))
        .order_by(record.dissent_score.desc(), record.seq.desc())
        .limit(TOP)
    )
    found = stored.load(connection, connection.scalars(query).all())
    return [DivisiveVote(**item.fields, vote_id=item.fields["id"]) for item in found]


def _patterns(connection: Connection, since: str) -> list[SpecialistPattern]:
    ballot = ballots.c
    query = (
        select(ballot.position, ballot.specialist, func.count())
        .where(ballot.position.in_(POSITIONS), ballot.created_at >= since)
        .where(ballot.seq.not_in(SUPERSEDED))
        .group_by(ballot.position, ballot.specialist)
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for position, name, count in connection.execute(query):
        counts[name][position] = count
    return [
        SpecialistPattern(
            specialist=name,
            approvals=said[APPROVE],
            rejections=said[REJECT],
            concerns=said[CONCERN],
        )
        for name, said in sorted(counts.items())
    ]


def _concerns(connection: Connection, since: str) -> list[CommonConcern]:
    query = (
        select(flags.c.specialist, flags.c.flag, func.count())
        .where(flags.c.created_at >= since, flags.c.seq.not_in(SUPERSEDED))
        .group_by(flags.c.specialist, flags.c.flag)
        .order_by(func.count().desc(), flags.c.specialist, flags.c.flag)
        .limit(TOP)
    )
    return [
        CommonConcern(specialist=name, concern=flag, count=count)
        for name, flag, count in connection.execute(query)
    ]
