"""A catalog's fitted vetting: what a survey needs to know of V, E and F."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from clusterrates.arrays import Array
from clusterrates.vetting import surfaces
from clusterrates.vetting.given import with_stated_errors
from clusterrates.vetting.offsets import OFFSET, fit_offset
from clusterrates.vetting.ranges import Limits, Ranges
from clusterrates.vetting.trials import event_trials


@dataclass(frozen=True)
class Vetting:
    """The `posterior` of V, E and F, the whole sample's `observed` events behind F, and the `ranges` of the fits.

    Surfaces are taken at broadcast periods (d) and MES, and have one more leading axis: the `draws` with these
    numbers, which wrap around, or else the point estimate alone.
    """

    posterior: xr.Dataset
    observed: pd.DataFrame | None = None
    ranges: Ranges | None = None

    def completeness(self, period: ArrayLike, mes: ArrayLike, draws: Array | None = None) -> Array:
        """V: the chance that a detected planet of this expected MES passes vetting."""
        return surfaces.evaluate(self.posterior, surfaces.COMPLETENESS, period, mes, draws)

    def false_alarm_reliability(self, period: ArrayLike, mes: ArrayLike, draws: Array | None = None) -> Array:
        """R_FA: the chance that a candidate of this measured MES is not a false alarm."""
        return surfaces.false_alarm_reliability(self.posterior, period, mes, draws)

    def of_stars(self, star_ids: ArrayLike) -> Vetting:
        """The vetting of a subsample, whose F and R_FA follow its own ratio of false alarms to planets.

        V and E stay the whole sample's. So does F if no observed events tell false alarms from candidates.
        """
        events = self.observed
        if events is None or events["false_alarm"].nunique() < 2:
            return self
        whole = self.posterior.drop_vars(OFFSET, errors="ignore")
        chosen = events["star_id"].isin(np.asarray(star_ids)).to_numpy()
        if chosen.all():
            return replace(self, posterior=whole)
        trials = event_trials(events, events["false_alarm"])
        effectiveness, share = surfaces.effectiveness_and_share(whole, trials.period, trials.mes)
        offset = fit_offset(trials, chosen, effectiveness[0], share[0])
        return replace(self, posterior=whole.assign({OFFSET: offset}))

    def with_stated_errors(self, rng: np.random.Generator) -> Vetting:
        """The same vetting, where given parameters have draws from their stated errors. Point estimates stay."""
        return replace(self, posterior=with_stated_errors(self.posterior, rng))

    def check_covers(self, periods: Limits, radii: Limits) -> None:
        """Raise InputError unless the fits and their events cover these periods (d) and radii (Earth radii)."""
        if self.ranges is not None:
            self.ranges.check_covers(periods, radii)
