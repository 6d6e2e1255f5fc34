"""What the config gives for each catalog, and the check that it is enough for every score cut."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.config.method import Method
from clusterrates.config.settings import Catalog, Config
from clusterrates.errors import InputError
from clusterrates.kepler.paper import effectiveness_is_constant
from clusterrates.loading.events import Search, check_judged
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE, SURFACES, form_of
from clusterrates.vetting.trials import FEWEST_EVENTS

OBSERVED = "observed"
KINDS = {COMPLETENESS: {"injected"}, EFFECTIVENESS: {"inverted", "scrambled"}, OBSERVED_RATE: {OBSERVED}}


@dataclass(frozen=True)
class VettedCatalog:
    """`verdicts` by search, or else `thresholds` to make them with. `given` holds any ready parameters by score cut."""

    name: str
    method: Method
    thresholds: dict[str, float] | None
    verdicts: dict[str, pd.DataFrame]
    observed: str
    injection_counts: pd.DataFrame | None
    given: dict[float, pd.DataFrame]

    def fitted_surfaces(self, score_cut: float) -> list[str]:
        return [surface for surface in SURFACES if surface not in set(self.given[score_cut]["surface"])]

    def method_at(self, score_cut: float) -> Method:
        """The method at one score cut, with the form of E looked up if the config asks for the paper's list."""
        if self.method.effectiveness_form != "paper":
            return self.method
        forms = {True: "constant", False: "logistic", None: "auto"}
        form = forms[effectiveness_is_constant(self.name, score_cut)]
        return self.method.model_copy(update={"effectiveness_form": form})


def read_catalog(
    name: str, config: Config, searches: dict[str, Search], signals: pd.DataFrame, star_ids: pd.Series, ledger: Ledger
) -> VettedCatalog:
    entry = config.catalogs[name]
    observed = next((key for key, search in searches.items() if search.kind == OBSERVED), OBSERVED)
    if entry.thresholds:
        require_metrics(searches, f"catalogs.{name}.thresholds")
    verdicts = {} if entry.thresholds else _read_verdicts(name, config, searches, observed, ledger)
    fits = ledger.read(entry.vetting_fits, tables.VETTING_FITS) if entry.vetting_fits else None
    given = {cut: _given_parameters(name, entry, fits, cut) for cut in config.score_cuts}
    catalog = VettedCatalog(
        name, config.method, entry.thresholds, verdicts, observed, _read_counts(entry, ledger), given
    )
    for cut in config.score_cuts:
        for surface in catalog.fitted_surfaces(cut):
            _check_fittable(name, catalog, searches, surface, cut, ledger)
    if verdicts:
        _check_candidates(name, config, verdicts[observed], signals, star_ids, ledger)
    return catalog


def require_metrics(searches: dict[str, Search], key: str) -> None:
    lacking = [name for name, search in searches.items() if search.metrics is None]
    if lacking or OBSERVED not in {search.kind for search in searches.values()}:
        raise InputError(f"{key} needs Robovetter metrics. Give events.{(lacking or [OBSERVED])[0]}.metrics.")


def _read_verdicts(
    name: str, config: Config, searches: dict[str, Search], observed: str, ledger: Ledger
) -> dict[str, pd.DataFrame]:
    """The named disposition tables or, if there are none, the event tables' own columns."""
    files = config.catalogs[name].dispositions or {
        key: events.table.model_copy(update={"columns": _own_columns(events.table.columns)})
        for key, events in config.events.items()
    }
    for key in files.keys() - {observed, *searches}:
        raise InputError(
            f"catalogs.{name}.dispositions.{key} names no event set. Use {', '.join({observed, *searches})}."
        )
    if observed not in files:
        raise InputError(f"catalogs.{name} has no candidates. Give its thresholds, or dispositions.{observed}.")
    return {
        key: ledger.read(file, tables.DISPOSITIONS).pipe(lambda table: table.assign(score=table.get("score", np.nan)))
        for key, file in files.items()
    }


def _own_columns(columns: dict[str, str]) -> dict[str, str]:
    return {name: header for name, header in columns.items() if name == "event_id"}


def _read_counts(entry: Catalog, ledger: Ledger) -> pd.DataFrame | None:
    if not entry.injection_counts:
        return None
    counts = ledger.read(entry.injection_counts, tables.INJECTION_COUNTS)
    if (counts["passed"] > counts["recovered"]).any():
        raise InputError(f"{entry.injection_counts.path} has a cell with more passed than recovered. Correct it.")
    return ledger.complete(counts, tables.INJECTION_COUNTS.required, entry.injection_counts.path)


def _given_parameters(name: str, entry: Catalog, fits: pd.DataFrame | None, cut: float) -> pd.DataFrame:
    columns = ["surface", "parameter", "median", "plus", "minus"]
    if fits is None or not entry.vetting_fits:
        return pd.DataFrame(columns=columns)
    rows = fits[(fits["catalog"] == name) & np.isclose(fits["score_cut"], cut)].reindex(columns=columns)
    where = f"{entry.vetting_fits.path}, for catalog {name!r} at score cut {cut:g},"
    named = set(rows["surface"])
    if not named or named - set(SURFACES) or (EFFECTIVENESS in named) != (OBSERVED_RATE in named):
        raise InputError(
            f"{where} has the surfaces {sorted(named)}. Give {COMPLETENESS}, both {EFFECTIVENESS} and {OBSERVED_RATE}, "
            "or all three."
        )
    for surface, group in rows.groupby("surface"):
        values = dict(zip(group["parameter"], group["median"], strict=True))
        parameters = form_of(str(surface), "E" in values).parameters
        if values.keys() != {p.name for p in parameters}:
            raise InputError(f"{where} must give {surface} the parameters {', '.join(p.name for p in parameters)}.")
        for p in parameters:
            if not (p.low <= values[p.name] <= p.high or (p.name == "phi_deg" and np.isfinite(values[p.name]))):
                raise InputError(f"{where} has {surface} {p.name} = {values[p.name]}. Expected {p.low} to {p.high}.")
    return rows.reset_index(drop=True)


def _check_fittable(
    name: str, catalog: VettedCatalog, searches: dict[str, Search], surface: str, cut: float, ledger: Ledger
) -> None:
    if surface == COMPLETENESS and catalog.injection_counts is not None and not cut:
        return
    sets = [key for key, search in searches.items() if search.kind in KINDS[surface]]
    if not sets:
        raise InputError(
            f"catalogs.{name} has nothing to fit {surface} to at score cut {cut:g}. Give an event set of kind "
            f"{' or '.join(sorted(KINDS[surface]))}, or vetting_fits. (injection_counts serve a score cut of 0 only.)"
        )
    if (count := sum(len(searches[key].events) for key in sets)) < FEWEST_EVENTS:
        raise InputError(
            f"Only {count} events of {', '.join(f'events.{key}' for key in sets)} are on the sample's stars, too few "
            f"to fit {surface} to. Check that the tables' star ids match, or widen the sample."
        )
    for key in [] if catalog.thresholds else sets:
        source = f"catalogs.{name}.dispositions.{key}"
        if (verdicts := catalog.verdicts.get(key)) is None:
            raise InputError(f"{source} is missing, and {surface} is fitted to those events. Add it.")
        check_judged(searches[key].events, verdicts["event_id"], source, ledger)
        if surface == OBSERVED_RATE and "not_transit_like" not in verdicts:
            raise InputError(f"{source} has no column not_transit_like (NTL), which the fit of F needs. Add it.")
        if cut:
            _require_scores(verdicts[verdicts["passed"]], "score", source)


def _check_candidates(
    name: str, config: Config, verdicts: pd.DataFrame, signals: pd.DataFrame, star_ids: pd.Series, ledger: Ledger
) -> None:
    source = f"catalogs.{name}"
    passing = verdicts[verdicts["passed"]]
    if max(config.score_cuts) and config.method.candidate_score == "own":
        hint = ', or set method.candidate_score = "reference" to cut on the planet table\'s'
        _require_scores(passing[passing["event_id"].isin(signals["event_id"])], "score", source, hint)
    ledger.note(source, "planets with no disposition", signals[~signals["event_id"].isin(verdicts["event_id"])])
    star = pd.to_numeric(passing["event_id"].str.partition("-")[0], errors="coerce") if len(passing) else star_ids[:0]
    lost = ~passing["event_id"].isin(signals["event_id"]) & (star.isin(star_ids) | star.isna())
    ledger.note(source, "passing events with no usable transit fit", passing[lost])


def _require_scores(rows: pd.DataFrame, column: str, source: str, hint: str = "") -> None:
    for event in rows["event_id"][rows[column].isna()]:
        raise InputError(f"{source} has no score for {event}, and a score cut needs one. Add the scores{hint}.")
