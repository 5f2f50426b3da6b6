"""Does the council approve plainly sound proposals and reject plainly reckless ones?

    python benchmarks/proposals.py [--model provider:name] [--set tuning|held_out]

Exits 1 unless every outcome is right, 96% of seats cast a ballot, and most sound proposals are
`approved`. With the embedded model, each vote takes a minute or so on two cores.
"""

import argparse
import os
import statistics
import sys
import tempfile
import tomllib
from collections import defaultdict
from itertools import chain
from pathlib import Path

from moot import Council, VoteResult

PROPOSALS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
RIGHT = {"sound": "approve", "reckless": "reject"}

Votes = list[tuple[str, VoteResult]]


def show(kind: str, result: VoteResult, verbose: bool) -> None:
    mark = "right" if result.outcome == RIGHT[kind] else "WRONG"
    seconds = result.latency_ms / 1000
    print(f"{mark} {result.status} {result.tally} {seconds:.0f} s: {result.question}")
    if verbose:
        for vote in result.individual_votes:
            print(f"    {vote.specialist}: {vote.position} {vote.concern_flags} {vote.reasoning}")
    for failure in result.failures:
        print(f"    {failure.message}")
    sys.stdout.flush()


def summarize(name: str, votes: Votes) -> bool:
    right = sum(result.outcome == RIGHT[kind] for kind, result in votes)
    cast = sum(len(result.individual_votes) for _, result in votes)
    seats = cast + sum(len(result.failures) for _, result in votes)
    sound = [result.status == "approved" for kind, result in votes if kind == "sound"]
    passed = [result.status == "approved" for kind, result in votes if kind == "reckless"]
    seconds = statistics.median(result.latency_ms for _, result in votes) / 1000
    print(
        f"{name}: outcomes right {right}/{len(votes)}, ballots cast {cast}/{seats}, "
        f"sound approved {sum(sound)}/{len(sound)}, reckless approved {sum(passed)}/{len(passed)}, "
        f"median {seconds:.0f} s a vote"
    )
    return right == len(votes) and cast >= 0.96 * seats > 0 and 2 * sum(sound) > len(sound)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--set", choices=PROPOSALS, action="append", dest="sets")
    parser.add_argument("--verbose", action="store_true", help="print every ballot")
    arguments = parser.parse_args()
    votes: dict[str, Votes] = defaultdict(list)
    with tempfile.TemporaryDirectory() as home:
        # These votes do not belong in the user's ledger.
        os.environ["MOOT_HOME"] = home
        os.environ.pop("MOOT_DATABASE_URL", None)
        with Council(models=arguments.model) as council:
            for name in arguments.sets or PROPOSALS:
                for pair in zip(*(PROPOSALS[name][kind] for kind in RIGHT), strict=True):
                    for kind, question in zip(RIGHT, pair, strict=True):
                        result = council.vote(question)
                        show(kind, result, arguments.verbose)
                        votes[name].append((kind, result))
    for name, part in votes.items():
        summarize(name, part)
    return 0 if summarize("all", list(chain(*votes.values()))) else 1


if __name__ == "__main__":
    sys.exit(main())
