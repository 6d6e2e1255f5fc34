"""The further fits behind the budget of η⊕. Each differs from the quoted fit in one thing."""

from collections.abc import Mapping
from dataclasses import replace

from clusterrates.config.settings import HABITABLE_ZONE
from clusterrates.inference import zone_budget as budget
from clusterrates.inference.setup import FitSetup
from clusterrates.inference.stages import fit_steps
from clusterrates.loading.questions import Question, zone_model
from clusterrates.loading.surveys import SurveySteps
from clusterrates.steps import Step, path

_FOLDER = "habitable_zone/budget"


def budget_steps(surveys: SurveySteps, question: Question, quoted: Mapping[str, object]) -> dict[str, Step]:
    """The steps of the budget's tables by name, for the first catalog at the first score cut.

    `quoted` has the steps of the posteriors that a run makes anyway: the first four of `budget.Fits`.
    """
    config = surveys.inputs.config
    zone = config.habitable_zone
    assert zone
    catalog, cut = next(iter(config.catalogs)), config.score_cuts[0]

    def setup_of(own: Question) -> FitSetup:
        return surveys.setup(own, "poisson", True)

    def fit(own: Question, setup: FitSetup, *name: str) -> Step:
        survey = surveys.survey(catalog, cut, own, setup.grid)
        return fit_steps(survey, setup, f"{_FOLDER}/{path(*name)}", config.seed)

    without = {}
    for name, effects in question.effects.without_each_effect.items():
        lacking = replace(question, effects=effects)
        without[name] = fit(lacking, budget.precise(setup_of(lacking)), "without", name)
    setup = setup_of(question)
    if question.settings.poisson.errors:
        # It counts the same candidates: those in the margin too.
        without["radii"] = fit(question, budget.precise(replace(setup, errors={"radius": "exact"})), "without", "radii")
    if setup.errors.get("radius") == "transit_fits":
        unbiased = replace(setup, errors={**setup.errors, "radius": "by_source"})
        without["transit_fits"] = fit(question, budget.precise(unbiased), "without", "transit_fits")
    models = {}
    for name, entry in zone.other_models.items():
        other = replace(question, model=zone_model(entry, zone, f"habitable_zone.other_models.{name}"))
        models[name] = fit(other, replace(budget.weighted(setup_of(other)), is_checked=True), "models", name)

    posteriors = {
        **quoted,
        "resampled": fit(question, replace(budget.unscaled(setup), vary_vetting=False), "reliability"),
        "vetting_varied": fit(question, replace(budget.unscaled(setup), weighting="weight"), "vetting_fits"),
        "weighted": (weighted := fit(question, replace(budget.precise(setup), is_checked=True), "weighted")),
        "without": without,
        "models": models,
    }
    survey = surveys.survey(catalog, cut, question, setup.grid)
    return {
        "zone_budget": Step(f"{_FOLDER}/sources", budget.zone_budget, setup, posteriors),
        "zone_models": Step(f"{_FOLDER}/by_model", budget.by_model, {HABITABLE_ZONE: weighted, **models}),
        "zone_candidates": Step(f"{_FOLDER}/candidates", budget.influences, survey, budget.weighted(setup), weighted),
    }
