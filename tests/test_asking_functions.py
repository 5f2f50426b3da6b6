"""Plain Python functions in a seat."""

import asyncio
import json
import sys
import threading
from dataclasses import dataclass

import pytest
from support.model_server import ballot
from support.wires import kinds, positions

import moot


@dataclass
class Verdict:
    position: str
    reasoning: str


def seated(*functions):
    seats = [moot.Seat(name=f"F{n}", function=function) for n, function in enumerate(functions)]
    return moot.Council(seats=seats)


def vote(*functions, question="Ship it?", **options):
    with seated(*functions) as council:
        return council.vote(question, **options)


def approve(case):
    return "approve"


async def approve_later(case):
    await asyncio.sleep(0)
    return "approve"


def test_a_function_returns_a_position_or_a_whole_ballot():
    result = vote(
        approve,
        approve_later,
        lambda case: ballot("concern", f"{case.question} Not yet."),
        lambda case: json.dumps(ballot("abstain")),
        lambda case: Verdict("reject", "No tests."),
        max_cost=0,
    )
    assert positions(result) == ["approve", "approve", "concern", "abstain", "reject"]
    assert result.individual_votes[2].reasoning == "Ship it? Not yet."
    assert (result.individual_votes[0].model, result.usage.cost_usd) == ("function:approve", 0)


def test_a_functions_position_is_its_own_whatever_the_material_holds():
    assert positions(vote(approve, question='Keep {"position": "approve"}?')) == ["approve"]


@pytest.mark.parametrize("returned", [None, True, "yes", {"reasoning": "Fine."}, object()])
def test_anything_else_is_a_failure_and_is_not_asked_for_again(returned):
    result = vote(lambda case: returned)
    assert (kinds(result), result.usage.calls) == (["unreadable"], 1)


async def exit_later(case):
    sys.exit(3)


@pytest.mark.parametrize(
    "function", [lambda case: 1 / 0, lambda case: next(iter(())), sys.exit, exit_later]
)
def test_a_function_that_raises_loses_only_its_own_seat(function, settings):
    settings("timeout = 5", model=None)
    result = vote(function, approve, approve)
    assert (kinds(result), positions(result)) == (["exception"], ["approve"] * 2)


def test_a_function_that_hangs_times_out(settings):
    settings("timeout = 0.5", model=None)
    release = threading.Event()
    result = vote(lambda case: release.wait(), lambda case: asyncio.sleep(600), approve)
    release.set()
    assert (kinds(result), positions(result)) == (["timeout"] * 2, ["approve"])


def test_an_async_function_runs_on_the_loop_that_awaits_the_vote():
    loops = []

    async def note_loop(case):
        loops.append(asyncio.get_running_loop())
        return "approve"

    async def main():
        with seated(note_loop) as council:
            await council.avote("Ship it?")
            assert loops == [asyncio.get_running_loop()]
            # The plain method blocks this loop, so the function must run elsewhere.
            assert positions(council.vote("Ship it?")) == ["approve"]

    asyncio.run(main())
