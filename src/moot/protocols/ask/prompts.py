"""What an open question asks of seats and chair. The wording is part of the `input_hash`."""

from collections.abc import Mapping, Sequence

from moot.models.prompt import Prompt, fence
from moot.protocols.prompts import DATA_RULE, introduction, material
from moot.records.case import Case
from moot.settings.schema import Seat

VERSION = 1

_ANSWER = f"""\
You sit on a council that answers questions. {DATA_RULE}

Reply with one line of JSON:
- "reasoning": a short justification for a reader.
- "answer": {{length}}
- "confidence": from 0 to 1."""

_SHORT = "only the answer itself, such as a number, a name or a few words. No sentence."
_FULL = "your answer. A fact needs only a few words; advice, a few sentences."

_RANK = f"""\
You sit on a council that compares answers to a question. {DATA_RULE}

Reply with one line of JSON:
- "reasoning": one short sentence on why your first choice is best.
- "ranking": every answer's letter once, best first. Judge correctness before style or length."""

_CHAIR = f"""\
You chair a council, which has already chosen its answer. You may not change it. {DATA_RULE}

Reply with one line of JSON:
- "reasoning": one short sentence on how the other answers differ from the winning one.
- "response": a short paragraph for the person who asked. Give the winning answer, then say what \
the minority held instead. Add no facts and no counts."""


def answer_prompt(case: Case, seat: Seat, *, short: bool) -> Prompt:
    system = _ANSWER.format(length=_SHORT if short else _FULL)
    return Prompt(system, (*material(case), f"{introduction(seat)} Answer the question."))


def ranking_prompt(case: Case, seat: Seat, answers: Mapping[str, str]) -> Prompt:
    listed = (fence(f"answer {label}", text) for label, text in answers.items())
    ask = f"{introduction(seat)} Rank the answers {', '.join(answers)}."
    return Prompt(_RANK, (*material(case), *listed, ask))


def chair_prompt(case: Case, winner: str, minority: Sequence[str]) -> Prompt:
    others = (fence("minority answer", text) for text in minority)
    ask = "You are the chair, so write the response from the winning answer."
    return Prompt(_CHAIR, (*material(case), *others, fence("winning answer", winner), ask))
