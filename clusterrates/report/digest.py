"""The views of a run that several parts of its report share."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import pandas as pd
import xarray as xr

from clusterrates.config.settings import ALL_STARS
from clusterrates.report import method_notes, text
from clusterrates.results.estimates import select
from clusterrates.results.results import Results

# Reads one stored result. It costs a drawing job far less to carry than the result.
Loader = Callable[[], xr.Dataset]
_MOST_RATES_SHOWN = 7
_MOST_BINS_SHOWN = 5


class Digest:
    """The first catalog is the `reference` that others are compared with, `cut` the first score cut, and `model` the
    first model. Any stored result may be missing, so any table or selection may be empty."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.record = results.record
        self.config = results.config
        self.tables = results.tables
        self.domain = results.domain
        self.catalogs = list(self.config.catalogs)
        self.reference = self.catalogs[0]
        self.cut = self.config.score_cuts[0]
        self.model = results.main_model
        # The headings of the fits to show. Where every reliability is 1, the two are one.
        self.corrections = text.ONE_FIT if results.is_all_planets else text.CORRECTIONS
        self.notes = method_notes.BY_FORMAT[results.format]

    @cached_property
    def labels(self) -> dict[str, str]:
        """What to call each catalog. Two with the same label are told apart by their names."""
        labels = {catalog: self.results.label(catalog) for catalog in self.catalogs}
        every = list(labels.values())
        return {
            catalog: label if every.count(label) == 1 else f"{label} ({catalog})" for catalog, label in labels.items()
        }

    @property
    def caveat(self) -> str:
        """What must stay with a figure or table that is taken out of the page."""
        return text.sentences(
            "Simulated survey." if self.config.simulation else "",
            "Parts of this run failed." if self.results.failures else "",
            "A quick look, with Gaussian errors." if self.config.poisson.quick_look else "",
            self.config.note,
        )

    @property
    def at_cut(self) -> str:
        """The first score cut, to follow a noun. Only a catalog that is vetted here can have one."""
        return f" with {text.score_cut(self.cut)}" if self.config.vetted_catalogs else ""

    @property
    def cut_note(self) -> str:
        """`at_cut` as a sentence of its own."""
        return f"With {text.score_cut(self.cut)}." if self.at_cut else ""

    @property
    def subsample_note(self) -> str:
        """How any subsamples of a catalog that is vetted here get their reliability."""
        return self.notes.subsamples if self.config.subsamples and self.config.vetted_catalogs else ""

    @property
    def derived(self) -> list[str]:
        """The rates that mean the same for every model that gives them."""
        return ["F0", "Gamma_earth", *self.record["boxes"]]

    @cached_property
    def rates(self) -> pd.DataFrame:
        """`Results.estimates`, where a derived rate has its true value whichever model or estimator gave it."""
        rates = select(self.results.estimates, reliability=list(self.corrections)).reset_index(drop=True)
        on_the_domain = [*self.config.models, ""]
        truths = {
            (row["sample"], row["quantity"]): row["truth"]
            for row in self.record["truth"]
            if row["model"] in on_the_domain and row["quantity"] in self.derived
        }
        shared = pd.Series(map(truths.get, zip(rates["sample"], rates["quantity"], strict=True)), dtype=float)
        return rates.assign(truth=rates["truth"].fillna(shared.where(rates["model"].isin(on_the_domain))))

    @cached_property
    def main(self) -> pd.DataFrame:
        """The first model's rows on all stars, by either method."""
        return select(self.rates, model=self.model, sample=ALL_STARS)

    @cached_property
    def shown(self) -> list[str]:
        """The first model's quantities that figures have room for. The first of them leads the report."""
        rates = select(self.rates, model=self.model)
        quantities = list(rates["quantity"].unique())
        derived = [quantity for quantity in self.derived if quantity in quantities]
        if derived:
            return derived[:_MOST_RATES_SHOWN]
        fullest_first = rates.dropna(subset="bin").sort_values("candidates", ascending=False, kind="stable")
        return list(fullest_first["quantity"].unique()[:_MOST_BINS_SHOWN]) or quantities[:_MOST_RATES_SHOWN]

    def drawn(self, rates: pd.DataFrame) -> pd.DataFrame:
        """Those of these rows that are of the `shown` quantities, in that order."""
        rates = select(rates, quantity=self.shown)
        return rates.sort_values("quantity", key=lambda quantities: quantities.map(self.shown.index), kind="stable")

    def loaders(self, kind: str, **labels: Any) -> dict[str, Loader]:
        """By catalog, a way to read its stored result of this kind."""
        entries = self.results.outputs(kind, **labels)
        return {entry["catalog"]: partial(self.results.load, entry["name"]) for entry in entries}

    def posteriors(self, cut: float, corrected: bool, method: str = "poisson", model: str = "") -> dict[str, Loader]:
        """By catalog, a way to read a model's posterior on all stars. The default is the first model."""
        labels = {"method": method, "model": model or self.model, "sample": ALL_STARS}
        return self.loaders("posterior", score_cut=cut, reliability=corrected, **labels)

    @cached_property
    def truths(self) -> dict[str, float]:
        """The true value of each of the first model's quantities that has one."""
        known = self.main.dropna(subset="truth")
        return dict(zip(known["quantity"], known["truth"], strict=True))

    @cached_property
    def vetting(self) -> dict[tuple[str, float], xr.Dataset]:
        """The posteriors of V, E and F, by catalog and score cut."""
        entries = self.results.outputs("vetting")
        return {(entry["catalog"], entry["score_cut"]): self.results.load(entry["name"]) for entry in entries}

    def is_given(self, catalog: str, cut: float, surface: str) -> bool:
        """Whether a surface's parameters were an input, and so have no posterior."""
        posterior = self.vetting[catalog, cut]
        return any("given" in draws.attrs for name, draws in posterior.items() if str(name).startswith(surface))
