"""The constants of a transit search. Everything else in this package holds for any search."""

from dataclasses import dataclass

from clusterrates.arrays import Array
from clusterrates.tables.standard import LIMB_DARKENING
from clusterrates.transit.efficiency import Efficiency
from clusterrates.transit.smearing import Smearing


@dataclass(frozen=True, kw_only=True)
class Mission:
    """How one search turns a transit into a detection.

    A transit's expected MES (multiple event statistic: the signal-to-noise ratio of all its transits together) is

        mes_correction × depth / CDPP × √(number of transits),

    where CDPP is the star's noise over the transit's duration. A star's baseline is its own `data_span`.

    Attributes:
        name: What the search is called.
        noise_durations: The increasing transit durations (h) at which the star table gives CDPP. One is enough.
        noise_columns: The star table's column of CDPP (ppm) for each of those durations.
        searched_durations: The shortest and longest duration (h) searched. A transit outside them takes the nearer.
        fewest_transits: How many transits must fall on data.
        mes_correction: The factor in the formula above.
        efficiency: The chance of recovering a transit, against its expected MES.
        smearing: How a transit off the star's centre loses MES. None if `efficiency` already allows for that.
    """

    name: str
    noise_durations: tuple[float, ...]
    noise_columns: tuple[str, ...]
    searched_durations: tuple[float, float]
    fewest_transits: int
    mes_correction: float
    efficiency: Efficiency
    smearing: Smearing | None = None

    def __post_init__(self) -> None:
        durations = list(self.noise_durations)
        if not durations or durations != sorted(set(durations)):
            raise ValueError(f"{self.name}: expected increasing noise durations, got {durations}")
        if len(self.noise_columns) != len(durations):
            raise ValueError(
                f"{self.name}: expected a noise column for each of {len(durations)} durations, "
                f"got {len(self.noise_columns)}"
            )
        if self.fewest_transits < 1:
            raise ValueError(f"{self.name}: expected fewest_transits of 1 or more, got {self.fewest_transits}")

    @property
    def mes_nodes(self) -> Array:
        """The values of MES, from 0 up, along the last axis of the sum over stars."""
        return self.efficiency.mes_grid.nodes

    @property
    def star_columns(self) -> tuple[str, ...]:
        """The numeric columns of the star table that the sum over stars reads.

        It reads `noise_columns` only for stars that no noise source covers. A noise source may read `star_id` too.
        """
        columns = ["radius", "logg", *LIMB_DARKENING, "data_span", "duty_cycle", *self.efficiency.star_columns]
        if self.smearing is not None:
            columns.append(self.smearing.star_column)
        return tuple(dict.fromkeys([*columns, *self.noise_columns]))
