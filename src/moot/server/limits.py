"""How often each token may call."""

import math
import time

from moot.errors import MootError


class TooManyError(MootError):
    def __init__(self, reason: str, seconds: float) -> None:
        self.retry_after = max(1, math.ceil(seconds))
        super().__init__(f"{reason} Try again in {self.retry_after} s.")


class Limiter:
    """Each name has a minute's allowance, which refills steadily. Each server counts its own."""

    def __init__(self, per_minute: int) -> None:
        self._most = per_minute
        self._left: dict[str, tuple[float, float]] = {}

    def admit(self, name: str) -> None:
        now, rate = time.monotonic(), self._most / 60
        left, then = self._left.get(name, (self._most, now))
        left = min(self._most, left + (now - then) * rate)
        if left < 1:
            reason = f"This token is over its {self._most:,} requests a minute."
            raise TooManyError(reason, (1 - left) / rate)
        self._left[name] = left - 1, now
