"""Short ways to set up a council whose ballots are known."""

from moot import Council, Seat
from support.model_server import Reply, ballot

SPECIALISTS = ["Crawdad", "Gecko", "Turtle", "Eagle Eye", "Spider", "Peace Chief", "Raven"]
POSITIONS = {"a": "approve", "r": "reject", "c": "concern", "-": "abstain"}
FAIL = Reply("No such model.", status=404)


def votes(letters):
    """A script for the seven specialists, a letter each. With x the seat fails."""
    said = dict(zip(SPECIALISTS, letters, strict=True))

    def script(call):
        if said[call.seat] == "x":
            return FAIL
        return ballot(POSITIONS[said[call.seat]], f"Reason number {SPECIALISTS.index(call.seat)}.")

    return script


def fixed(*replies, **options):
    """A council of functions s0, s1, ... that give these replies."""
    seats = [
        Seat(name=f"s{at}", function=lambda case, reply=reply: reply)
        for at, reply in enumerate(replies)
    ]
    return Council(seats=seats, **options)
