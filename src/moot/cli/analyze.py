"""`moot analyze`."""

from typing import Annotated

from typer import Argument, Option

from moot.cli.options import Asking
from moot.errors import InputError


def analyze(
    shared: Asking,
    question: Annotated[str, Argument(help="The question, or - for standard input.")],
    more: Annotated[
        list[str] | None,
        Argument(metavar="PATH...", help="Sources, as with --source.", show_default=False),
    ] = None,
    source: Annotated[
        list[str] | None,
        Option("--source", "-s", metavar="PATH", help="A file or folder to study. May repeat."),
    ] = None,
) -> int:
    """Answer a question from sources, with every figure checked."""
    sources = [*(source or ()), *(more or ())]
    if question == "-" and "-" in sources:
        raise InputError("Standard input cannot be both the question and a source.")
    return shared.ask(shared.council().analyze, question, sources=sources)
