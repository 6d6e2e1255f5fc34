"""`fit`: from a Survey to a Fit, in this process or on a Dask client."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import pandas as pd
from pydantic import TypeAdapter

from clusterrates.axes import Region, checked_region
from clusterrates.config.files import validated
from clusterrates.config.model import Model
from clusterrates.config.settings import FitSettings
from clusterrates.errors import InputError
from clusterrates.inference.fit import Fit
from clusterrates.inference.observations import split_candidates
from clusterrates.inference.setup import FitSetup, fitted_model, make_setup
from clusterrates.inference.stages import fit_steps
from clusterrates.populations.base import Population
from clusterrates.populations.registry import build_model
from clusterrates.progress import progress_bar
from clusterrates.steps import evaluate, path, walk
from clusterrates.survey.joint import JointSurvey
from clusterrates.survey.shared_stars import without_shared_stars
from clusterrates.survey.survey import Survey

CORRECTIONS = {False: "uncorrected", True: "corrected"}


def fit(
    survey: Survey | Sequence[Survey] | Mapping[str, Survey],
    model: Any = "power_law",
    *,
    domain: Mapping[str, Any] | None = None,
    reliability: bool = True,
    method: str | None = None,
    seed: int = 1,
    client: Any = None,
    quick_look: bool = False,
    quiet: bool = False,
    **settings: Mapping[str, Any],
) -> Fit:
    """The posterior of a population model, given a survey. A list of surveys, or a mapping by name, is fitted jointly.

    `model` is what [models] takes: a name, a table such as `{"kind": "bins", "period_edges": [...]}`, or a subclass of
    Population. It may also be a Population that you have made, which has its own domain. `domain` gives the limits of
    two axes, such as `{"period": (50, 400), "radius": (0.75, 2.5)}`, and defaults to the survey's. `method` is
    "poisson" or, by default for systems, "abc". The keywords `poisson`, `abc` and `rates` take those sections of a
    config, and `zone` the keys of [habitable_zone] that say which rate is quoted.

    A `quick_look` gives only the posterior's peak, with Gaussian errors. A fit that takes over 2 s shows a progress
    bar, unless it is `quiet`. With a `distributed.Client`, the sum over stars and the resamples are spread over it,
    with the same numbers.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"expected a whole number of 0 or more for seed, got {seed!r}")
    whole = as_one(survey, model.domain if isinstance(model, Population) else domain)
    population = _population(model, whole, domain)
    method = method or population.usual_method
    if quick_look:
        if method != "poisson":
            raise InputError(f'quick_look is for the method "poisson", got {method!r}')
        settings["poisson"] = {**settings.get("poisson", {}), "quick_look": True}
    chosen = _settings(whole, settings, population.domain)
    whole.check_covers(population.domain)
    whole.check_covariates(population.stellar_columns)
    if population.for_method(method).systems:
        whole.check_has_systems()
    setup_of = partial(make_setup, population, chosen, whole.coverage, method, is_diluted=whole.is_diluted)
    setup, is_corrected = for_survey(whole, setup_of, bool(reliability))
    tabulation = whole.tabulate(setup.grid)
    # A batch run gives its first model's fit this name too, and so the same random numbers.
    name = path(method, *whole.label, CORRECTIONS[is_corrected])
    wanted = [tabulation, fit_steps(tabulation, setup, name, seed)]
    with progress_bar(f"Fitting {population.title}", len(list(walk(wanted))), quiet):
        tabulated, posterior = evaluate(wanted, client)

    _, unseen = split_candidates(tabulated, setup.grid.window)
    if len(unseen):
        ids = ", ".join(map(str, unseen["event_id"]))
        warnings.warn(f"Candidates where the completeness is zero are left out: {ids}", stacklevel=2)
    return Fit(fitted_model(setup.model, posterior), posterior, tabulated, bool(reliability), method)


def for_survey(survey: Survey | None, setup_of: Callable[[bool], FitSetup], reliability: bool) -> tuple[FitSetup, bool]:
    """The setup with or without the correction, and whether it is the corrected fit's.

    If every reliability is 1, one fit serves for both. `survey` is None if its candidates are not known yet.
    """
    if survey is None or not survey.is_all_planets:
        return setup_of(reliability), reliability
    return replace(setup_of(False), is_exact=survey.is_exact), True


def as_one(given: Survey | Sequence[Survey] | Mapping[str, Survey], domain: Mapping[str, Any] | None) -> Survey:
    """The survey itself, or the joint survey of several, in which a star that two of them searched counts once."""
    if isinstance(given, list | tuple):
        named = {f"survey {number}": own for number, own in enumerate(given, 1)}
    else:
        named = dict(given) if isinstance(given, Mapping) else {"": given}
    if not named or not all(isinstance(own, Survey) for own in named.values()):
        raise InputError(f"expected a clusterrates.Survey or a list of them, got {type(given).__name__}")
    if len(named) == 1:
        return next(iter(named.values()))
    parts = {f"{name} {inner}".strip(): part for name, own in named.items() for inner, part in own.parts.items()}
    _check_same_axes(parts, domain)
    joint = JointSurvey(parts)
    return JointSurvey(without_shared_stars(parts, region_of(domain, joint), _warn_of_shared_stars))


def region_of(domain: Mapping[str, Any] | None, survey: Survey) -> Region:
    """The two axes' limits. As in a config, an axis that is left out keeps the survey's."""
    region = checked_region(domain or {}, "domain")
    if len(region) == 2:
        return region
    if not region.keys() < survey.domain.keys():
        raise InputError(f"domain: expected two axes, such as {' and '.join(survey.domain)}, got {list(region)}.")
    return {**survey.domain, **region}


def _check_same_axes(parts: Mapping[str, Survey], domain: Mapping[str, Any] | None) -> None:
    wanted = list(domain if domain and len(domain) == 2 else next(iter(parts.values())).domain)
    for name, part in parts.items():
        if not all(axis in part.coverage and axis in part.candidates for axis in wanted):
            raise InputError(
                f"The joint fit is on {' and '.join(wanted)}, and {name} has {' and '.join(part.domain)}. Give every "
                "survey the same two axes."
            )


def _warn_of_shared_stars(loser: str, keeper: str, ids: pd.Index) -> None:
    examples = ", ".join(ids[:3])
    message = f"{len(ids):,} stars of {loser}, such as {examples}, are in {keeper} too, and count only there"
    warnings.warn(message, stacklevel=5)


def _population(model: Any, survey: Survey, domain: Mapping[str, Any] | None) -> Population:
    region = region_of(domain, survey)
    if isinstance(model, Population):
        if domain is not None and region != model.domain:
            raise InputError(f"The model was made for the domain {model.domain}, and the fit was given {region}.")
        return model
    entry = dict(model) if isinstance(model, Mapping) else {"kind": model}
    return build_model(validated(TypeAdapter(Model), entry, "model"), region)


def _settings(survey: Survey, changes: Mapping[str, Mapping[str, Any]], domain: Region) -> FitSettings:
    """The survey's settings, with any keys of these sections replaced."""
    values = survey.settings.model_dump(exclude={"domain"}, exclude_defaults=True)
    # A config's boxes are for its own axes.
    boxes = {name: box.region for name, box in survey.settings.rates.items() if box.region.keys() <= domain.keys()}
    values["rates"] = boxes
    for section, keys in changes.items():
        if section not in ("poisson", "abc", "rates", "zone") or not isinstance(keys, Mapping):
            raise InputError(f"fit takes a mapping for each of poisson, abc, rates and zone; got {section}={keys!r}")
        values[section] = values.get(section, {}) | dict(keys)
    if "radius_errors" not in changes.get("poisson", {}):
        # Naming the errors here turns them on. That the survey's config names them does not, if it left them off.
        as_configured = {"radius_uncertainty": survey.settings.poisson.radius_uncertainty}
        values["poisson"] = as_configured | values.get("poisson", {})
    settings = validated(TypeAdapter(FitSettings), values, "fit")
    try:
        settings.check_axes(domain)
    except ValueError as error:
        raise InputError(f"fit: {error}.") from None
    return settings.model_copy(update={"domain": survey.settings.domain})
