"""`fit`: from a Survey to a Fit, in this process or on a Dask client."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from pydantic import TypeAdapter

from clusterrates.config.files import validated
from clusterrates.config.settings import FitSettings, Model
from clusterrates.errors import InputError
from clusterrates.inference.fit import Fit
from clusterrates.inference.observations import split_candidates
from clusterrates.inference.setup import fitted_model, make_setup
from clusterrates.inference.stages import fit_steps
from clusterrates.populations.base import Population
from clusterrates.populations.registry import build_model
from clusterrates.steps import evaluate, path
from clusterrates.survey.axes import Region, checked_region
from clusterrates.survey.survey import Survey

CORRECTIONS = {False: "uncorrected", True: "corrected"}


def fit(
    survey: Survey,
    model: Any = "power_law",
    *,
    domain: Mapping[str, Any] | None = None,
    reliability: bool = True,
    method: str = "poisson",
    seed: int = 1,
    client: Any = None,
    **settings: Mapping[str, Any],
) -> Fit:
    """The posterior of a population model, given a survey.

    `model` is what [models] takes: a name, a table such as `{"kind": "bins", "period_edges": [...]}`, or a subclass of
    Population. It may also be a Population that you have made, which has its own domain. `domain` gives the limits of
    two axes, such as `{"period": (50, 400), "radius": (0.75, 2.5)}`, and defaults to the survey's. `method` is
    "poisson" or "abc". The keywords `poisson`, `abc` and `rates` take those sections of a config.

    With a `distributed.Client`, the sum over stars and the resamples are spread over it, with the same numbers.
    """
    if not isinstance(survey, Survey):
        raise InputError(f"expected a clusterrates.Survey, got {type(survey).__name__}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"expected a whole number of 0 or more for seed, got {seed!r}")
    population = _population(model, survey, domain)
    setup = make_setup(population, _settings(survey, settings), survey.source.coverage, method, reliability)
    tabulation = survey.tabulate(setup.grid)
    survey.check_covers(population.domain)
    # A batch run gives its first model's fit this name too, and so the same random numbers.
    name = path(method, *survey.label, CORRECTIONS[bool(reliability)])
    tabulated, posterior = evaluate([tabulation, fit_steps(tabulation, setup, name, seed)], client)

    _, unseen = split_candidates(tabulated, setup.grid.window)
    if len(unseen):
        ids = ", ".join(map(str, unseen["event_id"]))
        warnings.warn(f"Candidates where the completeness is zero are left out: {ids}", stacklevel=2)
    return Fit(fitted_model(population, posterior), posterior, tabulated, bool(reliability), method)


def _population(model: Any, survey: Survey, domain: Mapping[str, Any] | None) -> Population:
    region = survey.domain if domain is None else _region(domain, survey)
    if isinstance(model, Population):
        if domain is not None and region != model.domain:
            raise InputError(f"The model was made for the domain {model.domain}, and the fit was given {region}.")
        return model
    entry = dict(model) if isinstance(model, Mapping) else {"kind": model}
    return build_model(validated(TypeAdapter(Model), entry, "model"), region)


def _region(domain: Mapping[str, Any], survey: Survey) -> Region:
    """The two axes' limits. As in a config, an axis that is left out keeps the survey's."""
    region = checked_region(domain, "domain")
    if region.keys() <= survey.domain.keys():
        return {**survey.domain, **region}
    if len(region) != 2:
        raise InputError(f"domain: expected two axes, such as {' and '.join(survey.domain)}, got {list(region)}.")
    return region


def _settings(survey: Survey, changes: Mapping[str, Mapping[str, Any]]) -> FitSettings:
    """The survey's settings, with any keys of these sections replaced."""
    values = survey.settings.model_dump(exclude_defaults=True)
    for section, keys in changes.items():
        if section not in ("poisson", "abc", "rates") or not isinstance(keys, Mapping):
            raise InputError(f"fit takes a mapping for each of poisson, abc and rates; got {section}={keys!r}")
        values[section] = values.get(section, {}) | dict(keys)
    return validated(TypeAdapter(FitSettings), values, "fit")
