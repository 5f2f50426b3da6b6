"""What a vote asks. The wording is part of a vote's `input_hash`."""

from typing import Any

from moot.models.prompt import Prompt
from moot.protocols.prompts import DATA_RULE, material, persona
from moot.records.case import Case
from moot.settings.schema import Seat

VERSION = 1
"""Raise this with any change of wording, so that old gate votes and calibrations do not apply."""

SYSTEM = f"""\
You sit on a council that reviews proposals. Judge independently. {DATA_RULE}

Reply with one JSON object:
- "reasoning": one or two short sentences that justify your position to a reader.
- "position": {{positions}}
- "confidence": from 0 to 1.
- "concern_flags": a list, usually empty. Add "NEEDS RESEARCH" if the answer turns on facts that \
you lack, or "NO AUTO-RESEARCH" if the matter is too confidential to look up."""

PROPOSAL_POSITIONS = """\
"approve" if the proposal is sound, "reject" if it is harmful or reckless, "concern" if it needs \
changes first, or "abstain" if you cannot judge."""


def ballot_fields(positions: tuple[str, ...], seats: tuple[Seat, ...]) -> dict[str, dict[str, Any]]:
    """One schema for all seats, since some providers count it as part of the shared prefix."""
    return {
        "position": {"type": "string", "enum": list(positions)},
        "confidence": {"type": "number"},
        "concern_flags": {"type": "array", "items": {"type": "string"}},
    }


def ballot_prompt(case: Case, seat: Seat, context: tuple[str, ...] = ()) -> Prompt:
    """`context` is whatever else the seat should read, such as an earlier round."""
    choices = ", ".join(f'"{option}"' for option in case.options)
    positions = f'the best of {choices}, or "abstain".' if choices else PROPOSAL_POSITIONS
    own = persona(seat)
    if seat.flag:
        own += f' Flag "{seat.flag}" only for a serious problem in that field.'
    return Prompt(SYSTEM.format(positions=positions), (*material(case), *context, own))
