"""The built-in models by name, and the making of any model from what a config or a caller gives."""

import inspect
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from clusterrates.axes import STAR, Region
from clusterrates.config.model import Model, StellarTrend
from clusterrates.constants import SUN
from clusterrates.errors import InputError
from clusterrates.populations import separable
from clusterrates.populations.base import RATE_UNIT, Population
from clusterrates.populations.binned import Binned
from clusterrates.populations.clustered import ClusteredSystems
from clusterrates.populations.field import SmoothMap
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.populations.systems import DERIVED, Systems
from clusterrates.populations.trends import Trend, WithTrends
from clusterrates.populations.valley import SlopedValley
from clusterrates.sampling.parameters import Prior
from clusterrates.user_code import load_callable

MODELS: dict[str, type[Population]] = {
    "power_law": separable.PowerLaw,
    "broken_power_law": separable.BrokenPowerLaw,
    "broken_in_period": separable.BrokenInPeriod,
    "broken_in_radius": separable.BrokenInRadius,
    "turnover": separable.PowerLawWithTurnover,
    "radius_valley": separable.RadiusValley,
    "sloped_valley": SlopedValley,
    "bins": Binned,
    "map": SmoothMap,
    "systems": ClusteredSystems,
    "habitable_zone": HabitableZonePowerLaw,
}
_TRIAL_VECTORS = 256


def build_model(entry: Model, domain: Region, key: str = "model") -> Population:
    """The model of an entry under [models], on this domain. `key` names the entry in an error."""
    kind = _model_class(entry.kind, key)
    options = entry.model_dump(exclude={"kind", "priors", "fixed", "stars", "domain"}, exclude_none=True)
    own_limits = entry.domain.region if entry.domain else {}
    if unknown := own_limits.keys() - domain.keys():
        raise InputError(f"{key}.domain.{min(unknown)} names no axis of the domain, which has {' and '.join(domain)}.")
    domain = {**domain, **own_limits}
    try:
        inspect.signature(kind).bind(domain, **options)
    except TypeError as error:
        raise InputError(f'{key}: {kind.__name__} cannot be made ({error}). Edges are for "bins" and "map".') from None
    try:
        model = kind(domain, **options)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    trends = [_trend(column, setting, domain) for column, setting in entry.stars.items()]
    if trends and model.systems:
        raise InputError(f"{key}.stars: systems cannot have a trend. Fit them to subsamples of the stars.")
    whole = WithTrends(model, trends) if trends else model
    _check_names(whole, entry, key)
    if kind not in MODELS.values():
        check = _check_generator if model.systems else _check_density
        check(with_priors(model, entry.priors).with_fixed(entry.fixed), key)
    return with_priors(whole, entry.priors).with_fixed(entry.fixed)


def with_priors(model: Population, priors: Mapping[str, tuple[float, float]]) -> Population:
    """The model with these limits on its flat priors. Limits that are stated are never widened."""
    parameters = [
        replace(parameter.between(*priors[parameter.name]), widest=None) if parameter.name in priors else parameter
        for parameter in model.parameters
    ]
    return model.with_parameters(parameters)


def _trend(column: str, setting: StellarTrend, domain: Region) -> Trend:
    """The reference is the Sun's value or, if that is unknown, what makes the factor 10^(slope x) or x^slope."""
    neutral = 1.0 if setting.form == "power" else 0.0
    reference = SUN.get(column.removeprefix(STAR), neutral) if setting.reference is None else setting.reference
    if setting.form == "power" and reference <= 0:
        raise InputError(f'A power of {column} needs a reference above 0, got {reference:g}. Use "exponential".')
    return Trend(STAR + column if column in domain else column, f"{column}_slope", setting.form, reference)


def _model_class(kind: object, key: str) -> type[Population]:
    if isinstance(kind, str) and ":" not in kind:
        if kind not in MODELS:
            raise InputError(f'{key}.kind: expected {", ".join(MODELS)} or "FILE.py:CLASS", got {kind!r}.')
        return MODELS[kind]
    loaded = load_callable(kind, key)
    if not (isinstance(loaded, type) and issubclass(loaded, Population)):
        raise InputError(f"{key}: expected a subclass of clusterrates.Population or Systems, got {loaded!r}.")
    return loaded


def _check_names(model: Population, entry: Model, key: str) -> None:
    names = [parameter.name for parameter in model.parameters]
    are_distinct = len(set(names)) == len(names)
    if not (names and are_distinct and all(name.isidentifier() for name in names)):
        raise InputError(f"{key}: expected parameters with distinct names such as `slope`, got {names}.")
    for section, given in (("priors", entry.priors), ("fixed", entry.fixed)):
        if unknown := given.keys() - set(names):
            raise InputError(
                f"{key}.{section}.{min(unknown)}: the model's parameters are {', '.join(names)}. Use one of them."
            )
    rates = [parameter.name for parameter in model.parameters if parameter.unit == RATE_UNIT]
    if unfit := entry.fixed.keys() & (rates if len(entry.fixed) < len(names) else names):
        raise InputError(f"{key}.fixed.{min(unfit)}: a model's rates are what is fitted. Leave that one free.")


def _check_generator(model: Population, key: str) -> None:
    """Try a user's generator of systems, so that a mistake shows now and not on a worker."""
    generator: Systems = model.systems
    prior = Prior(generator.parameters)
    if generator.needs_map:
        return
    if taken := set(DERIVED) & set(prior.names):
        raise InputError(
            f"{key}: {min(taken)} is counted from the drawn systems, and cannot be a parameter. The share of stars "
            "that have a system is the parameter system_share."
        )
    theta = generator.values(prior.start)
    try:
        once, again = (generator.planets(theta, _TRIAL_VECTORS, np.random.default_rng(0)) for _ in range(2))
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    except Exception as error:
        raise InputError(f"{key}: draw(theta, count, rng) fails with {error!r}.") from error
    if once is None or again is None or not len(once.system):
        raise InputError(f"{key}: at the parameters' starts, no planet is in the domain. Give days and Earth radii.")
    if not all(map(np.array_equal, once, again, strict=True)):
        raise InputError(f"{key}: draw gives other planets with the same seed. Take every random number from `rng`.")


def _check_density(model: Population, key: str) -> None:
    """Try a user's model as the fits will call it, so that a mistake shows now and not on a worker."""
    prior = Prior(model.parameters)
    nodes = {axis: np.geomspace(*limits, 9) for axis, limits in model.domain.items()}
    nodes |= {column: np.array([model.reference_star.get(column, 1.0)]) for column in model.stellar_columns}
    anywhere = np.random.default_rng(0).uniform(prior.low, prior.high, (_TRIAL_VECTORS, len(prior.names)))
    vectors = np.vstack([prior.start, anywhere])
    try:
        with np.errstate(all="ignore"):
            together = model.on_grid(vectors, nodes).reshape(len(vectors), -1)
            alone = model.on_grid(vectors[:1], {axis: values[:1] for axis, values in nodes.items()})
    except Exception as error:
        raise InputError(
            f"{key}: density(theta, {', '.join(model.axes)}) fails with {error!r}. Write it with numpy operations that "
            "broadcast, such as np.where in place of `if`."
        ) from error
    # The fit would quietly shun such parameters, as if their prior were zero.
    is_wrong = np.array([not (density >= 0).all() for density in together])
    is_wrong[0] |= np.isinf(together[0]).any()
    if is_wrong.any():
        values = ", ".join(
            f"{name} = {value:.4g}" for name, value in zip(prior.names, vectors[is_wrong][0], strict=True)
        )
        raise InputError(
            f"{key}: the density is negative or not a number in part of the domain at {values}. Make it 0 where the "
            "model has no planets, or narrow the priors."
        )
    if not np.isclose(alone.flat[0], together[0, 0]):
        raise InputError(
            f"{key}: the density must be the same at a point whatever other points and parameters it is called with."
        )
