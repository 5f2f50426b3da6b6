"""A list of tokens, one to a line."""

from collections.abc import Sequence

from moot.cli.render.screen import Screen
from moot.records.access import Token


def draw(screen: Screen, tokens: Sequence[Token]) -> None:
    if not tokens:
        screen.line("No tokens yet. `moot token create NAME --role ask` makes one.")
    rows = [
        (
            token.name,
            token.role,
            f"{token.created_at:%Y-%m-%d %H:%M}",
            f"{token.revoked_at:%Y-%m-%d %H:%M}" if token.revoked_at else "",
        )
        for token in tokens
    ]
    screen.table(["name", "role", "created (UTC)", "revoked"], rows, wrapped=[0])
