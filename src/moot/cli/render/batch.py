"""How a batch went, and what to do next."""

from moot.cli.render.screen import Screen, coloured
from moot.records.batch import BatchResult
from moot.records.text import plural


def draw(screen: Screen, result: BatchResult) -> None:
    rows, usage = plural(result.rows, "row"), result.usage
    calls = plural(usage.calls, "call")
    cost = "an unknown cost" if usage.cost_usd is None else f"${usage.cost_usd:,.4f}"
    if result.dry_run:
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        screen.line((f"{rows} would take {calls}, about {tokens:,} tokens and {cost}.", "bold"))
        if usage.cost_usd is None:
            screen.line("Give each seat its prices to see the cost.")
    else:
        screen.whole((f"Wrote {rows} to {result.out}.", "bold"))
        counts = [(coloured(status), f"{count:,}") for status, count in result.statuses.items()]
        screen.table([], counts, indent=2, right=(1,), wrapped=(0,))
        screen.line((f"{calls}, for {cost}." if usage.calls else "No calls.", "dim"))
    if result.reused:
        screen.line((f"{plural(result.reused, 'row')} needed no call.", "dim"))
    screen.bullets(result.warnings, ("!", "yellow"))
    if result.dry_run:
        return
    if result.stopped:
        screen.line("What arrived is kept. Run it again to go on.")
    if result.to_review:
        screen.gap()
        screen.line(f"Fill in `final` for {plural(result.to_review, 'row')} to review or audit:")
        screen.whole(f"  moot review --from {result.out}")
