"""Where a run's config and inputs came from, and so whether it continues a folder's run or would replace it."""

import json
import os
from os import PathLike
from pathlib import Path
from typing import Any

from clusterrates.config.files import ConfigSource, config_file, load_config
from clusterrates.errors import InputError, StoreError
from clusterrates.store.runs import Run, Runs
from clusterrates.workflow.keys import SINGLE_USE


def origin_of(
    config: ConfigSource,
    out: str | PathLike[str],
    data: str | PathLike[str] = ".",
    seed: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What a run was given. `options` are any other arguments that change its results, as JSON values."""
    file = config_file(config)
    origin = {"file": _place(file, out) if file else None, "data": _place(data, out), "seed": seed, "options": options}
    return dict(json.loads(json.dumps(origin)))


def input_files(run: Run) -> list[Path]:
    """The run's config file and the files that it read."""
    if not run.origin:
        return []
    data = Path(run.origin["data"]["path"])
    config = [Path(run.origin["file"]["path"])] if run.origin["file"] else []
    return config + [data / name for name in run.record["input_hashes"]]


def check_continues(runs: Runs, new: Run) -> None:
    """Refuse a run that would delete the results of another analysis."""
    earlier = runs.finished()
    if earlier is None:
        wanted = new.keys
        at_risk = [key for name, key in runs.steps().items() if key != wanted.get(name)]
        if all(key and key.startswith(SINGLE_USE) for key in at_risk):
            return
        earlier = runs.started()
    difference = _difference(earlier, new) if earlier else "whose record is missing or damaged"
    if difference:
        raise StoreError(
            f"{runs.store.path.parent} holds results {difference}, which this run would delete. "
            "Choose another --out, or give --replace (replace=True in Python) to replace them."
        )


def _difference(old: Run, new: Run) -> str | None:
    """Why the new run is another analysis, in words that follow "results". None if it continues the old one."""
    if bool(_surveys(old)) != bool(_surveys(new)):
        return "of `calibrate`" if _surveys(old) else "of `run`"
    if _surveys(old) > _surveys(new):
        return f"of {_surveys(old)} surveys"
    if old.origin.get("options", {}) != new.origin.get("options", {}):
        return "made with other options"

    is_same_file = _is_same_place(old.origin.get("file"), new.origin.get("file"))
    old_seed = old.record["config"]["seed"]
    seed_was_edited = is_same_file and old.origin["seed"] is None and new.origin["seed"] is None
    if not (is_same_file or _has_same_settings(old, new)):
        return f"of another config ({old.origin['file']['path']})" if old.origin.get("file") else "of other settings"
    if old_seed != new.record["config"]["seed"] and not seed_was_edited:
        return f"made with seed {old_seed}"

    has_same_inputs = old.record["input_hashes"].items() <= new.record["input_hashes"].items()
    if not (has_same_inputs or _is_same_place(old.origin.get("data"), new.origin.get("data"))):
        return f"of other data ({old.origin['data']['path']})" if old.origin else "of other data"
    return None


def _surveys(run: Run) -> int:
    """How many simulated surveys a calibration was asked for; 0 for any other run."""
    return len({entry["seed"] for entry in run.record["outputs"] + run.failures if entry["kind"] == "calibration"})


def _has_same_settings(old: Run, new: Run) -> bool:
    """Apart from the seed. An earlier release's settings are read as this one's, with defaults for the new keys."""
    try:
        old_config, new_config = (load_config(run.record["config"], seed=0) for run in (old, new))
    except InputError:
        return False
    # As text, since the order of catalogs and of models matters.
    return old_config.model_dump_json() == new_config.model_dump_json()


def _place(path: str | PathLike[str], out: str | PathLike[str]) -> dict[str, str]:
    """A path by itself, which stays when the output folder moves, and from that folder, which stays when both move."""
    resolved = Path(path).resolve()
    return {"path": str(resolved), "from_out": os.path.relpath(resolved, Path(out).resolve())}


def _is_same_place(old: dict[str, str] | None, new: dict[str, str] | None) -> bool:
    if old is None or new is None:
        return False
    return old["path"] == new["path"] or old["from_out"] == new["from_out"]
