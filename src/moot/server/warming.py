"""Does at start what a command puts off, so that the first request does not wait for it."""

from importlib import import_module

from moot.council.served import ServedCouncil
from moot.errors import needs_extra
from moot.models.prices import cost
from moot.records.base import Data

_MODULES = (
    "moot.jobs.engine",
    "moot.ledger.dissent",
    "moot.ledger.history",
    "moot.memory.store",
    "moot.models.openai",
)


def warm_up(council: ServedCouncil) -> None:
    with needs_extra("server", "Serving"):
        for name in _MODULES:
            import_module(name)
    for seat in council.seating.seats:
        cost(seat, 1, 1)
    _build(Data)
    council.history(limit=1)


def _build(kind: type[Data]) -> None:
    for each in kind.__subclasses__():
        each.model_rebuild(raise_errors=False)
        _build(each)
