"""Whether a calibration is for this council: the same members, models, lenses and prompts."""

from collections.abc import Iterable, Mapping
from typing import Any

from moot.protocols import ask_prompts, vote_prompts
from moot.records.digest import digest
from moot.records.vote import VoteResult
from moot.settings.schema import Seat

_VERSIONS = {"vote": vote_prompts.VERSION, "ask": ask_prompts.VERSION}


def fingerprint(seats: Iterable[Seat], kind: str, *, version: int | None = None) -> str:
    """`kind` is "vote" or "ask". `version` is that of its prompts, by default today's."""
    members = sorted((seat.name, seat.model_name, seat.lens or "") for seat in seats)
    return digest([members, kind, _VERSIONS[kind] if version is None else version])


def stored_fingerprint(record: VoteResult, settings: Mapping[str, Any]) -> str:
    """`settings` are those of the record's transcript."""
    version = settings.get("counting", {}).get("prompts")
    return fingerprint(stored_seats(settings), record.kind, version=version)


def stored_seats(settings: Mapping[str, Any]) -> list[Seat]:
    """The seats in a transcript's settings. They can be counted, though not asked."""
    return [Seat.model_construct(**seat) for seat in settings["seats"]]
