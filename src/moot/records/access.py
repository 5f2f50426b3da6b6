"""Who may use a server, and for what."""

from datetime import datetime
from typing import Literal, get_args

from moot.errors import ForbiddenError
from moot.records.base import Data

Role = Literal["ask", "review", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that the ones before it may."""


class Actor(Data):
    """A token's holder. Records carry the name, so a new token of that name is the same person."""

    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise ForbiddenError(
                f"This needs a token with the role {role}, and {self.name} has {self.role}."
            )


class Token(Actor):
    """All that is kept of a token, but for its hash."""

    created_at: datetime
    revoked_at: datetime | None = None
