"""What calls cost, and the budget that stops them."""

import math
from dataclasses import dataclass
from functools import cache

from moot.errors import InputError
from moot.settings.providers import BUILT_IN
from moot.settings.schema import Seat

_PRICE_LIST_NAMES = {"bedrock": "aws", "xai": "x-ai"}


def cost(seat: Seat, input_tokens: int | None, output_tokens: int | None) -> float | None:
    """US dollars for one call, or None if that is unknown. Unknown never means free."""
    provider, _, name = seat.model_name.partition(":")
    if seat.prices is None and (seat.function is not None or provider == "local"):
        return 0.0
    if input_tokens is None or output_tokens is None:
        return None
    if seat.prices is not None:
        return (input_tokens * seat.prices.input + output_tokens * seat.prices.output) / 1e6
    if provider not in BUILT_IN or provider == "ollama" or not _is_listed(provider, name):
        return None
    return _listed_cost(provider, name, input_tokens, output_tokens)


@cache
def _is_listed(provider: str, name: str) -> bool:
    try:
        _listed_cost(provider, name, 1, 1)
    except LookupError:
        return False
    return True


def _listed_cost(provider: str, name: str, input_tokens: int, output_tokens: int) -> float:
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
    listed_as = _PRICE_LIST_NAMES.get(provider, provider)
    return float(calc_price(usage, name, provider_id=listed_as).total_price)


@dataclass
class Budget:
    limit: float
    spent: float = 0.0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.limit) and self.limit >= 0):
            raise InputError("--max-cost must be a number of US dollars, zero or more.")

    def require_price(self, seat: Seat) -> None:
        if cost(seat, 1, 1) is None:
            raise InputError(
                f"--max-cost needs the price of {seat.model_name}, which is unknown. Give its seat "
                "prices = { input = ..., output = ... } in US dollars for a million tokens."
            )

    def allows(self, seat: Seat) -> bool:
        return self.spent < self.limit or cost(seat, 1, 1) == 0
