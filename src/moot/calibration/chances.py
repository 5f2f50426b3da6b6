"""Fits the chance that an outcome is right, and the threshold, for one way of asking."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from moot.calibration.bound import fit_threshold, labels_needed
from moot.calibration.panel import Flags, Floats
from moot.counting.answers import answer_key
from moot.counting.calibrated import Standing, least_probability, probability, share, standing
from moot.counting.thrift import replay
from moot.records.calibration import Item, Mode, ProbabilityMap

PRIOR = np.array([0.0, 2.0, -2.0, 0.0])
PENALTY = 0.1
SIGNS = [(None, None), (0, None), (None, 0), (None, 0)]
"""More support never lowers the probability, and more dissent never raises it."""


@dataclass(frozen=True)
class Trial:
    """One item, counted by weights that have not seen it."""

    weights: dict[str, float]
    lead: Standing
    right: bool
    calls: int
    failed: list[str]
    settled: bool

    @property
    def has_outcome(self) -> bool:
        return self.lead.withstands(0)

    def assured(self, curve: ProbabilityMap) -> float:
        """The probability that is held against the threshold."""
        if not self.settled:
            return 0.0
        return least_probability(curve, self.weights, self.lead, self.failed)


def try_item(item: Item, weights: dict[str, float], *, thrifty: bool) -> Trial:
    if thrifty:
        votes, failed = replay(weights, item.votes)
    else:
        votes, failed = item.votes, [name for name in weights if name not in item.votes]
    lead = standing(weights, votes)
    return Trial(
        weights,
        lead,
        right=not lead.tied and lead.key == answer_key(item.truth or ""),
        calls=len(votes) + len(failed),
        failed=failed,
        settled=lead.withstands(share(weights, (name for name in weights if name not in votes))),
    )


def fit_map(trials: Sequence[Trial]) -> ProbabilityMap:
    known = [trial for trial in trials if trial.has_outcome]
    rows = np.array([(1, t.lead.support, t.lead.rival, t.lead.against) for t in known], dtype=float)
    rows = rows.reshape(-1, len(PRIOR))
    right = np.array([trial.right for trial in known], dtype=float)

    def loss(terms: Floats) -> tuple[float, Floats]:
        odds, moved = rows @ terms, terms - PRIOR
        value = np.sum(np.logaddexp(0, odds) - right * odds) + PENALTY * (moved @ moved) / 2
        return float(value), (expit(odds) - right) @ rows + PENALTY * moved

    terms = minimize(loss, PRIOR, jac=True, method="L-BFGS-B", bounds=SIGNS).x
    intercept, support, rival, against = (round(float(term), 6) for term in terms)
    return ProbabilityMap(intercept=intercept, support=support, rival=rival, against=against)


def rights(trials: Sequence[Trial]) -> Flags:
    return np.array([trial.right for trial in trials], dtype=bool)


def fit_mode(trials: Sequence[Trial], max_error: float | None) -> Mode:
    curve = fit_map(trials)
    if max_error is None or len(trials) < labels_needed(max_error):
        return Mode(probability=curve)
    assured = np.array([trial.assured(curve) for trial in trials])
    return Mode(probability=curve, threshold=fit_threshold(assured, rights(trials), max_error))


def unseen_chances(trials: Sequence[Trial]) -> Floats:
    """Each item's probability by a map that was fitted on the other items."""
    parts = 5
    curves = [
        fit_map([trial for n, trial in enumerate(trials) if n % parts != part])
        for part in range(parts)
    ]
    return np.array([probability(curves[n % parts], trial.lead) for n, trial in enumerate(trials)])
