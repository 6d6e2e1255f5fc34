"""Bias and coverage over many simulated surveys."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from clusterrates.config.files import ConfigSource, load_config
from clusterrates.config.settings import HABITABLE_ZONE
from clusterrates.errors import InputError
from clusterrates.loading.run_inputs import read_inputs
from clusterrates.results.results import Results
from clusterrates.workflow.calibration_steps import calibration_plan
from clusterrates.workflow.driver import Folder, carry_out
from clusterrates.workflow.origin import origin_of

if TYPE_CHECKING:
    from distributed import Client


def calibrate(
    config: ConfigSource = None,
    *,
    out: Folder,
    surveys: int = 400,
    pool: int | None = None,
    score_cuts: Sequence[float] = (0.0,),
    abc: bool = False,
    corrected_only: bool = False,
    client: Client | None = None,
    cluster: str = "local",
    workers: int | None = None,
    seed: int | None = None,
    replace: bool = False,
    quiet: bool = False,
) -> Results:
    """Simulate the config's survey with seeds 1 to `surveys`, and fit the true model to each.

    The surveys share their stars, and so one sum over them. Each has its own conditions, and its own fits of V, E and
    F. With a `pool`, they take those in turn from so many other surveys, which is quicker.
    """
    values = load_config(config, seed=seed).model_dump()
    values |= {"score_cuts": score_cuts, "abc": values["abc"] | {"score_cuts": score_cuts if abc else ()}}
    settings = load_config(values)
    if not settings.simulation or not all(catalog.thresholds for catalog in settings.catalogs.values()):
        raise InputError("calibrate needs a config with a simulation, and thresholds for every catalog.")
    if settings.simulation.model not in (None, HABITABLE_ZONE, next(iter(settings.models))):
        raise InputError("calibrate fits the first model, so that must be the true one. Put it first under [models].")
    if abc and (settings.simulation.model == HABITABLE_ZONE or settings.poisson.errors):
        raise InputError("ABC has neither habitable-zone fits nor radius errors. Calibrate those without it.")
    if surveys < 2 or (pool is not None and pool < 1):
        raise InputError(f"expected at least 2 surveys and a pool of at least 1, got {surveys} and {pool}")
    plan = calibration_plan(read_inputs(settings, ".", quiet=quiet), surveys, pool, corrected_only)
    origin = origin_of(
        config, out, seed=seed, pool=pool, score_cuts=settings.score_cuts, abc=abc, corrected_only=corrected_only
    )
    return carry_out(plan, out, client, cluster, workers, quiet=quiet, origin=origin, replace=replace)
