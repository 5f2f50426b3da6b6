"""Put a question to a council of language models, count the votes in code, keep every dissent.

Only the names here are public. Each is imported when first used, so that the command starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from moot.council.council import Council
    from moot.errors import (
        InputError,
        Interrupted,
        LedgerError,
        MootError,
        NotFoundError,
        SettingsError,
        UsageError,
    )
    from moot.records.base import Attachment, Failure, Record, Review, Usage
    from moot.records.case import Case, Progress
    from moot.records.vote import Ballot, VoteResult
    from moot.settings.schema import Seat

__all__ = [
    "Attachment",
    "Ballot",
    "Case",
    "Council",
    "Failure",
    "InputError",
    "Interrupted",
    "LedgerError",
    "MootError",
    "NotFoundError",
    "Progress",
    "Record",
    "Review",
    "Seat",
    "SettingsError",
    "Usage",
    "UsageError",
    "VoteResult",
]

_HOMES = {
    "council.council": "Council",
    "errors": "InputError Interrupted LedgerError MootError NotFoundError SettingsError UsageError",
    "records.base": "Attachment Failure Record Review Usage",
    "records.case": "Case Progress",
    "records.vote": "Ballot VoteResult",
    "settings.schema": "Seat",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"moot.{module}"), name)
        raise AttributeError(f"module 'moot' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return __all__
