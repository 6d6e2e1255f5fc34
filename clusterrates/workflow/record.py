"""The record of a run: what it holds, and all that a reader needs to trust or repeat it."""

import json
import platform
from importlib.metadata import version
from typing import Any

from clusterrates.config.settings import ALL_STARS
from clusterrates.loading.survey import Survey
from clusterrates.populations.binned import Binned
from clusterrates.populations.rates import EARTH, is_extrapolated
from clusterrates.steps import walk
from clusterrates.workflow.keys import NUMERICAL_LIBRARIES, code_key, step_key
from clusterrates.workflow.plan import Plan

_PACKAGES = ("clusterrates", *NUMERICAL_LIBRARIES, "pandas", "xarray", "zarr", "dask", "distributed", "matplotlib")


def make_record(plan: Plan) -> dict[str, Any]:
    survey, searched = plan.survey, plan.survey.searched
    domain = plan.cases.grid("domain").window
    record = {
        "config": survey.config.model_dump(),
        "outputs": [{"name": step.name, **labels} for step, labels in plan.outputs],
        "keys": {step.name: step_key(step) for step in walk(step for step, _ in plan.outputs) if step.stored},
        "input_hashes": survey.ledger.hashes,
        "left_out": list(dict.fromkeys(survey.ledger.left_out)),
        "star_counts": survey.ledger.star_counts,
        "sample_sizes": {name: int(stars.sum()) for name, stars in searched.stars.samples.items()} if searched else {},
        "vetting_ranges": {name: vars(ranges) for name, ranges in searched.ranges.items()} if searched else {},
        "boxes": survey.boxes,
        "extrapolated": [
            name for name, box in ({"Gamma_earth": EARTH} | survey.boxes).items() if is_extrapolated(box, domain)
        ],
        "bins": {
            name: {parameter.name: region for parameter, region in zip(model.parameters, model.regions(), strict=True)}
            for name, model in survey.models.items()
            if isinstance(model, Binned)
        },
        "truth": _truth(survey),
        "published": [] if survey.published is None else survey.published.to_dict("records"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "code": code_key()[:16],
    }
    # A user's class or function is recorded by name.
    return json.loads(json.dumps(record, default=lambda value: getattr(value, "__qualname__", type(value).__name__)))


def _truth(survey: Survey) -> list[dict[str, Any]]:
    if not (survey.searched and (universe := survey.searched.universe)):
        return []
    stars = survey.searched.stars
    return [
        {"model": universe.model_name, "sample": sample, "quantity": quantity, "truth": value}
        for sample in (ALL_STARS, *survey.config.subsamples)
        for quantity, value in universe.truth.values(survey.boxes, stars.table[stars.samples[sample]]).items()
    ]
