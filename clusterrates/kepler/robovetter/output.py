"""Verdicts in the layout of NASA's output files."""

from pathlib import Path
from uuid import uuid4

import pandas as pd

from clusterrates.errors import InputError
from clusterrates.kepler.robovetter.rules import MINOR_FLAGS
from clusterrates.kepler.robovetter.verdicts import MAJOR_FLAGS

_FIELDS = (
    *("TCE", "Robovetter_Score", "Disposition", "Not_Transit-Like_Flag", "Stellar_Eclipse_Flag"),
    *("Centroid Offset_Flag", "Ephemeris_Match_Flag", "Minor_Descriptive_Flags"),
)


def flag_names(mask: int) -> str:
    """The minor flags in a mask, joined as NASA joins them."""
    return "---".join(name for bit, name in enumerate(MINOR_FLAGS) if mask >> bit & 1).replace("---_", "_")


def write_verdicts(metrics: pd.DataFrame, verdicts: pd.DataFrame, path: str | Path) -> None:
    """Write one line an event, in the order of `metrics`. The file appears whole or not at all."""
    if not metrics.index.equals(verdicts.index):
        raise InputError("expected the verdicts of these metrics, row for row, but the two indexes differ")
    names = {mask: flag_names(mask) for mask in verdicts["minor_flags"].unique().tolist()}
    columns = [verdicts[name].tolist() for name in ("score", "passed", "minor_flags", *MAJOR_FLAGS)]
    lines = ["#" + "  ".join(f"{number}:{field}" for number, field in enumerate(_FIELDS, start=1))]
    for event, score, passed, mask, *major in zip(metrics["event_id"].tolist(), *columns, strict=True):
        flags = " ".join("01"[flag] for flag in major)
        lines.append(f"{event} {score:.3f} {'PC' if passed else 'FP'} {flags} {names[mask]}")
    _write_whole(Path(path), "\n".join(lines) + "\n")


def _write_whole(path: Path, text: str) -> None:
    partial = path.parent / f".{uuid4().hex}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_text(text, encoding="utf-8")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
