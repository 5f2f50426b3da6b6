"""The result of checking the ledger."""

from moot.cli.render.screen import Screen
from moot.records.reports import Verification
from moot.records.text import plural


def draw(screen: Screen, found: Verification) -> None:
    if found.ok:
        screen.line(("OK", "bold green"), f"  {plural(found.events, 'event')}, none altered.")
        screen.whole(f"head {found.head}")
        screen.line(("Keep the head elsewhere; only --head reveals a rewritten chain.", "dim"))
    else:
        what = f"Record {found.altered}" if found.altered else "The ledger"
        screen.line(("ALTERED", "bold red"), f"  {what}: {found.problem}. Restore a backup.")
