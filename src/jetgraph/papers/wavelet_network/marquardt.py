"""Levenberg–Marquardt for a handful of unknowns whose steps need not simply add."""

from collections.abc import Callable

import numpy as np

MAX_STEPS = 30
START_DAMPING = 0.01


def minimise(
    linearise: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    advance: Callable[[np.ndarray, np.ndarray], np.ndarray],
    start: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The state of least squared error near `start`, and its errors.

    `linearise(state)` gives the M errors and their N×M slopes, and `advance(state, step)` takes a step of N numbers.
    """
    state, damping = start, START_DAMPING
    errors, slopes = linearise(state)
    for _ in range(MAX_STEPS):
        normal = slopes @ slopes.T
        step = -np.linalg.solve(normal + np.diag(damping * normal.diagonal() + 1e-12), slopes @ errors)
        trial = advance(state, step)
        trial_errors, trial_slopes = linearise(trial)
        if trial_errors @ trial_errors < errors @ errors:
            state, errors, slopes, damping = trial, trial_errors, trial_slopes, damping / 4
        else:
            damping = max(8 * damping, 0.1)
        if np.abs(step).max() < tolerance:
            break
    return state, errors
