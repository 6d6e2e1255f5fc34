"""How much too large the found planets seem in a transit fit, beyond what a normal error in ln r gives.

Both shifts are means of ln(measured / true radius), among planets that are found with a given measured radius.
"""

import numpy as np
from scipy.special import digamma

from clusterrates.arrays import Array

# u follows this Beta distribution for a typical star (Burke & Catanzarite 2017, at a noise slope of -0.3).
_A, _B = 2.15, 0.46
# The measured radius goes as u to half this power. Limb darkening causes about 0.6 of the loss of MES, and Kepler's
# stated errors leave 0.65 of that in the radius.
_FOLLOWED = 0.4
_STEEPEST = 8.0
_WEAKEST = 5.0


def impact_shift(slope: Array) -> Array:
    """The shift due to the impact parameter, where d ln η / d ln r is `slope`.

    A transit near the star's limb is shallower and briefer, and has only a share u of a central one's MES. The fit
    takes a part of that loss for a smaller planet. The rest still hides the planet, so it is central ones that are
    found: u is weighted by a power.
    """
    power = (1 - _FOLLOWED) * np.clip(slope, 0, _STEEPEST) / 2
    return _FOLLOWED / 2 * (_mean_log_share(power) - _mean_log_share(0.0))


def noise_shift(mes: Array) -> Array:
    """The shift of a signal with this measured MES, because noise is normal in the depth and not in its logarithm."""
    return 3 * (0.5 / np.maximum(mes, _WEAKEST)) ** 2


def _mean_log_share(power: Array | float) -> Array:
    return digamma(_A + power) - digamma(_A + _B + power)
