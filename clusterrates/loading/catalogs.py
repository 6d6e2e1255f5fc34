"""What the config gives for each catalog, and the check that it is enough for every score cut."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clusterrates.config.method import Method
from clusterrates.config.settings import Catalog, Config
from clusterrates.config.table_file import TableFile
from clusterrates.errors import InputError
from clusterrates.kepler.paper import effectiveness_is_constant
from clusterrates.kepler.thresholds import threshold_set
from clusterrates.loading.events import Search, check_judged
from clusterrates.loading.ledger import Ledger
from clusterrates.tables import standard as tables
from clusterrates.vetting.given import check_given
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE, PARAMETER_COLUMNS, SURFACES
from clusterrates.vetting.trials import FEWEST_EVENTS

OBSERVED = "observed"
# The kinds of search that each surface is fitted to.
KINDS = {COMPLETENESS: {"injected"}, EFFECTIVENESS: {"inverted", "scrambled"}, OBSERVED_RATE: {OBSERVED}}


@dataclass(frozen=True)
class VettedCatalog:
    """A catalog's `verdicts` by search, or else the `thresholds` to make them with.

    `observed` names the search of the real data, and `given` holds any ready parameters of V, E and F by score cut.
    """

    name: str
    method: Method
    thresholds: dict[str, float] | None
    verdicts: dict[str, pd.DataFrame]
    observed: str
    injection_counts: pd.DataFrame | None
    given: dict[float, pd.DataFrame]
    # The shortest period (d) at which the user accepts E and F, if that is below their events'.
    extrapolate_down_to: float | None = None

    def fitted_surfaces(self, score_cut: float) -> list[str]:
        """The surfaces that were not given at this score cut."""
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
    """Read the files of `catalogs.NAME`, and raise InputError if any of its cases would lack something."""
    entry = config.catalogs[name]
    observed = next((key for key, search in searches.items() if search.kind == OBSERVED), OBSERVED)
    if entry.thresholds:
        require_metrics(searches, f"catalogs.{name}.thresholds")
    verdicts = {} if entry.thresholds else _read_verdicts(name, config, searches, observed, ledger)
    given = _read_given(name, entry.vetting_fits, config.score_cuts, ledger)
    counts = _read_counts(entry, ledger)
    thresholds = threshold_set(entry.thresholds) if entry.thresholds else None
    catalog = VettedCatalog(
        name, config.method, thresholds, verdicts, observed, counts, given, entry.extrapolate_down_to
    )
    for cut in config.score_cuts:
        for surface in catalog.fitted_surfaces(cut):
            _check_fittable(catalog, searches, surface, cut, ledger)
    if verdicts:
        _check_candidates(name, config, verdicts[observed], signals, star_ids, ledger)
    return catalog


def require_metrics(searches: dict[str, Search], key: str) -> None:
    """Raise InputError, for the setting `key`, unless the Robovetter can judge every search and one is observed."""
    lacking = [name for name, search in searches.items() if search.metrics is None]
    if not any(search.kind == OBSERVED for search in searches.values()):
        lacking.append(OBSERVED)
    if lacking:
        raise InputError(f"{key} needs Robovetter metrics. Give events.{lacking[0]}.metrics.")


def _read_verdicts(
    name: str, config: Config, searches: dict[str, Search], observed: str, ledger: Ledger
) -> dict[str, pd.DataFrame]:
    """The named disposition tables or, if there are none, the event tables' own columns."""
    files = config.catalogs[name].dispositions
    if not files:
        files = {key: _as_dispositions(events.table) for key, events in config.events.items()}
    known = sorted({observed, *searches})
    unknown = [key for key in files if key not in known]
    if unknown:
        raise InputError(f"catalogs.{name}.dispositions.{unknown[0]} names no event set. Use {', '.join(known)}.")
    if observed not in files:
        raise InputError(f"catalogs.{name} has no candidates. Give its thresholds, or dispositions.{observed}.")
    verdicts = {key: ledger.read(file, tables.DISPOSITIONS) for key, file in files.items()}
    return {key: table.assign(score=table.get("score", np.nan)) for key, table in verdicts.items()}


def _as_dispositions(events: TableFile) -> TableFile:
    """An event table's file, keeping the only one of its column names that a table of dispositions shares."""
    columns = {name: header for name, header in events.columns.items() if name == "event_id"}
    return events.model_copy(update={"columns": columns})


def _read_counts(entry: Catalog, ledger: Ledger) -> pd.DataFrame | None:
    if not entry.injection_counts:
        return None
    counts = ledger.read(entry.injection_counts, tables.INJECTION_COUNTS)
    if (counts["passed"] > counts["recovered"]).any():
        raise InputError(f"{entry.injection_counts.path} has a cell with more passed than recovered. Correct it.")
    return ledger.complete(counts, tables.INJECTION_COUNTS.required, entry.injection_counts.path)


def _read_given(
    name: str, file: TableFile | None, score_cuts: tuple[float, ...], ledger: Ledger
) -> dict[float, pd.DataFrame]:
    """A catalog's rows of a `vetting_fits` table at each score cut. With no file there are none."""
    if file is None:
        return {cut: pd.DataFrame(columns=PARAMETER_COLUMNS) for cut in score_cuts}
    fits = ledger.read(file, tables.VETTING_FITS)
    given = {}
    for cut in score_cuts:
        rows = fits[(fits["catalog"] == name) & np.isclose(fits["score_cut"], cut)]
        given[cut] = rows.reindex(columns=PARAMETER_COLUMNS).reset_index(drop=True)
        check_given(given[cut], f"{file.path}, for catalog {name!r} at score cut {cut:g},")
    return given


def _check_fittable(
    catalog: VettedCatalog, searches: dict[str, Search], surface: str, cut: float, ledger: Ledger
) -> None:
    """Raise InputError unless there are events, with verdicts, to fit this surface to."""
    if surface == COMPLETENESS and catalog.injection_counts is not None and cut == 0:
        return
    sets = [key for key, search in searches.items() if search.kind in KINDS[surface]]
    if not sets:
        raise InputError(
            f"catalogs.{catalog.name} has nothing to fit {surface} to at score cut {cut:g}. Give an event set of kind "
            f"{' or '.join(sorted(KINDS[surface]))}, or vetting_fits. (injection_counts serve a score cut of 0 only.)"
        )
    count = sum(len(searches[key].events) for key in sets)
    if count < FEWEST_EVENTS:
        raise InputError(
            f"Only {count} events of {', '.join(f'events.{key}' for key in sets)} are on the sample's stars, too few "
            f"to fit {surface} to. Check that the tables' star ids match, or widen the sample."
        )
    if catalog.thresholds:
        return
    for key in sets:
        source = f"catalogs.{catalog.name}.dispositions.{key}"
        if key not in catalog.verdicts:
            raise InputError(f"{source} is missing, and {surface} is fitted to those events. Add it.")
        verdicts = catalog.verdicts[key]
        check_judged(searches[key].events, verdicts["event_id"], source, ledger)
        if surface == OBSERVED_RATE and "not_transit_like" not in verdicts:
            raise InputError(f"{source} has no column not_transit_like (NTL), which the fit of F needs. Add it.")
        if cut > 0:
            _require_scores(verdicts[verdicts["passed"]], source)


def _check_candidates(
    name: str, config: Config, verdicts: pd.DataFrame, signals: pd.DataFrame, star_ids: pd.Series, ledger: Ledger
) -> None:
    """Require the scores that a cut needs, and count the rows that the verdicts and the signals do not share."""
    source = f"catalogs.{name}"
    passing = verdicts[verdicts["passed"]]
    has_signal = passing["event_id"].isin(signals["event_id"])
    if max(config.score_cuts) > 0 and config.method.candidate_score == "own":
        hint = ', or set method.candidate_score = "reference" to cut on the planet table\'s'
        _require_scores(passing[has_signal], source, hint)
    ledger.note(source, "planets with no disposition", signals[~signals["event_id"].isin(verdicts["event_id"])])
    # An id of the form STAR-NUMBER can show that its event is on none of the sample's stars, and so is no loss.
    star = pd.to_numeric(passing["event_id"].str.split("-").str[0], errors="coerce")
    may_be_on_sample = star.isin(star_ids) | star.isna()
    ledger.note(source, "passing events with no usable transit fit", passing[~has_signal & may_be_on_sample])


def _require_scores(verdicts: pd.DataFrame, source: str, hint: str = "") -> None:
    unscored = verdicts.loc[verdicts["score"].isna(), "event_id"]
    if len(unscored):
        raise InputError(
            f"{source} has no score for {unscored.iloc[0]}, and a score cut needs one. Add the scores{hint}."
        )
