"""A line that says what was done."""

from moot.cli.render.screen import Screen


def draw(screen: Screen, message: str) -> None:
    screen.whole(message)
