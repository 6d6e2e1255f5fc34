"""Integrated autocorrelation times (Sokal 1997)."""

import numpy as np
from scipy import fft

from clusterrates.arrays import Array


def autocorrelation_time(chain: Array) -> Array:
    """Times in steps, shape (ensembles, quantities), for a chain of shape (steps, ensembles, walkers, quantities).

    Deviations are from the ensemble's mean. emcee's estimate takes each walker's own, which hides a stuck walker.
    """
    steps = len(chain)
    deviation = (chain - chain.mean(axis=(0, 2), keepdims=True)).astype(np.float32)
    length = fft.next_fast_len(2 * steps, real=True)
    spectrum = fft.rfft(deviation, length, axis=0)
    covariance = fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=2), length, axis=0)[:steps]
    with np.errstate(invalid="ignore"):
        running = 2 * np.cumsum(covariance / covariance[0], axis=0) - 1
    settled = np.arange(steps)[:, None, None] >= 5 * running
    window = np.where(settled.any(axis=0), settled.argmax(axis=0), steps - 1)
    time = np.take_along_axis(running, window[None], axis=0)[0]
    # A chain that never moved has no variance; its time is at least its length.
    return np.maximum(1, np.nan_to_num(time, nan=steps)).astype(float)
