"""What a run would do. It does not change the folder, or wait for a run that is going."""

from pathlib import Path

from clusterrates.config.files import ConfigSource, load_config
from clusterrates.errors import InputError
from clusterrates.store.runs import Runs
from clusterrates.workflow.clusters import Cluster, choose_workers
from clusterrates.workflow.driver import check_folder, describe, plan_run
from clusterrates.workflow.graph import find_work
from clusterrates.workflow.origin import origin_of
from clusterrates.workflow.results import store_in
from clusterrates.workflow.status import by_stage

_FETCH_FIRST = "The steps can be listed once `clusterrates fetch` has read the inputs."


def dry_run(
    config: ConfigSource, out: Path, data: Path, cluster: Cluster, workers: int | None, seed: int | None, replace: bool
) -> str:
    """The workers that a run would start, and the steps that it would compute. Nothing is downloaded."""
    settings = load_config(config, seed=seed)
    store = store_in(out)
    store.check_ours()
    lines = [choose_workers(store, None, cluster, workers, True).describe(), ""]
    if settings.noise.source == "fits" and not (data / settings.noise.cache).exists():
        return "\n".join([*lines, _FETCH_FIRST])
    try:
        plan = plan_run(settings, data, quiet=True, download=False)
    except InputError as error:
        if not (settings.downloads.enabled or settings.noise.download):
            raise
        return "\n".join([*lines, str(error), _FETCH_FIRST])
    run, wanted = describe(plan, origin_of(config, out, data, seed))
    check_folder(run, Runs(store), replace)
    work = find_work(store, wanted)
    todo = [step.name for step in work.to_store]
    lines.append(f"{work.note_on_reuse()}{len(todo)} steps would be computed, {len(work.reused)} reused.")
    return "\n".join(lines + by_stage(todo, todo + [step.name for step in work.reused]))
