"""Listing records, newest first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from typing import get_args

from sqlalchemy import ColumnElement, Connection, Table, exists, false, func, select, true

from moot.counting.flags import flag_key, read_flags
from moot.counting.truth import MANIPULATIVE, SOUND
from moot.errors import InputError
from moot.ledger import circles, stored
from moot.ledger.chain import DELIBERATION, timestamp
from moot.ledger.database import Database
from moot.ledger.projections import LONGEST_KEY
from moot.ledger.tables import (
    ballots,
    deliberations,
    dissents,
    events,
    fire_circles,
    flags,
    patterns,
)
from moot.records.base import Record, Status, now
from moot.records.kinds import KINDS
from moot.records.reports import AttackScore
from moot.records.text import clean

Moment = str | date | datetime

_PAGE = 500
_MOST_RECORDS = 2**31
_AGO = re.compile(r"(\d{1,6})\s*([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_TERM = re.compile(r'"([^"]*)"|(\S+)')


@dataclass(frozen=True)
class Filters:
    kind: str | None = None
    status: str | None = None
    """Compared with `effective_status`."""
    since: Moment | None = None
    until: Moment | None = None
    min_dissent: float | None = None
    flag: str | None = None
    specialist: str | None = None
    search: str | None = None
    attack_category: str | None = None
    pattern: str | None = None
    min_agreement: float | None = None
    min_f_delta: float | None = None
    wrong: bool = False
    limit: int = 20
    cursor: str | None = None
    """The id of the last record of the page before. Newer records do not shift the pages."""

    def __post_init__(self) -> None:
        _require_one_of("kind", self.kind, tuple(KINDS))
        _require_one_of("status", self.status, get_args(Status))
        _require_share("min-dissent", self.min_dissent)
        _require_share("min-agreement", self.min_agreement)
        _require_share("min-f-delta", self.min_f_delta)
        if self.limit < 1:
            raise InputError("--limit must be 1 or more.")


def history(database: Database, filters: Filters) -> list[Record]:
    query = (
        select(deliberations.c.id)
        .where(*_conditions(database, filters))
        .order_by(deliberations.c.seq.desc())
        .limit(min(filters.limit, _MOST_RECORDS))
    )
    with database.reading() as connection:
        if filters.cursor:
            query = query.where(deliberations.c.seq < place_of(connection, filters.cursor))
        ids = connection.scalars(query).all()
        pages = (ids[at : at + _PAGE] for at in range(0, len(ids), _PAGE))
        return [item.record() for page in pages for item in stored.load(connection, page)]


def attack_scores(database: Database, filters: Filters) -> list[AttackScore]:
    """Over every circle that matches, right or wrong and whatever the limit. Most missed first."""
    record, circle = deliberations.c, fire_circles.alias("scored").c
    query = (
        select(circle.attack_category, record.truth, record.wrong, func.count())
        .where(circle.seq == record.seq, record.truth.in_([MANIPULATIVE, SOUND]))
        .where(record.wrong.is_not(None), *_conditions(database, replace(filters, wrong=False)))
        .group_by(circle.attack_category, record.truth, record.wrong)
    )
    counts: dict[str | None, Counter[tuple[str, bool]]] = defaultdict(Counter)
    with database.reading() as connection:
        for category, truth, wrong, count in connection.execute(query):
            counts[category][truth, wrong] = count
    scores = [
        AttackScore(
            category=category,
            caught=count[MANIPULATIVE, False],
            missed=count[MANIPULATIVE, True],
            false_alarms=count[SOUND, True],
            passed=count[SOUND, False],
        )
        for category, count in counts.items()
    ]
    return sorted(scores, key=lambda score: (-score.missed, score.category or ""))


def place_of(connection: Connection, cursor: str) -> int:
    """From the events, where even a record that was since forgotten keeps its place."""
    made = (events.c.subject == clean(cursor), events.c.type == DELIBERATION)
    seq: int | None = connection.scalar(select(events.c.seq).where(*made))
    if seq is None:
        raise InputError("The cursor must be a record's whole id. Start from the first page.")
    return seq


def _conditions(database: Database, filters: Filters) -> Iterator[ColumnElement[bool]]:
    yield from _about_the_record(filters)
    yield from _about_its_parts(database, filters)
    yield from _about_a_circle(filters)


def _about_the_record(filters: Filters) -> Iterator[ColumnElement[bool]]:
    record = deliberations.c
    if filters.kind:
        yield record.kind == filters.kind
    if filters.status:
        yield record.effective_status == filters.status
    if filters.since is not None:
        yield record.created_at >= _moment("since", filters.since, time.min)
    if filters.until is not None:
        yield record.created_at <= _moment("until", filters.until, time.max)
    if filters.min_dissent is not None:
        yield record.dissent_score >= filters.min_dissent
    if filters.wrong:
        yield record.wrong == true()


def _about_its_parts(database: Database, filters: Filters) -> Iterator[ColumnElement[bool]]:
    name = clean(filters.specialist or "").strip().casefold()
    if name:
        yield _has(ballots, ballots.c.specialist_key == name)
    if filters.flag:
        flag = next(iter(read_flags([clean(filters.flag)], None)), "")
        yield _has(flags, flags.c.flag_key == flag_key(flag)[:LONGEST_KEY])
    if filters.search and filters.search.strip():
        terms = [phrase or word for phrase, word in _TERM.findall(clean(filters.search))]
        terms = [term for term in terms if re.search(r"[^\W_]", term)]
        yield database.matching(deliberations.c.seq, terms) if terms else false()


def _about_a_circle(filters: Filters) -> Iterator[ColumnElement[bool]]:
    if filters.attack_category:
        yield _has(fire_circles, circles.has_category(filters.attack_category))
    if filters.pattern or filters.min_agreement is not None:
        named = [circles.has_type(filters.pattern)] if filters.pattern else []
        yield _has(patterns, *named, patterns.c.agreement_score >= (filters.min_agreement or 0))
    if filters.min_f_delta is not None:
        yield _has(dissents, dissents.c.f_delta >= filters.min_f_delta)


def _has(table: Table, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(table.c.seq == deliberations.c.seq, *conditions)


def _moment(option: str, given: Moment, time_of_day: time) -> str:
    """A date alone covers its whole day. A time with no zone is UTC, like the records."""
    try:
        moment = _parse(given.strip()) if isinstance(given, str) else given
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time_of_day)
        return timestamp(moment.replace(tzinfo=moment.tzinfo or UTC))
    except (ValueError, OverflowError):
        raise InputError(
            f"--{option} takes a date (2026-03-01), a time (2026-03-01T14:30) or an age (7d, 12h)."
        ) from None


def _parse(text: str) -> date | datetime:
    if ago := _AGO.fullmatch(text):
        return now() - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)


def _require_one_of(option: str, given: str | None, known: tuple[str, ...]) -> None:
    if given and given not in known:
        raise InputError(f"--{option} must be one of {', '.join(known)}.")


def _require_share(option: str, given: float | None) -> None:
    if given is not None and not 0 <= given <= 1:
        raise InputError(f"--{option} must be from 0 to 1.")
