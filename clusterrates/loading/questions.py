"""The questions that a config asks of each catalog: a model, on a sample of stars, with its settings."""

from dataclasses import dataclass, replace
from typing import Any

from clusterrates.config.effects import Effects
from clusterrates.config.model import Model, StellarTrend
from clusterrates.config.settings import ABC, ALL_STARS, HABITABLE_ZONE, Config, FitSettings
from clusterrates.config.zone import HabitableZone
from clusterrates.inference.fitting import CORRECTIONS
from clusterrates.inference.setup import suits_abc
from clusterrates.populations.base import Population
from clusterrates.populations.registry import build_model
from clusterrates.steps import path


@dataclass(frozen=True)
class Question:
    """`extrapolation` says what completeness is beyond `longest_period` (d), for a fit that reaches there.

    `folder` is where the store keeps its fits, with "{method}" standing for the method's name. It is part of the
    store's released layout.
    """

    model_name: str
    model: Population
    settings: FitSettings
    folder: str
    effects: Effects
    sample: str = ALL_STARS
    extrapolation: str = ""
    longest_period: float | None = None

    def methods(self, score_cut: float) -> list[str]:
        """The methods by which it is fitted at a score cut."""
        by_abc = score_cut in self.settings.abc.score_cuts and suits_abc(self.model)
        return ["poisson", "abc"] if by_abc or self.model.usual_method == "abc" else ["poisson"]

    def fit_name(self, method: str, catalog: str, score_cut: float, reliability: bool) -> str:
        """The name of one of its fits, which is that fit's group in the store."""
        return f"{self.folder.format(method=method)}/{path(catalog, score_cut, CORRECTIONS[reliability])}"

    @property
    def labels(self) -> dict[str, str]:
        """What tells its rows from those of other questions."""
        labels = {"model": self.model_name, "sample": self.sample}
        return labels | {"extrapolation": self.extrapolation} if self.extrapolation else labels


def make_questions(config: Config) -> list[Question]:
    """The main question (the first model, on all stars), then other models, subsamples and the habitable zone."""
    settings = config.fit_settings
    models = {name: model_named(config, name) for name in config.models}
    main_name, *other_names = models
    main = Question(main_name, models[main_name], settings, "{method}", config.effects)
    questions = [main]
    for name in other_names:
        questions.append(Question(name, models[name], settings, path("models", name) + "/{method}", config.effects))
    for sample in config.subsamples:
        questions.append(replace(main, folder=path("subsamples", sample) + "/{method}", sample=sample))
    if config.habitable_zone:
        questions += _zone_questions(config)
    return questions


def entry_named(config: Config, name: str) -> Model:
    """What a config says of the model of that name."""
    return config.habitable_zone.model if name == HABITABLE_ZONE and config.habitable_zone else config.models[name]


def model_named(config: Config, name: str, kind: Any = None) -> Population:
    """The model of that name in a config. `kind` replaces the one that is written there."""
    entry = entry_named(config, name)
    entry = entry.model_copy(update={"kind": kind or entry.kind})
    if name == HABITABLE_ZONE and config.habitable_zone:
        return zone_model(entry, config.habitable_zone, "habitable_zone.model")
    return build_model(entry, config.domain.region, f"models.{name}")


def zone_model(entry: Model, zone: HabitableZone, key: str) -> Population:
    """A model of the habitable zone. One with no trend in temperature gets a level one, to know its stars' range."""
    model = build_model(entry, zone.region, key)
    if "teff" in model.stellar_columns:
        return model
    level = {"stars": entry.stars | {"teff": StellarTrend(form="power")}, "fixed": entry.fixed | {"teff_slope": 0.0}}
    return build_model(entry.model_copy(update=level), zone.region, key)


def _zone_questions(config: Config) -> list[Question]:
    """The habitable zone under each extrapolation. If radii have errors, then instellations have their stars'."""
    zone, settings = config.habitable_zone, config.fit_settings
    assert zone
    model = model_named(config, HABITABLE_ZONE)
    poisson = settings.poisson.without_errors()
    if settings.poisson.radius_uncertainty:
        poisson = poisson.model_validate(dict(poisson) | {"radius_uncertainty": True, "instellation_errors": "stellar"})
    for name, entry in zone.other_models.items():
        # Built now, so that a mistake shows before any work is done.
        zone_model(entry, zone, f"habitable_zone.other_models.{name}")
    # The config's boxes are on other axes.
    own = settings.model_copy(update={"poisson": poisson, "rates": {}, "abc": ABC()})
    return [
        Question(
            HABITABLE_ZONE, model, own, path(HABITABLE_ZONE, how), config.effects, ALL_STARS, how, zone.longest_period
        )
        for how in zone.extrapolations
    ]
