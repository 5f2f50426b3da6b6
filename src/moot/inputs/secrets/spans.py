"""What the rules for secrets share."""

import re
from collections.abc import Callable
from functools import cache

Span = tuple[int, int, str]
"""Where a secret starts and ends, and its kind."""


def lazy(pattern: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """Compile on first use: compiling every rule takes far longer than masking a question."""
    return cache(lambda: re.compile(pattern, flags))
