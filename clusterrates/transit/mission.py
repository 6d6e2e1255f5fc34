"""The constants of a transit search. Everything else in this package holds for any search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clusterrates.arrays import Array
from clusterrates.errors import InputError
from clusterrates.tables.standard import LIMB_DARKENING
from clusterrates.transit.efficiency import Efficiency
from clusterrates.transit.smearing import Smearing
from clusterrates.transit.window import phased_window


@dataclass(frozen=True, kw_only=True)
class Mission:
    """How one search turns a transit into a detection.

    A transit's expected MES (multiple event statistic: the signal-to-noise ratio of all its transits together) is

        mes_correction × depth / CDPP × √(number of transits),

    where CDPP is the star's noise over the transit's duration.

    Attributes:
        name: What the search is called.
        noise_durations: The increasing transit durations (h) at which the star table gives CDPP. One is enough.
        noise_columns: The star table's column of CDPP (ppm) for each of those durations.
        fewest_transits: How many transits must fall on data.
        efficiency: The chance of recovering a transit, against its expected MES.
        baseline: The days from the first observation to the last, for stars with no `data_span` of their own.
        duty_cycle: The share of the baseline that has data, for stars with no `duty_cycle` of their own.
        mes_correction: The factor in the formula above.
        longest_period: The longest period (d) at which `efficiency` holds.
        searched_durations: The shortest and longest duration (h) searched. A transit outside them takes the nearer.
        limb_darkening: Whether the depth is a central transit's, from the star table's four coefficients. Otherwise
            it is (planet's radius / star's)², which is the mean over the star's disc.
        smearing: How a transit off the star's centre loses MES. None if `efficiency` already allows for that.
        window: One of the functions in `transit.window`.
        later_efficiency: For periods (d) and expected MES, how often a planet is found after a stronger signal, over
            how often if it is its star's strongest. None if that is not known.
    """

    name: str
    noise_durations: tuple[float, ...]
    noise_columns: tuple[str, ...]
    fewest_transits: int
    efficiency: Efficiency
    baseline: float | None = None
    duty_cycle: float | None = 1.0
    mes_correction: float = 1.0
    longest_period: float = np.inf
    searched_durations: tuple[float, float] = (0.0, np.inf)
    limb_darkening: bool = False
    smearing: Smearing | None = None
    window: Callable[[Array, Array, int], Array] = phased_window
    later_efficiency: Callable[[Array, Array], Array] | None = None

    def __post_init__(self) -> None:
        durations = list(self.noise_durations)
        if not durations or durations != sorted(set(durations)):
            raise InputError(f"{self.name}: expected noise at different, increasing durations, got {durations}")
        if len(self.noise_columns) != len(durations):
            raise InputError(
                f"{self.name}: expected a noise column for each of {len(durations)} durations, "
                f"got {len(self.noise_columns)}"
            )
        if self.fewest_transits < 1:
            raise InputError(f"{self.name}: expected fewest_transits of 1 or more, got {self.fewest_transits}")

    @property
    def mes_nodes(self) -> Array:
        """The values of MES, from 0 up, along the last axis of the sum over stars."""
        return self.efficiency.mes_grid.nodes

    @property
    def star_columns(self) -> tuple[str, ...]:
        """The numeric columns of the star table that the sum over stars reads.

        It reads `noise_columns` only for stars that no noise source covers. A noise source may read `star_id` too.
        """
        columns = ["radius", "logg", "data_span", "duty_cycle", *self.efficiency.star_columns]
        if self.limb_darkening:
            columns += LIMB_DARKENING
        if self.smearing is not None:
            columns.append(self.smearing.star_column)
        return tuple(dict.fromkeys([*columns, *self.noise_columns]))
