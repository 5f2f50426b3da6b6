"""Does at start what a command puts off, so that the first request does not wait for it."""

from collections.abc import Callable
from importlib import import_module

from moot.council.served import ServedCouncil
from moot.errors import SettingsError, needs_extra
from moot.records.base import Data

_MODULES = (
    "encodings.idna",
    "moot.jobs.engine",
    "moot.ledger.dissent",
    "moot.ledger.history",
    "moot.memory.store",
)


def warm_up(council: ServedCouncil, tell: Callable[[str], None]) -> None:
    with needs_extra("server", "Serving"):
        for name in _MODULES:
            import_module(name)
    _build(Data)
    try:
        council.prepare()
    except SettingsError as error:  # The ledger can be read and reviewed all the same.
        tell(f"Deliberations will be refused: {error}")


def _build(kind: type[Data]) -> None:
    for each in kind.__subclasses__():
        each.model_rebuild(raise_errors=False)
        _build(each)
