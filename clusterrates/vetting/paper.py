"""The ranges and cells of the vetting fits of Bryson et al. 2020. Their parameters' priors are in `forms`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cells:
    """A grid of cells, `width` days by 1 in MES. A form's x and y run from 0 to 1 over `periods` (d) and `mes`."""

    periods: tuple[float, float]
    mes: tuple[float, float]
    width: float


COMPLETENESS_CELLS = Cells(periods=(0.0, 500.0), mes=(0.0, 30.0), width=10.0)
FALSE_ALARM_CELLS = Cells(periods=(50.0, 600.0), mes=(7.0, 30.0), width=20.0)
EVENT_RADII = (0.5, 15.0)  # Earth radii, by the search pipeline's own fit
