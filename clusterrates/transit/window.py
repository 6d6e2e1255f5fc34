"""Window functions: the chance that enough of a planet's transits fall on data.

Each takes the number of orbits in the baseline, which need not be whole, and the share of the baseline that has data.
"""

import numpy as np

from clusterrates.arrays import Array


def binomial_window(orbits: Array, duty_cycle: Array, fewest_transits: int) -> Array:
    """The binomial chance, continued between whole numbers of orbits (Burke et al. 2015). Kepler's rates use it."""
    too_few = fewest_transits - 1
    # The formula is zero at `too_few` orbits, and meaningless below.
    orbits = np.maximum(orbits, too_few)
    gap = 1 - duty_cycle

    # The sum of C(orbits, seen) duty_cycle^seen gap^(orbits - seen), with the costly real power taken out of it.
    series = gap**too_few
    ways: Array | float = 1.0
    for seen in range(1, fewest_transits):
        ways = ways * (orbits - (seen - 1)) / seen
        series = series + ways * (duty_cycle**seen * gap ** (too_few - seen))
    chance_of_too_few = series * gap ** (orbits - too_few)
    return np.where(orbits > too_few, np.clip(1 - chance_of_too_few, 0, 1), 0)


def phased_window(orbits: Array, duty_cycle: Array, fewest_transits: int) -> Array:
    """The exact mean over the planet's phase: 2.3 orbits hold three transits 30% of the time, and otherwise two.

    `binomial_window` would give a short baseline with no gaps all three of them every time.
    """
    whole = np.floor(orbits)
    chance_of_one_more = orbits - whole
    with_fewer = binomial_window(whole, duty_cycle, fewest_transits)
    with_more = binomial_window(whole + 1, duty_cycle, fewest_transits)
    return with_fewer + chance_of_one_more * (with_more - with_fewer)
