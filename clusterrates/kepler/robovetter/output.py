"""Verdicts in the layout of NASA's output files."""

from pathlib import Path

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.kepler.robovetter.rules import MINOR_FLAGS
from clusterrates.kepler.robovetter.verdicts import MAJOR_FLAGS
from clusterrates.kepler.whole_files import write_whole

_FIELDS = (
    *("TCE", "Robovetter_Score", "Disposition", "Not_Transit-Like_Flag", "Stellar_Eclipse_Flag"),
    *("Centroid Offset_Flag", "Ephemeris_Match_Flag", "Minor_Descriptive_Flags"),
)


def flag_names(mask: int) -> str:
    """The minor flags in a mask, joined as NASA joins them."""
    names = [name for bit, name in enumerate(MINOR_FLAGS) if mask & (1 << bit)]
    # A name that starts with "_" qualifies the one before it.
    return "---".join(names).replace("---_", "_")


def write_verdicts(metrics: pd.DataFrame, verdicts: pd.DataFrame, path: str | Path) -> None:
    """Write one line an event, in the order of `metrics`. The file appears whole or not at all."""
    if not metrics.index.equals(verdicts.index):
        raise InputError("expected the verdicts of these metrics, row for row, but the two indexes differ")
    names = {mask: flag_names(mask) for mask in verdicts["minor_flags"].unique().tolist()}
    columns = [verdicts[name].tolist() for name in ("score", "passed", "minor_flags", *MAJOR_FLAGS)]
    lines = ["#" + "  ".join(f"{number}:{field}" for number, field in enumerate(_FIELDS, start=1))]
    for event, score, passed, mask, *major in zip(metrics["event_id"].tolist(), *columns, strict=True):
        disposition = "PC" if passed else "FP"
        flags = " ".join("1" if flag else "0" for flag in major)
        lines.append(f"{event} {score:.3f} {disposition} {flags} {names[mask]}")
    text = "\n".join(lines) + "\n"
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_whole(Path(path), text.encode())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
