"""What a folder holds and what a run would add to it. Neither changes the folder, or waits for a run that is going."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from clusterrates.config.settings import Config
from clusterrates.errors import InputError, StoreError
from clusterrates.kepler.noise_cache import prepare_noise
from clusterrates.loading.survey import load_survey
from clusterrates.workflow.clusters import Cluster, choose_workers
from clusterrates.workflow.driver import store_in
from clusterrates.workflow.graph import find_work
from clusterrates.workflow.outputs import Outputs, outputs_key
from clusterrates.workflow.plan import Plan
from clusterrates.workflow.results import open_results


def status(out: Path) -> str:
    store = store_in(out)
    note = store.lease.holders_note()
    going = f"A run is going in {out}. {note}".strip()
    try:
        record = open_results(out).record
    except StoreError:
        if note is not None:
            return f"{going}\nIt has stored nothing yet."
        if not store.path.exists() or store.names():
            raise
        store.check_ours()
        return f"The run in {out} stopped before it stored anything. Repeat its command."
    done = {name for name, key in record["keys"].items() if store.holds(name, key)}
    computed = done >= {entry["name"] for entry in record["outputs"]}
    written = Outputs(store).current(outputs_key(record))
    if note is not None:
        state = going
    elif computed and written:
        state = f"The run in {out} is finished."
    else:
        state = f"The run in {out} is unfinished, and is not going. Repeat its command to continue."
    lines = [state, f"{len(done)} of {len(record['keys'])} steps are done.", *_by_stage(done, record["keys"])]
    lines.append(f"Tables and report: {'up to date' if written else 'missing, edited or from an earlier run'}.")
    return "\n".join(lines)


def dry_run(config: Config, out: Path, data: Path, cluster: Cluster, workers: int | None) -> str:
    """The workers that a run would start, and the steps that it would compute. Nothing is downloaded."""
    store = store_in(out)
    store.check_ours()
    lines = [choose_workers(store, None, cluster, workers, True).describe(), ""]
    to_fetch = "The steps can be listed once `clusterrates fetch` has read the inputs."
    if config.noise.source == "fits" and not (data / config.noise.cache).exists():
        return "\n".join([*lines, to_fetch])
    offline = config.model_copy(update={"noise": config.noise.model_copy(update={"download": False})})
    try:
        survey = load_survey(config, data, partial(prepare_noise, config=offline, data=data, quiet=True))
    except InputError as error:
        if not (config.downloads.enabled or config.noise.download):
            raise
        return "\n".join([*lines, str(error), to_fetch])
    work = find_work(store, [step for step, _ in Plan(survey).add_everything().outputs])
    todo = [step.name for step in work.to_store]
    lines.append(f"{len(todo)} steps would be computed, {len(work.reused)} reused.")
    return "\n".join(lines + _by_stage(todo, todo + [step.name for step in work.reused]))


def _by_stage(some: Iterable[str], every: Iterable[str]) -> list[str]:
    part, whole = (Counter(name.removeprefix("work/").split("/")[0] for name in names) for names in (some, every))
    return [f"  {stage:<20}{part[stage]:>6} of {total}" for stage, total in whole.items()]
