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
