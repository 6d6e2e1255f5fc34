"""The questions that a config asks of each catalog: a model, on a sample of stars, with its settings."""

from dataclasses import dataclass, replace
from typing import Any

from clusterrates.config.settings import ALL_STARS, HABITABLE_ZONE, Config, FitSettings
from clusterrates.inference.fitting import CORRECTIONS
from clusterrates.inference.setup import suits_abc
from clusterrates.populations.base import Population
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.populations.registry import build_model
from clusterrates.steps import path
from clusterrates.transit.completeness import EXTRAPOLATIONS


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
    sample: str = ALL_STARS
    extrapolation: str = ""
    longest_period: float | None = None

    def methods(self, score_cut: float) -> list[str]:
        """The methods by which it is fitted at a score cut."""
        by_abc = score_cut in self.settings.abc.score_cuts and suits_abc(self.model)
        return ["poisson", "abc"] if by_abc else ["poisson"]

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
    main = Question(main_name, models[main_name], settings, "{method}")
    questions = [main]
    for name in other_names:
        questions.append(Question(name, models[name], settings, path("models", name) + "/{method}"))
    for sample in config.subsamples:
        questions.append(replace(main, folder=path("subsamples", sample) + "/{method}", sample=sample))
    if config.habitable_zone:
        questions += _zone_questions(config)
    return questions


def model_named(config: Config, name: str, kind: Any = None) -> Population:
    """The model of that name in a config. `kind` replaces the one that is written there."""
    if name == HABITABLE_ZONE and config.habitable_zone:
        zone = config.habitable_zone
        return HabitableZonePowerLaw({"instellation": zone.instellation, "radius": zone.radius}, zone)
    entry = config.models[name]
    return build_model(entry.model_copy(update={"kind": kind or entry.kind}), config.domain.region, f"models.{name}")


def _zone_questions(config: Config) -> list[Question]:
    """The habitable zone under each extrapolation, by the Poisson method with exact radii."""
    zone, settings = config.habitable_zone, config.fit_settings
    assert zone
    model = model_named(config, HABITABLE_ZONE)
    own = settings.model_copy(update={"poisson": settings.poisson.without_errors()})
    return [
        Question(HABITABLE_ZONE, model, own, path(HABITABLE_ZONE, how), ALL_STARS, how, zone.longest_period)
        for how in EXTRAPOLATIONS
    ]
