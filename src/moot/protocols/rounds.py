"""Further rounds, in which seats read each other without knowing who wrote what."""

import random
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from moot.errors import InputError
from moot.models.prompt import fence
from moot.protocols.names import Anonymiser
from moot.settings.schema import Seat

T = TypeVar("T")

MOST_ROUNDS = 10


def require_rounds(rounds: int, fewest: int = 1, most: int = MOST_ROUNDS) -> None:
    if not fewest <= rounds <= most:
        raise InputError(f"--rounds must be from {fewest} to {most}.")


def shuffled(items: Iterable[T], reader: Seat, seed: str) -> list[T]:
    """An order for this reader alone, which is the same whenever the request is."""
    order = list(items)
    random.Random(f"{seed}/{reader.name}").shuffle(order)
    return order


def debate_parts(
    said: Mapping[str, str], reader: Seat, hide: Anonymiser, seed: str, label: str = "view"
) -> tuple[str, ...]:
    """What the other seats said, by seat name in `said`, and then the reader's own words."""
    others = shuffled((said[name] for name in sorted(said) if name != reader.name), reader, seed)
    parts = [fence(f"another member's {label}", hide(text)) for text in others]
    if reader.name in said:
        parts.append(fence(f"your earlier {label}", said[reader.name]))
    return tuple(parts)


async def hold_rounds(
    most: int, hold: Callable[[Sequence[T]], Awaitable[T]], go_on: Callable[[T], bool]
) -> list[T]:
    """`hold` gets the rounds so far. The first is always held."""
    held = [await hold([])]
    while len(held) < most and go_on(held[-1]):
        held.append(await hold(held))
    return held
