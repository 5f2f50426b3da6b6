"""The least probability at which the error stays within a bound."""

import math

import numpy as np
from scipy.special import bdtr

from moot.calibration.panel import Flags, Floats

RISK = 0.1
"""The chance that a threshold is accepted although its true error exceeds the bound."""
FIRST_SHARE = 0.2
LEAST_LABELS = 50


def flawless_run(max_error: float) -> int:
    """How many decisions without one error it takes to show the bound."""
    return math.ceil(math.log(RISK) / math.log1p(-max_error))


def labels_needed(max_error: float | None) -> int:
    """Enough to show the bound if the most confident fifth are all right."""
    if max_error is None:
        return LEAST_LABELS
    return max(LEAST_LABELS, round(flawless_run(max_error) / FIRST_SHARE))


def sweep(chances: Floats, right: Flags) -> tuple[Floats, Floats, Floats]:
    """Each distinct threshold from the top, with the items that it decides and their errors."""
    order = np.argsort(-chances, kind="stable")
    last = np.flatnonzero(np.diff(chances[order], append=-1.0))
    return chances[order][last], last + 1.0, np.cumsum(~right[order], dtype=float)[last]


def fit_threshold(chances: Floats, right: Flags, max_error: float) -> float | None:
    """Exact binomial tests from the most confident fifth down, stopping at the first that fails."""
    thresholds, decided, errors = sweep(chances, right)
    tested = (decided >= max(FIRST_SHARE * len(chances), flawless_run(max_error))) & (
        thresholds > 0.5
    )
    shown = bdtr(errors[tested], decided[tested].astype(int), max_error) <= RISK
    passed = int(np.cumprod(shown).sum())
    return float(thresholds[tested][passed - 1]) if passed else None
