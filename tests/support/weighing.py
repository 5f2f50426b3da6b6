"""Councils of functions that note who was asked, and calibrations written by hand."""

import json
from pathlib import Path

from moot import Council, Seat
from support.councils import POSITIONS


def council_of(said, asked=None, **seats):
    """Seats s0, s1, ... that say a letter or a word each. With x the seat fails.

    `said` is read at each call, so a test may change it. `seats` holds a seat's settings.
    """

    def seat(at):
        def reply(case):
            if asked is not None:
                asked.append(f"s{at}")
            if said[at] == "x":
                raise RuntimeError("down")
            return POSITIONS.get(said[at], said[at])

        return Seat(name=f"s{at}", function=reply, **seats.get(f"s{at}", {}))

    return Council(seats=[seat(at) for at in range(len(said))])


def calibration(weights, threshold=None, **fields):
    """The probability is over a half when the outcome leads by a tenth of the weight."""
    if not isinstance(weights, dict):
        weights = {f"s{at}": weight for at, weight in enumerate(weights)}
    mode = {"probability": {"intercept": -0.4, "support": 4, "rival": -4}, "threshold": threshold}
    bound = {"max_error": threshold and 0.1, "full": mode, "thrifty": mode}
    return {"members": list(weights), "weights": weights} | bound | fields


def calibration_file(weights, threshold=None, **fields):
    path = Path("calibration.json")
    path.write_text(json.dumps(calibration(weights, threshold, **fields)))
    return path
