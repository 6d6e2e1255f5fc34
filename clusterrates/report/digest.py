"""The views of a run that several parts of its report share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd
import xarray as xr

from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE
from clusterrates.loading.plugins import MODELS
from clusterrates.report import text
from clusterrates.report.results import Results
from clusterrates.report.tables import CASE

Loader = Callable[[], xr.Dataset]
_MOST_SHOWN = 7
# Okabe and Ito's colours, the first four in the paper's order, then Tol's.
_COLOURS = (
    *("#CC79A7", "#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9"),
    *("#332288", "#999933", "#882255", "#44AA99", "#661100", "#777777"),
)
_MARKERS = "oDs^vPX<>ph*"
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2), (4, 1, 1, 1, 1, 1), (2, 2.5))


@dataclass(frozen=True)
class Style:
    """How one catalog looks in every figure."""

    label: str
    color: str
    marker: str
    dashes: tuple[float, ...]

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.color, "linestyle": (0, self.dashes) if self.dashes else "-"}

    @property
    def point(self) -> dict[str, Any]:
        return {"color": self.color, "marker": self.marker, "linestyle": "none"}


def select(table: pd.DataFrame, **labels: Any) -> pd.DataFrame:
    """The rows that have these labels. A list stands for any of its members."""
    for column, wanted in labels.items():
        table = table[table[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    return table


class Digest:
    """The first catalog is the `reference` that others are compared with, and the first score cut is `cut`."""

    def __init__(self, results: Results) -> None:
        self.results, self.record, self.config, self.tables = results, results.record, results.config, results.tables
        self.catalogs = list(self.config.catalogs)
        self.reference, self.cut, self.model = self.catalogs[0], self.config.score_cuts[0], results.main_model
        self.domain = {"period": self.config.domain.period, "radius": self.config.domain.radius}
        labels = [results.label(name) for name in self.catalogs]
        self.labels = {
            name: label if labels.count(label) == 1 else f"{label} ({name})"
            for name, label in zip(self.catalogs, labels, strict=True)
        }
        self.styles = {
            name: Style(label, _COLOURS[index], _MARKERS[index], _DASHES[index % len(_DASHES)])
            for index, (name, label) in enumerate(self.labels.items())
        }

    @property
    def caveat(self) -> str:
        """What must stay with a figure or table that is taken out of the page."""
        return text.sentences(self.config.simulation and "Simulated survey.", self.config.note)

    @cached_property
    def rates(self) -> pd.DataFrame:
        """`all_rates`, always with `truth`, the published columns and `is_upper_limit`."""
        rates = self.tables["all_rates"]
        optional = ["truth", "published_median", "published_plus", "published_minus"]
        rates = rates.reindex(columns=rates.columns.union(optional, sort=False))
        if "binned_rates" in self.tables:
            bins = self.tables["binned_rates"][["method", "model", *CASE, "reliability", "quantity", "is_upper_limit"]]
            rates = rates.merge(bins.assign(sample=ALL_STARS), "left")
        # A rate in a box has the same true value whichever model estimates it.
        truths = {
            (row["sample"], row["quantity"]): row["truth"]
            for row in self.record["truth"]
            if row["model"] != HABITABLE_ZONE and row["quantity"] in self.derived
        }
        shared = pd.Series(
            [truths.get(key) for key in zip(rates["sample"], rates["quantity"], strict=True)], dtype=float
        )
        return rates.assign(
            truth=rates["truth"].fillna(shared.where(rates["model"] != HABITABLE_ZONE)),
            is_upper_limit=rates["is_upper_limit"].eq(True) if "is_upper_limit" in rates else False,
        )

    @cached_property
    def main(self) -> pd.DataFrame:
        """The first model's rates on all stars."""
        return select(self.rates, model=self.model, sample=ALL_STARS)

    @property
    def derived(self) -> list[str]:
        return ["F0", "Gamma_earth", *self.record["boxes"]]

    @cached_property
    def parameters(self) -> list[str]:
        return list(self.results.posterior(self.reference).attrs["parameters"])

    @cached_property
    def shown(self) -> list[str]:
        """The quantities that figures have room for. The first leads the report."""
        quantities = list(self.main["quantity"].unique())
        if self.model in self.record["bins"]:
            bins = select(self.tables["binned_rates"], model=self.model, catalog=self.reference, score_cut=self.cut)
            fullest = bins.sort_values("candidates", ascending=False, kind="stable")
            return list(fullest["quantity"].unique()[:5])
        return ([name for name in self.derived if name in quantities] or quantities)[:_MOST_SHOWN]

    def is_built_in(self, model: str) -> bool:
        return self.config.models[model].kind in MODELS

    def name(self, quantity: str, model: str | None = None) -> str:
        """A quantity's symbol, marked if it is an extrapolation; or a bin's limits."""
        if quantity in (bins := self.record["bins"].get(self.model if model is None else model, {})):
            return f"rate at {text.region(bins[quantity])}"
        return text.SYMBOLS.get(quantity, quantity) + text.EXTRAPOLATED * (quantity in self.record["extrapolated"])

    def names(self, quantities: list[str], model: str | None = None) -> dict[str, str]:
        return {quantity: self.name(quantity, model) for quantity in quantities}

    def extrapolation_note(self, quantities: list[str]) -> str:
        marked = set(quantities) & set(self.record["extrapolated"])
        return f"{text.EXTRAPOLATED} Extrapolated beyond the fitted domain." if marked else ""

    def cut_name(self, cut: float) -> str:
        return f"score cut {cut:g}" if cut else "no score cut"

    def loaders(self, kind: str, **labels: Any) -> dict[str, Loader]:
        """By catalog, a way to read its stored result, which costs a job far less to carry than the result."""
        return {e["catalog"]: partial(self.results.load, e["name"]) for e in self.results.outputs(kind, **labels)}

    def posteriors(self, cut: float, corrected: bool, method: str = "poisson", model: str = "") -> dict[str, Loader]:
        labels = {"method": method, "model": model or self.model, "sample": ALL_STARS}
        return self.loaders("posterior", score_cut=cut, reliability=corrected, **labels)

    def truths(self, model: str) -> dict[str, float]:
        rows = select(self.rates, model=model, sample=ALL_STARS).dropna(subset="truth")
        return dict(zip(rows["quantity"], rows["truth"], strict=True))

    @cached_property
    def vetting(self) -> dict[tuple[str, float], xr.Dataset]:
        """The posteriors of V, E and F, by catalog and score cut."""
        return {(e["catalog"], e["score_cut"]): self.results.load(e["name"]) for e in self.results.outputs("vetting")}

    def is_given(self, catalog: str, cut: float, surface: str) -> bool:
        """Whether a surface's parameters were an input, and so have no posterior."""
        return any(
            "given" in v.attrs for name, v in self.vetting[catalog, cut].items() if str(name).startswith(surface)
        )
