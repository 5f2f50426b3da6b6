"""The commands that learn from what turned out right."""

from typing import Annotated

from typer import Argument

from moot.cli.options import Reporting, User
from moot.cli.records import RecordId


def outcome(
    shared: Reporting,
    record_id: RecordId,
    truth: Annotated[
        str,
        Argument(
            metavar="TRUTH",
            help="approve or reject; an option; an answer; for a circle, manipulative or sound.",
        ),
    ],
    user: User = None,
) -> None:
    """Record what turned out right. The latest stands."""
    shared.report(shared.council().outcome(record_id, truth, user=user), "outcome")
