"""Rebuilds the count of a stored record, or of an item in a votes file."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from moot.council.calibrating import (
    require_fit,
    stored_counting,
    stored_fingerprint,
    stored_seats,
)
from moot.counting.answers import spellings
from moot.counting.truth import was_wrong
from moot.counting.verdict import Count
from moot.counting.waves import thriftily
from moot.counting.weighed import by_seat
from moot.errors import InputError
from moot.ledger.history import Filters, history
from moot.ledger.ledger import Ledger
from moot.protocols.ask.ranking import Ranked
from moot.records.ask import AskResult
from moot.records.base import Status
from moot.records.calibration import Calibration, Item
from moot.records.recount import Recount
from moot.records.vote import ABSTAIN, Ballot, VoteResult, ballots_by_round
from moot.settings.schema import Policy, Seat

_NOT_BY_BALLOTS = {
    "block_rule",
    "interrupted",
    "model_unavailable",
    "internal_error",
    "gate_precedent",
}


def of_items(
    items: Sequence[Item], policy: Policy, calibration: Calibration | None, thrifty: bool
) -> list[Recount]:
    members = sorted({member for item in items for member in item.votes})
    seats = [Seat.model_construct(name=member) for member in members]
    weighed = calibration and by_seat(calibration, seats)
    blank = Count(seats, [], policy, choice=True, free=True, calibration=weighed)
    return [_of_item(item, blank, thrifty) for item in items]


def of_one(
    ledger: Ledger, record_id: str, calibration: Calibration | None, thrifty: bool
) -> Recount:
    record = ledger.get(record_id)
    if not isinstance(record, VoteResult):
        raise InputError(f"Record {record.id} is a {record.kind}. Give the id of a vote or an ask.")
    return _of_record(record, ledger.transcript(record.id).settings, calibration, thrifty)


def of_ledger(ledger: Ledger, calibration: Calibration | None, thrifty: bool) -> list[Recount]:
    """Oldest first. A calibration passes over other councils' records, unless all are such."""
    records = [
        record
        for kind in ("vote", "ask")
        for record in history(ledger.database, Filters(kind=kind, limit=sys.maxsize))
        if isinstance(record, VoteResult) and getattr(record, "short", True)
    ]
    superseded = {record.supersedes for record in records}
    records = [record for record in records if record.id not in superseded]
    counted, refusal = [], None
    for record in sorted(records, key=lambda record: record.created_at):
        settings = ledger.transcript(record.id).settings
        try:
            counted.append(_of_record(record, settings, calibration, thrifty))
        except InputError as error:
            refusal = error
    if refusal and not counted:
        raise refusal
    return counted


def _of_item(item: Item, blank: Count, thrifty: bool) -> Recount:
    said = {member: answer or ABSTAIN for member, answer in item.votes.items()}
    if not blank.calibration:  # One picks the spelling itself, by weight.
        spelled = spellings(list(said.values()))
        said = {member: spelled[answer] for member, answer in said.items()}
    ballots = [Ballot(specialist=member, model="", position=said[member]) for member in said]
    count = replace(blank, rounds=[ballots])
    count = thriftily(count) if thrifty else count
    outcome, truth = count.final.outcome, item.truth
    right = outcome and truth and len(set(spellings([outcome, truth]).values())) == 1
    return Recount(
        id=item.id,
        outcome=outcome,
        status=count.verdict().status,
        probability=count.final.probability,
        calls=len(said.keys() - set(count.skipped)),
        correct=None if truth is None else bool(right),
    )


def _of_record(
    record: VoteResult, settings: Mapping[str, Any], calibration: Calibration | None, thrifty: bool
) -> Recount:
    count = _as_stored(record, settings)
    ranked = isinstance(record, AskResult) and not record.short
    if calibration:
        require_fit(calibration, count.seats, stored_fingerprint(record, settings))
        count = replace(count, rounds=count.rounds[:1], debate=False, calibration=calibration)
        ranked = False
    asks_everyone = count.safety or count.debate or ranked
    if calibration if count.thrifty else thrifty and not asks_everyone:
        count = thriftily(count)
    status, outcome = count.verdict().status, count.final.outcome
    probability = count.final.probability
    calls = len(count.seats) - len(count.skipped) + sum(map(len, count.rounds[:-1]))
    if ranked and isinstance(record, AskResult) and record.standings:
        status, outcome = _by_ranking(record, count)
        calls = record.usage.calls
    if _NOT_BY_BALLOTS.intersection(record.reasons):
        status, outcome, probability = record.status, record.outcome, record.probability
        calls = calls if record.individual_votes else 0
    # Judged by its outcome alone: `was_wrong` passes over a record that failed.
    wrong = was_wrong(record.model_copy(update={"status": "needs_review", "outcome": outcome}))
    return Recount(
        id=record.id,
        outcome=outcome,
        status=status,
        probability=probability,
        calls=calls,
        correct=None if record.truth is None else wrong is False,
    )


def _as_stored(record: VoteResult, settings: Mapping[str, Any]) -> Count:
    policy = Policy.model_validate(settings["policy"])
    calibration, thrifty = stored_counting(settings)
    order = {ballot.specialist: at for at, ballot in enumerate(record.individual_votes)}
    free = isinstance(record, AskResult)
    return Count(
        sorted(stored_seats(settings), key=lambda seat: order.get(seat.name, len(order))),
        ballots_by_round(record),
        policy,
        choice=free or bool(record.options),
        safety=record.safety,
        # The text that a rule matched may have been masked, so it cannot be screened again.
        review_rule=any(warning.startswith("The review rule '") for warning in record.warnings),
        debate=bool(record.rounds),
        free=free,
        calibration=calibration,
        thrifty=thrifty and not record.safety,
        skipped=record.skipped,
    )


def _by_ranking(record: AskResult, count: Count) -> tuple[Status, str | None]:
    orders = {
        ranking.specialist: ([record.standings[at].answer for at in ranking.order], "")
        for ranking in record.rankings
    }
    winner = Ranked(count.seats, count.final.positions, orders).winner
    clear = winner and orders and "seat_lost" not in record.reasons and not count.review_rule
    return "decided" if clear else "needs_review", winner
