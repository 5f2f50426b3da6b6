"""Why a record has its status: the codes, and what each means to a reader."""

from typing import Literal

Reason = Literal[
    "block_rule",
    "no_quorum",
    "unanimous_reject",
    "reject_carried",
    "safety_alert",
    "review_rule",
    "veto_failed",
    "veto_flag",
    "veto_withheld",
    "safety_seat_failed",
    "safety_seat_rejected",
    "debate_seat_failed",
    "carried",
    "nothing_carried",
    "interrupted",
    "not_recorded",
    "model_unavailable",
    "internal_error",
]

MEANING: dict[Reason, str] = {
    "block_rule": "A block rule matched, so no model was asked.",
    "no_quorum": "Too few seats answered for a result.",
    "unanimous_reject": "Every seat rejected it.",
    "reject_carried": "Enough of the council rejected it.",
    "safety_alert": "The council is sharply split on a safety vote.",
    "review_rule": "A review rule matched.",
    "veto_failed": "A seat with a veto gave no ballot.",
    "veto_flag": "A seat with a veto raised its flag.",
    "veto_withheld": "A seat with a veto did not approve.",
    "safety_seat_failed": "A safety vote needs every ballot.",
    "safety_seat_rejected": "One rejection holds a safety vote.",
    "debate_seat_failed": "A seat failed in one of the rounds.",
    "carried": "Enough of the council agreed.",
    "nothing_carried": "No result had enough of the council behind it.",
    "interrupted": "It was interrupted before the council had finished.",
    "not_recorded": "The result could not be written to the ledger, so it does not stand.",
    "model_unavailable": "A model could not be loaded.",
    "internal_error": "Moot met an unexpected error.",
}


def explain(reasons: list[Reason]) -> str:
    return " ".join(MEANING[reason] for reason in reasons)
