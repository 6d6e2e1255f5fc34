"""From a catalog's verdicts to the posteriors of V, E and F."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from clusterrates.config.method import Method
from clusterrates.vetting.fitting import fit_surfaces
from clusterrates.vetting.given import with_given
from clusterrates.vetting.ranges import Ranges
from clusterrates.vetting.smooth import fit_smooth
from clusterrates.vetting.surfaces import COMPLETENESS, EFFECTIVENESS, OBSERVED_RATE
from clusterrates.vetting.trials import (
    Trials,
    counted_injection_trials,
    effectiveness_trials,
    injection_trials,
    observed_events,
    observed_trials,
)

__all__ = ["VERDICT_COLUMNS", "case_trials", "fit_vetting", "judge", "observed_events"]

VERDICT_COLUMNS = ["event_id", "passed", "score", "not_transit_like"]
_TRIALS_OF = {COMPLETENESS: injection_trials, EFFECTIVENESS: effectiveness_trials, OBSERVED_RATE: observed_trials}


def judge(
    kinds: Mapping[str, str], events: Mapping[str, pd.DataFrame], verdicts: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """The events of every judged search in one table, with their `kind` and their verdicts.

    All three arguments are keyed by the search's name.
    """
    judged = []
    for name, table in verdicts.items():
        if name in events:
            verdict = table.reindex(columns=VERDICT_COLUMNS, fill_value=False)
            judged.append(events[name].merge(verdict, on="event_id").assign(kind=kinds[name]))
    return pd.concat(judged, ignore_index=True) if judged else pd.DataFrame()


def case_trials(
    judged: pd.DataFrame,
    injection_counts: pd.DataFrame | None,
    surfaces: Sequence[str],
    score_cut: float,
    method: Method,
    ranges: Ranges,
) -> dict[str, Trials]:
    """The trials behind each of these surfaces. Counted injections have no scores, so they serve no score cut."""
    trials = {}
    for surface in surfaces:
        if surface == COMPLETENESS and injection_counts is not None and score_cut == 0:
            trials[surface] = counted_injection_trials(injection_counts, method, ranges)
        else:
            trials[surface] = _TRIALS_OF[surface](judged, score_cut, method, ranges)
    return trials


def fit_vetting(trials: dict[str, Trials], given: pd.DataFrame, method: Method, rng: np.random.Generator) -> xr.Dataset:
    """The posteriors of V, E and F: fitted where `trials` has them, and otherwise fixed at the rows of `given`."""
    if method.surfaces == "smooth":
        return with_given(fit_smooth(trials, rng), given)
    forced_constant = {"logistic": False, "constant": True}.get(method.effectiveness_form)
    return fit_surfaces(trials, given, forced_constant, method.constraint == "cap", rng)
