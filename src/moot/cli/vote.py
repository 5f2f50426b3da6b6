"""`moot vote`."""

from typing import Annotated

from typer import Argument, Option

from moot.cli import remote
from moot.cli.options import Asking, CalibrationFile, Callback, NoMemory, Persona, Thrifty


def vote(
    shared: Asking,
    question: Annotated[str, Argument(help="The proposal or question, or - for standard input.")],
    options: Annotated[
        str | None, Option(metavar="A,B,C", help="Choose among these, instead of approving.")
    ] = None,
    safety: Annotated[
        bool, Option("--safety", help="Hold for review on an alert, a rejection or a lost seat.")
    ] = False,
    gate: Annotated[
        bool,
        Option("--gate", help="For CI and agents: ignore ./moot.toml, and never recast a ballot."),
    ] = False,
    rounds: Annotated[
        int, Option(metavar="N", help="Let a split council debate, for this many rounds in all.")
    ] = 1,
    calibration: CalibrationFile = None,
    thrifty: Thrifty = False,
    no_memory: NoMemory = False,
    callback: Callback = None,
    persona: Persona = None,
) -> int:
    """Put a proposal or a choice to a vote."""
    local_only = {"--model": shared.models, "--calibration": calibration, "--user": shared.user}
    council = remote.connect(shared.config, local_only) or shared.council(gate=gate)
    return shared.ask(
        council.vote,
        question,
        options=options,
        safety=safety,
        gate=gate,
        rounds=rounds,
        calibration=calibration,
        thrifty=thrifty,
        memory=not no_memory,
        callback=callback,
        persona=persona,
    )
