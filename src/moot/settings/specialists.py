"""The seven seats of the default council."""

from typing import NamedTuple


class Specialist(NamedTuple):
    lens: str
    flag: str
    veto: bool = False


SPECIALISTS = {
    "Crawdad": Specialist(
        "security against attacks and leaks",
        "SECURITY CONCERN",
        veto=True,
    ),
    "Gecko": Specialist("performance and efficiency", "PERF CONCERN"),
    "Turtle": Specialist(
        "the long term, seven generations on",
        "7GEN CONCERN",
    ),
    "Eagle Eye": Specialist("visibility and monitoring", "VISIBILITY CONCERN"),
    "Spider": Specialist(
        "integration and compatibility with other systems",
        "INTEGRATION CONCERN",
    ),
    "Peace Chief": Specialist("consensus and trust among the people affected", "CONSENSUS NEEDED"),
    "Raven": Specialist("strategy and risk", "STRATEGY CONCERN"),
}
