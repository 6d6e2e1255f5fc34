"""A Fit made again from what a batch run stored."""

from typing import Any

import numpy as np
import xarray as xr

from clusterrates.completeness.tabulated import TabulatedCompleteness
from clusterrates.errors import InputError
from clusterrates.inference.fit import Fit
from clusterrates.inference.posterior import vectors_of
from clusterrates.inference.setup import fitted_model
from clusterrates.loading.questions import entry_named, model_named
from clusterrates.populations.base import Population
from clusterrates.populations.registry import MODELS
from clusterrates.results import migration
from clusterrates.results.stored import Entry, StoredRun
from clusterrates.survey.survey import Survey

_CHECKED_DRAWS = 8
_SAME = 0.01
_NOT_CHECKED = ("Gamma_earth", "eta_conservative", "eta_optimistic")


def restore_fit(run: StoredRun, entry: Entry, kind: Any = None) -> Fit:
    """The Fit of a stored posterior. `kind` is the class of a user's model, which a store cannot hold."""
    name = entry["model"]
    if not name:
        raise InputError(f"The estimator {entry['method']} has no model, and so no Fit. Use `posterior` for its draws.")
    posterior = run.load(entry["name"])
    written = entry_named(run.config, name).kind
    if kind is None and written not in MODELS and ":" not in written:
        raise InputError(f"The model {name} was given to the run as the class {written}. Pass it here too, as `kind`.")
    model = model_named(run.config, name, kind).for_method(entry["method"])
    if run.format == 1:
        model = model.with_fixed(migration.LATER_PARAMETERS.get(written, {}))
    if kind is not None or written not in MODELS:
        _check_unchanged(model, posterior, run, name)
    return Fit(fitted_model(model, posterior), posterior, _survey(run, entry), entry["reliability"], entry["method"])


def _survey(run: StoredRun, entry: Entry) -> Survey | None:
    """The fit's candidates and completeness, unless they failed. Format 1 kept only those of the main survey."""
    case = {label: entry[label] for label in ("catalog", "score_cut")}
    own = {label: entry[label] for label in ("model", "sample", "extrapolation") if label in entry}
    is_apart = entry["sample"] in run.config.subsamples or "extrapolation" in entry
    if is_apart or run.outputs("own_candidates", **case, **own):
        found = [run.outputs(kind, **case, **own) for kind in ("own_candidates", "own_completeness")]
    else:
        found = [run.outputs(kind, **case) for kind in ("candidates", "completeness")]
    if not all(found):
        return None
    candidates, grid = (run.load(entries[0]["name"]) for entries in found)
    source = TabulatedCompleteness(grid["summed_completeness"])
    return Survey.from_source(candidates, source, settings=run.config.fit_settings, label=tuple(case.values()))


def _check_unchanged(model: Population, posterior: xr.Dataset, run: StoredRun, name: str) -> None:
    """A user's code may have been edited since. It must still give the stored rates from the stored parameters."""
    is_unchanged = [parameter.name for parameter in model.parameters] == list(posterior.attrs["parameters"])
    if is_unchanged:
        first = posterior.isel(draw=slice(1), chain=slice(_CHECKED_DRAWS))
        now = model.restored(first).quantities(vectors_of(first), run.record["boxes"])
        # The habitable zone's rates are not the model's own, and format 1 has Earth's density whatever the domain.
        stored = [str(key) for key in first if key in now or key not in _NOT_CHECKED]
        is_unchanged = all(key in now and np.allclose(now[key].values, first[key], _SAME, 0) for key in stored)
    if not is_unchanged:
        raise InputError(f"The model {name} no longer gives the rates that the run stored. Restore it, or run again.")
