"""Integrated autocorrelation times (Sokal 1997)."""

import numpy as np
from scipy import fft

from clusterrates.arrays import Array

_WINDOW_IN_TIMES = 5  # the sum over lags stops at this many autocorrelation times, beyond which it only adds noise


def autocorrelation_time(chain: Array) -> Array:
    """Times in steps, shape (ensembles, quantities), for a chain of shape (steps, ensembles, walkers, quantities).

    Deviations are from the ensemble's mean. emcee's estimate takes each walker's own, which hides a stuck walker.
    """
    steps = len(chain)
    deviation = (chain - chain.mean(axis=(0, 2), keepdims=True)).astype(np.float32)
    padded_length = fft.next_fast_len(2 * steps, real=True)
    spectrum = fft.rfft(deviation, padded_length, axis=0)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=2)
    covariance = fft.irfft(power, padded_length, axis=0)[:steps]
    with np.errstate(invalid="ignore"):
        correlation = covariance / covariance[0]
    time_up_to_lag = 2 * np.cumsum(correlation, axis=0) - 1

    lag = np.arange(steps)[:, None, None]
    long_enough = lag >= _WINDOW_IN_TIMES * time_up_to_lag
    window = np.where(long_enough.any(axis=0), long_enough.argmax(axis=0), steps - 1)
    time = np.take_along_axis(time_up_to_lag, window[None], axis=0)[0]
    # A chain that never moved has no variance; its time is at least its length.
    return np.maximum(1, np.nan_to_num(time, nan=steps)).astype(float)


def time_in_short_chains(draws: Array) -> Array:
    """Times in steps, shape (quantities,), for many like chains (chains, steps, quantities) of different posteriors.

    A short chain's own mean follows it, and would hide its correlation. Differences between its draws need no mean.
    Their mean square at long lags is twice the variance (the variogram; Gelman et al. 2013, section 11.5).
    """
    steps = draws.shape[1]
    # Ranks, since quantiles are what is reported, and some quantities have long tails.
    draws = draws.reshape(-1, draws.shape[2]).argsort(axis=0).argsort(axis=0).reshape(draws.shape)
    lags = np.unique(np.r_[1 : min(steps // 2, 12), np.geomspace(1, steps - 1, 30).round().astype(int)])
    variogram = np.array([((draws[:, lag:] - draws[:, :-lag]).astype(float) ** 2).mean(axis=(0, 1)) for lag in lags])
    is_long = lags >= steps // 3
    with np.errstate(invalid="ignore"):
        correlation = 1 - variogram / np.average(variogram[is_long], axis=0, weights=steps - lags[is_long])
    # The sum stops where the correlation has died away, and noise takes over.
    is_counted = np.logical_and.accumulate(correlation > 0.02, axis=0) & ~is_long[:, None]
    time = 1 + 2 * np.diff(lags, prepend=0) @ np.where(is_counted, correlation, 0)
    # A chain that never moved has no variance; its time is at least its length.
    return np.where(np.isnan(correlation[0]), steps, time)
