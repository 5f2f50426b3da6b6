"""Each figure about research, beside its aim."""

from moot.cli.render.screen import Screen
from moot.records.jobs import Stats

_STYLES = {True: "green", False: "yellow", None: "dim"}


def draw(screen: Screen, stats: Stats) -> None:
    measures = [
        ("Research rated useful", stats.research_rated_useful, ".0%"),
        ("New research a week", stats.new_research_per_week, ",.0f"),
        ("Repeated questions", stats.repeated_questions, ".0%"),
        ("Confidence with research", stats.confidence_gain, "+.0%"),
    ]
    rows = [
        (name, ("-" if m.value is None else format(m.value, form), _STYLES[m.met]), m.aim, m.basis)
        for name, m, form in measures
    ]
    screen.table(["", "now", "aim", "from"], rows, right=[1])
