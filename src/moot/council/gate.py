"""Gate votes. Whoever is being judged can ask again, so asking again must not change a ballot."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from moot import runtime
from moot.council.calibrating import stored_counting
from moot.council.chamber import Chamber
from moot.council.follow_up import FollowUp
from moot.council.request import Request
from moot.errors import SettingsError
from moot.inputs.case import require_material
from moot.models.panel import Caller
from moot.protocols.protocol import Brief
from moot.protocols.vote import Vote
from moot.records.base import STANDING
from moot.records.case import Progress
from moot.records.vote import Ballot, VoteResult, ballots_by_round


async def gate_brief(chamber: Chamber, vote: Vote, request: Request) -> Brief:
    if chamber.seating.fallback:
        raise SettingsError(
            "A gate needs a named model: it reads no ./moot.toml and never falls back on the "
            "embedded one. Give --config FILE or --model, or set MOOT_CONFIG."
        )
    brief = await chamber.brief(vote, request)
    if request.files or request.attachments:
        require_material(brief.case.attachments)
    return brief


async def hold_gate(chamber: Chamber, vote: Vote, request: Request, caller: Caller) -> VoteResult:
    follow_up = FollowUp(chamber.context, request)
    brief = await gate_brief(chamber, vote, request)
    caller.on_progress = _sealed(caller.on_progress)
    panel = chamber.panel(brief.case, request, caller)
    unrecorded: list[VoteResult] = []
    while True:
        found = await runtime.in_daemon_thread(partial(chamber.ledger.gate_votes, brief.input_hash))
        earlier = cast(list[VoteResult], found)
        if own := [record for record in earlier if record.id == request.record_id]:
            return own[0]  # A retry of a request that was already recorded under this id.
        if earlier:
            in_force = await runtime.in_daemon_thread(partial(_settings, chamber, earlier))
            calibrations, thrift = zip(*map(stored_counting, in_force), strict=True)
            vote = replace(
                vote,
                safety=vote.safety or any(record.safety for record in earlier),
                kept=_ballots([*unrecorded, *earlier]),
                supersedes=earlier[-1].id,
                precedents=calibrations,
                thrifty=thrift[0],  # As first asked, so nobody picks which seats are heard.
            )
            standing = _standing(chamber, vote, brief, earlier)
            if standing and vote.kept == _ballots(earlier):
                caller.tell(Progress(f"Already judged as {standing.id}; that record stands."))
                return standing
        result = await chamber.deliberate(vote, brief, request, panel)
        claim = f"gate:{brief.input_hash}:{vote.supersedes or ''}"
        told = any((each.status, each.alert) == (result.status, result.alert) for each in earlier)
        wanted = None if told else follow_up
        record = await chamber.record(vote, result, panel, claim, wanted, request.then)
        if record.id == result.id:
            return record
        # An identical request committed first. Its ballots stand, and ours fill any gaps.
        unrecorded = [result]
        panel.failures.clear()


def _sealed(tell: Callable[[Progress], None] | None) -> Callable[[Progress], None] | None:
    """Progress without positions, or an asker could kill a vote that is going badly."""
    if tell is None:
        return None
    return lambda p: tell(replace(p, message="answered") if p.state == "answered" else p)


def _settings(chamber: Chamber, records: list[VoteResult]) -> list[dict[str, Any]]:
    return [chamber.ledger.transcript(record.id).settings for record in records]


def _ballots(earlier: list[VoteResult]) -> dict[int, dict[str, Ballot]]:
    kept: dict[int, dict[str, Ballot]] = defaultdict(dict)
    for record in earlier:
        for number, ballots in enumerate(ballots_by_round(record), 1):
            kept[number] |= {ballot.specialist: ballot for ballot in ballots}
    return kept


def _standing(
    chamber: Chamber, vote: Vote, brief: Brief, earlier: list[VoteResult]
) -> VoteResult | None:
    """The earlier record that answers this request, if one does."""
    latest = earlier[-1]
    if brief.screening.blocked:
        return latest if latest.status == "blocked" else None
    # A person may have ruled on an earlier asking. Their approval covers only the ballots it had.
    if reviewed := [record for record in earlier if record.reviews]:
        ruled = max(reviewed, key=lambda record: record.reviews[-1].created_at)
        if ruled.effective_status == "rejected" or _ballots([ruled]) == _ballots(earlier):
            return ruled
    if latest.reviews:
        return latest
    count = vote.count(brief, chamber.seating.seats, ballots_by_round(latest), latest.skipped)
    if latest.status == "failed" or not all(tally.complete for tally in count.tallies):
        return None
    # Another policy or calibration, or --safety, may withdraw an approval but never grant one.
    holds = count.verdict().status in STANDING and count.final.outcome == latest.outcome
    withdrawn = latest.status in STANDING and not holds
    return None if withdrawn else latest
