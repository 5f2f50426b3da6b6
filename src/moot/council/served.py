"""A council that serves many people, each known by a token."""

import os
from collections.abc import Sequence
from typing import Literal

from moot.council.council import Council
from moot.errors import ForbiddenError
from moot.ledger.database import Database
from moot.ledger.tokens import Tokens
from moot.records.access import Actor
from moot.records.base import Record
from moot.settings.schema import Settings
from moot.settings.seating import Seating


class ServedCouncil(Council):
    """Its methods block. Whoever started the server chose its settings, so gates trust them."""

    def __init__(
        self, config: str | os.PathLike[str] | None = None, *, models: Sequence[str] = ()
    ) -> None:
        super().__init__(config, models=models)
        self._trusted_file = self._file
        self.settings: Settings = self._chamber.settings
        self.seating: Seating = self._chamber.seating
        self.database: Database = self._ledger.database
        self.tokens = Tokens(self.database)

    def asked_by(self, actor: Actor, record: Record) -> bool:
        """Whether it is their own request. A gate's is that of all who have a vote on its input."""
        same = self._ledger.gate_votes(record.input_hash) if getattr(record, "gate", False) else []
        name = self._chamber.label(actor.name).casefold()
        return any(each.actor.casefold() == name for each in (record, *same))

    def review_as(
        self,
        actor: Actor,
        record_id: str,
        decision: Literal["approve", "reject"] | None = None,
        *,
        answer: str | None = None,
        note: str = "",
    ) -> Record:
        actor.require("review")
        record = self.show(record_id)
        if self.asked_by(actor, record):
            raise ForbiddenError(f"Nobody reviews their own request, and {actor.name} asked this.")
        return self.review(record.id, decision, answer=answer, note=note, user=actor.name)

    def outcome_as(self, actor: Actor, record_id: str, truth: str) -> Record:
        actor.require("review")
        return self.outcome(record_id, truth, user=actor.name)
