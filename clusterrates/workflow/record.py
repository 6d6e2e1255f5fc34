"""The record of a run: what it holds, and all that a reader needs to trust or repeat it."""

import json
import platform
from importlib.metadata import version
from typing import Any

from clusterrates.config.settings import ALL_STARS
from clusterrates.inference.setup import rate_boxes
from clusterrates.loading.run_inputs import RunInputs
from clusterrates.steps import walk
from clusterrates.store.groups import FORMAT_VERSION
from clusterrates.survey.covariates import can_show_a_difference
from clusterrates.survey.survey import Survey
from clusterrates.tables.cuts import passes
from clusterrates.workflow.keys import NUMERICAL_LIBRARIES, code_key, step_key
from clusterrates.workflow.plan import Plan

_PACKAGES = ("clusterrates", *NUMERICAL_LIBRARIES, "pandas", "xarray", "zarr", "dask", "distributed", "matplotlib")


def make_record(plan: Plan) -> dict[str, Any]:
    """The record of a plan, as plain JSON values."""
    inputs = plan.inputs
    searched = inputs.searched
    wanted = [step for step, _ in plan.outputs]
    record = {
        "format": FORMAT_VERSION,
        "config": inputs.config.model_dump(),
        "outputs": [{"name": step.name, **labels} for step, labels in plan.outputs],
        "keys": {step.name: step_key(step) for step in walk(wanted) if step.stored},
        "input_hashes": inputs.ledger.hashes,
        "left_out": list(dict.fromkeys(inputs.ledger.left_out)),
        "star_counts": inputs.ledger.star_counts,
        "sample_sizes": _sample_sizes(plan),
        "finished_surveys": {name: _described(survey) for name, survey in inputs.finished.items()},
        "vetting_ranges": {name: vars(ranges) for name, ranges in searched.ranges.items()} if searched else {},
        "boxes": rate_boxes(inputs.config.fit_settings, inputs.config.domain.region),
        "unchecked_trends": _unchecked_trends(inputs),
        "systems": [question.model_name for question in inputs.questions if question.model.systems],
        "truth": _truth(inputs),
        "published": [] if inputs.published is None else inputs.published.to_dict("records"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "code": code_key()[:16],
    }
    return json.loads(json.dumps(record, default=_name_of))


def _sample_sizes(plan: Plan) -> dict[str, int]:
    """The number of stars in each sample: of the transit search, or else of the first catalog if it lists them."""
    inputs = plan.inputs
    if inputs.searched:
        return {name: int(stars.sum()) for name, stars in inputs.searched.stars.samples.items()}
    first = inputs.ready_survey(next(iter(inputs.config.catalogs)))
    if first is None or first.stars is None:
        return {}
    cuts = {ALL_STARS: {}, **inputs.config.subsamples}
    return {name: int(passes(first.stars, cut, name).sum()) for name, cut in cuts.items()}


def _unchecked_trends(inputs: RunInputs) -> list[str]:
    """The columns with a trend for which some star table cannot show how hosts were measured."""
    tables = [survey.stars for survey in inputs.finished.values() if survey.stars is not None]
    if inputs.searched and not inputs.searched.universe:
        tables.append(inputs.searched.stars.table)
    columns = inputs.config.trend_columns
    return [column for column in columns if not all(can_show_a_difference(stars, column) for stars in tables)]


def _described(survey: Survey) -> dict[str, Any]:
    return {"stars": None if survey.stars is None else len(survey.stars), "all_planets": survey.is_all_planets}


def _name_of(value: Any) -> str:
    """A user's class or function is recorded by its name."""
    return getattr(value, "__qualname__", type(value).__name__)


def _truth(inputs: RunInputs) -> list[dict[str, Any]]:
    """A simulation's true value of each quantity, on each sample of stars."""
    if inputs.searched is None or inputs.searched.universe is None:
        return []
    universe, stars = inputs.searched.universe, inputs.searched.stars
    boxes = rate_boxes(inputs.config.fit_settings, inputs.config.domain.region)
    return [
        {"model": universe.model_name, "sample": sample, "quantity": quantity, "truth": value}
        for sample, members in stars.samples.items()
        for quantity, value in universe.truth.values(
            boxes, inputs.config.fit_settings.zone, stars.table[members]
        ).items()
    ]
