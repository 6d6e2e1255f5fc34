"""One planet listed under two ids, told from two planets that agree by chance."""

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.errors import InputError

# Two rows are one planet if chance would put fewer pairs than this so close together anywhere in the table. The
# limit is lower for rows that differ, since any table has a closest pair.
_IDENTICAL_BY_CHANCE = 1e-2
_CLOSE_BY_CHANCE = 1e-4
_MOST_DECIMALS = 12


def refuse_twins(planets: pd.DataFrame, axes: tuple[str, str], source: str, *, fitted_twice: bool = True) -> None:
    """Refuse a table in which two rows agree in both `axes`, the orbit and the size, too well for chance.

    Rows with identical values are compared throughout the table. With `fitted_twice`, and a column star_id, rows of
    one star are also compared when their values differ a little, as two fits of one planet do.
    """
    planets = planets[(planets[list(axes)] > 0).all(axis=1)]
    _compare(planets, np.zeros(len(planets), int), axes, source, 0)
    if "star_id" in planets:
        planets = planets[planets["star_id"].notna() & (planets["star_id"] != "")]
        _compare(planets, pd.factorize(planets["star_id"])[0], axes, source, _CLOSE_BY_CHANCE if fitted_twice else 0)


def _compare(planets: pd.DataFrame, group: Array, axes: tuple[str, str], source: str, close_by_chance: float) -> None:
    """Compare each planet with the next in orbit of its group."""
    orbit, size = planets[list(axes)].to_numpy(float).T
    order = np.lexsort((size, orbit, group))
    in_one_group = np.diff(group[order]) == 0
    first, second = order[:-1][in_one_group], order[1:][in_one_group]
    if not len(first):
        return
    members = np.bincount(group)
    pairs = (members * (members - 1) / 2).sum()
    same_orbit = orbit[first] == orbit[second]
    same_size = size[first] == size[second]

    # Rounding that a change of unit has hidden still shows, as rows that share an orbit and not a size.
    close_in_orbit = np.maximum(pairs * _chance_of_agreeing(orbit, first, second), (same_orbit & ~same_size).sum() - 1)
    by_chance = close_in_orbit * _chance_of_agreeing(size, first, second)
    twins = by_chance < np.where(same_orbit & same_size, _IDENTICAL_BY_CHANCE, close_by_chance)
    if twins.any():
        one, other = sorted((first[twins][0], second[twins][0]))
        ids = planets["event_id"].to_numpy()
        raise InputError(
            f"{source} lists one planet twice, as {ids[one]} and {ids[other]}: {axes[0]} {orbit[one]:.8g} and "
            f"{orbit[other]:.8g}, {axes[1]} {size[one]:.5g} and {size[other]:.5g}. Keep one of the two rows."
        )


def _chance_of_agreeing(values: Array, first: Array, second: Array) -> Array:
    """An upper estimate of the chance that two random rows differ in `values` as little as each pair does."""
    last_digit = np.full(len(first), 10.0**-_MOST_DECIMALS)
    for decimals in range(_MOST_DECIMALS, -1, -1):
        # The tolerance lets single precision show its rounding.
        is_rounded = np.isclose(values[first].round(decimals), values[first], rtol=1e-7, atol=0)
        last_digit[is_rounded] = 10.0**-decimals
    window = np.maximum(2 * np.abs(values[first] - values[second]), last_digit) / values[first]
    log_spread = np.clip(np.log(values).std(), 1e-12, 1)
    _, which, repeats = np.unique(values, return_inverse=True, return_counts=True)
    share_with_same_value = (repeats[which[first]] - 2) / len(values)
    return np.clip(window / log_spread, share_with_same_value, 1)
