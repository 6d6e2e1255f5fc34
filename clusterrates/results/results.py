"""What a run returns."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from clusterrates.config.settings import ALL_STARS
from clusterrates.kepler.paper import LABELS
from clusterrates.results.estimates import gather_estimates
from clusterrates.results.stored import Entry, StoredRun
from clusterrates.results.tables import gather_tables

if TYPE_CHECKING:
    from clusterrates.inference.fit import Fit


class Results(StoredRun):
    """A finished run: its posteriors and other stored results, and the tables gathered from them."""

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each quantity of each posterior, with all that is known of it. See `gather_estimates`."""
        return gather_estimates(self)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the run, by the name of its CSV file."""
        return gather_tables(self, self.estimates)

    @property
    def rates(self) -> pd.DataFrame:
        """rates.csv: the first model's and the estimators' quantities, on all stars."""
        return self.tables["rates"]

    def label(self, catalog: str) -> str:
        """What tables and figures call a catalog."""
        return self.config.catalogs[catalog].label or LABELS.get(catalog, catalog)

    def posterior(
        self,
        catalog: str,
        score_cut: float | None = None,
        *,
        reliability: bool = True,
        method: str | None = None,
        **labels: str,
    ) -> xr.Dataset:
        """Draws (chain, draw) of every quantity, by default at the first score cut.

        Other labels are `model`, `sample` and `extrapolation`. The defaults are the first model and all stars.
        The method defaults to "poisson", and for systems to "abc".
        """
        return self.load(self._posterior_entry(catalog, score_cut, reliability, method, labels)["name"])

    def fit(
        self,
        catalog: str | None = None,
        score_cut: float | None = None,
        *,
        reliability: bool = True,
        method: str | None = None,
        kind: Any = None,
        **labels: str,
    ) -> Fit:
        """The Fit with the labels that `posterior` takes, by default of the first catalog. Nothing is fitted again.

        A model from FILE.py is loaded, so that file is run. One that the run was given as a class is passed as `kind`.
        """
        from clusterrates.results.fits import restore_fit

        catalog = next(iter(self.config.catalogs)) if catalog is None else catalog
        return restore_fit(self, self._posterior_entry(catalog, score_cut, reliability, method, labels), kind)

    def _posterior_entry(
        self, catalog: str, score_cut: float | None, reliability: bool, method: str | None, labels: dict[str, str]
    ) -> Entry:
        model = "" if method in self.config.estimators else self.main_model
        labels = {"model": model, "sample": ALL_STARS} | labels
        cut = self.config.score_cuts[0] if score_cut is None else score_cut
        if method is None:
            is_of_systems = labels["model"] in self.record.get("systems", ())
            method = "abc" if is_of_systems else "poisson"
        return self.entry("posterior", catalog=catalog, score_cut=cut, reliability=reliability, method=method, **labels)
