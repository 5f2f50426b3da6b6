"""Fits the members' weights together, so that members who err alike share their weight."""

import numpy as np

from moot.calibration.panel import TRUTH, Floats, Panel

PENALTY = 1.0


def fit_weights(panel: Panel) -> Floats:
    """A conditional logit: each proposed answer's odds grow with the weight behind it."""
    size = panel.answers.shape[1]
    backers = panel.backers()
    backers = backers[backers[:, TRUTH].any(axis=1) & backers[:, TRUTH + 1 :].any(axis=(1, 2))]
    prior = np.full(size, 1 / size)
    if not len(backers):
        return prior
    item, answer = np.nonzero(backers.any(axis=2))
    rows, starts = backers[item, answer].astype(float), np.flatnonzero(answer == TRUTH)
    weights = prior.copy()
    for _ in range(50):
        odds = np.exp(rows @ weights)
        expected = rows * (odds / np.add.reduceat(odds, starts)[item])[:, None]
        means = np.add.reduceat(expected, starts)
        slope = means.sum(axis=0) - rows[starts].sum(axis=0) + PENALTY * (weights - prior)
        step = np.linalg.solve(rows.T @ expected - means.T @ means + PENALTY * np.eye(size), slope)
        weights -= step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return weights
