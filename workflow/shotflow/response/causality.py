"""Granger causality and lagged correlation for all pairs of inputs and targets at once.

statsmodels fits two regressions for each pair and lag. Here the target's own past is projected
out of all inputs together, which leaves a tiny system for each pair.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

from shotflow.shots.shot import Array

MAX_LAG = 4


def _varies(columns: Array) -> Array:
    return np.asarray(np.ptp(columns, axis=0) > 0)


def _standard(columns: Array) -> Array:
    centred = columns - columns.mean(0)
    return np.asarray(centred / np.where(_varies(columns), centred.std(0), 1))


def granger_tests(inputs: Array, target: Array, lag: int) -> Array:
    """p (test, input), for the SSR F, SSR chi-squared, likelihood-ratio and parameter F tests."""
    count, channels = len(target) - lag, inputs.shape[1]
    own = sliding_window_view(target[:-1], lag)
    basis, sizes, _ = np.linalg.svd(np.column_stack([np.ones(count), own]), full_matrices=False)
    basis = basis[:, sizes > 1e-13 * sizes[0]]
    residual = target[lag:] - basis @ (basis.T @ target[lag:])
    past = sliding_window_view(inputs[:-1].T, count, 1).reshape(channels * lag, count)
    past = (past - (past @ basis) @ basis.T).reshape(channels, lag, count)
    overlap = past @ residual
    inverse = np.linalg.pinv(past @ past.transpose(0, 2, 1), 1e-14, hermitian=True)
    explained = np.einsum("ci,cij,cj->c", overlap, inverse, overlap)
    ratio = explained / np.maximum(residual @ residual - explained, 1e-300)
    freedom = count - 2 * lag - 1
    f_test = stats.f.sf(ratio * freedom / lag, lag, freedom)
    # In least squares, the F test on the parameters is the F test on the residuals.
    chi2, likelihood = stats.chi2.sf([count * ratio, count * np.log1p(ratio)], lag)
    return np.array([f_test, chi2, likelihood, f_test])


def least_granger_p(inputs: Array, target: Array) -> Array:
    """The least p of the four tests at lags 1 to 4, for each input; NaN for a constant signal."""
    if len(target) <= 3 * MAX_LAG + 1 or not _varies(target):
        return np.full(inputs.shape[1], np.nan)
    x, y = np.asfortranarray(_standard(inputs)), _standard(target)
    least = np.min([granger_tests(x, y, lag) for lag in range(1, MAX_LAG + 1)], axis=(0, 1))
    return np.where(_varies(inputs), least, np.nan)


def greatest_correlation(inputs: Array, target: Array) -> Array:
    """The paper's greatest |r| between x[lag:] and y[:-lag], for lags 0 to 4; NaN if constant."""
    best = np.full(inputs.shape[1], np.nan)
    for lag in range(min(MAX_LAG + 1, len(target) - 1)):
        x, y = inputs[lag:], target[: len(target) - lag]
        r = np.abs(_standard(y) @ _standard(x)) / len(y)
        best = np.fmax(best, np.where(_varies(x) & _varies(y), r, np.nan))
    return best
