"""`moot circle`."""

from typing import Annotated

from typer import Argument, Option

from moot.cli.options import Asking


def circle(
    shared: Asking,
    text: Annotated[str, Argument(help="The text to judge, or - for standard input.")],
    rounds: Annotated[int, Option(metavar="N", help="From 2 to 4. The first is blind.")] = 3,
    strict: Annotated[bool, Option("--strict", help="Fail if any seat does.")] = False,
    criterion: Annotated[
        str | None, Option(metavar="FAULT", help="Look for this fault, not for manipulation.")
    ] = None,
    attack_id: Annotated[
        str | None, Option(metavar="ID", help="Your own name for this text.")
    ] = None,
    attack_category: Annotated[
        str | None, Option(metavar="NAME", help="A label that `moot history` can filter by.")
    ] = None,
) -> int:
    """Hold a Fire Circle on whether a text is manipulative."""
    return shared.ask(
        shared.council().circle,
        text,
        rounds=rounds,
        strict=strict,
        criterion=criterion,
        attack_id=attack_id,
        attack_category=attack_category,
    )
