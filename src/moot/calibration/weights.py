"""Fits the members' weights together, so that members who err alike share their weight."""

import numpy as np

from moot.calibration.matrix import TRUTH, Floats, VoteMatrix

SPREAD_PENALTY = 2.0
"""Holds the differences between members to what their own accuracies suggest."""
LEVEL_PENALTY = 0.3
NEGATIVE_PENALTY = 4.0
"""Believing the opposite of a member takes more evidence than ignoring it."""


def starting_weights(matrix: VoteMatrix) -> Floats:
    """Equal, but for each member's own record, which counts for little while labels are few."""
    right, answered = matrix.right.sum(axis=0), matrix.answered.sum(axis=0)
    pooled, doubt = (right.sum() + 1) / (answered.sum() + 2), 20
    odds = np.log((right + doubt * pooled) / (answered - right + doubt * (1 - pooled)))
    return np.asarray(1 / len(odds) + 0.75 * (odds - odds.mean()))


def fit_weights(matrix: VoteMatrix) -> Floats:
    """A conditional logit: each proposed answer's odds grow with the weight behind it.

    Only items on which the truth was both proposed and disputed can show whom to believe.
    """
    backers = matrix.backers()
    backers = backers[backers[:, TRUTH].any(axis=1) & backers[:, TRUTH + 1 :].any(axis=(1, 2))]
    item, answer = np.nonzero(backers.any(axis=2))
    rows, truths = backers[item, answer].astype(float), np.flatnonzero(answer == TRUTH)
    start = starting_weights(matrix)
    size = len(start)
    penalty = SPREAD_PENALTY * np.eye(size) + (LEVEL_PENALTY - SPREAD_PENALTY) / size
    weights = start.copy()
    for _ in range(50):  # Newton's method, in steps of at most 1.
        odds = np.exp(rows @ weights)
        expected = rows * (odds / np.add.reduceat(odds, truths)[item])[:, None]
        means = np.add.reduceat(expected, truths)
        negative = NEGATIVE_PENALTY * (weights < 0)
        slope = (means - rows[truths]).sum(axis=0) + penalty @ (weights - start)
        bend = rows.T @ expected - means.T @ means + penalty + np.diag(negative)
        step = np.linalg.solve(bend, slope + negative * weights)
        weights -= step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return weights
