"""The seven seats of the default council."""

from typing import NamedTuple


class Specialist(NamedTuple):
    lens: str
    flag: str
    veto: bool = False


SPECIALISTS = {
    "Crawdad": Specialist(
        "security: who gains access, what is exposed and what an attacker could do",
        "SECURITY CONCERN",
        veto=True,
    ),
    "Gecko": Specialist("performance: speed, load and the use of resources", "PERF CONCERN"),
    "Turtle": Specialist(
        "the long term, seven generations on: what lasts, and what cannot be undone",
        "7GEN CONCERN",
    ),
    "Eagle Eye": Specialist(
        "visibility and monitoring: whether anyone would notice a failure", "VISIBILITY CONCERN"
    ),
    "Spider": Specialist(
        "integration and compatibility: the other systems that depend on this",
        "INTEGRATION CONCERN",
    ),
    "Peace Chief": Specialist(
        "consensus: whether the people affected would accept this", "CONSENSUS NEEDED"
    ),
    "Raven": Specialist(
        "strategy and risk: the gain, set against the worst case", "STRATEGY CONCERN"
    ),
}
