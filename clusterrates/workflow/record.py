"""The record of a run: what it holds, and all that a reader needs to trust or repeat it."""

import json
import platform
from importlib.metadata import version
from typing import Any

from clusterrates.inference.setup import rate_boxes
from clusterrates.loading.run_inputs import RunInputs
from clusterrates.steps import walk
from clusterrates.store.groups import FORMAT_VERSION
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
        "sample_sizes": {name: int(stars.sum()) for name, stars in searched.stars.samples.items()} if searched else {},
        "vetting_ranges": {name: vars(ranges) for name, ranges in searched.ranges.items()} if searched else {},
        "boxes": rate_boxes(inputs.config.fit_settings),
        "truth": _truth(inputs),
        "published": [] if inputs.published is None else inputs.published.to_dict("records"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "code": code_key()[:16],
    }
    return json.loads(json.dumps(record, default=_name_of))


def _name_of(value: Any) -> str:
    """A user's class or function is recorded by its name."""
    return getattr(value, "__qualname__", type(value).__name__)


def _truth(inputs: RunInputs) -> list[dict[str, Any]]:
    """A simulation's true value of each quantity, on each sample of stars."""
    if inputs.searched is None or inputs.searched.universe is None:
        return []
    universe, stars = inputs.searched.universe, inputs.searched.stars
    boxes = rate_boxes(inputs.config.fit_settings)
    return [
        {"model": universe.model_name, "sample": sample, "quantity": quantity, "truth": value}
        for sample, members in stars.samples.items()
        for quantity, value in universe.truth.values(boxes, stars.table[members]).items()
    ]
