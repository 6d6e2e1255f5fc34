"""The Robovetter's threshold sets: Table 4 of Bryson et al. 2020, and the thresholds that it leaves alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from clusterrates.config.files import read_toml, validated
from clusterrates.config.settings import Thresholds
from clusterrates.errors import InputError

DR25 = {
    "sweet": 50.0,
    "halo_ghost": 4.0,
    "ses_to_mes": 0.8,
    "all_tran_chases": 0.8,
    "shape": 1.04,
    "mod_val1_dv": 1.0,
    "mod_val2_dv": 2.0,
    "mod_val3_dv": 4.0,
    "mod_val1_alt": -3.0,
    "mod_val2_alt": 1.0,
    "mod_val3_alt": 1.0,
    "lpp_dv": 2.2,
    "lpp_alt": 3.2,
    "rv_oe_dv": 1.1,
    "rv_oe_alt": 1.1,
    "mod_oe_dv": 11.2,
    "mod_oe_alt": 19.8,
    "mod_val4_dv": 1.0,
    "mod_val5_dv": 0.0,
    "mod_val6_dv": 0.0,
    "mod_val4_alt": 1.0,
    "mod_val5_alt": 0.0,
    "mod_val6_alt": 0.0,
}

NAMED_THRESHOLDS = {
    "dr25": DR25,
    "high_reliability": DR25
    | {
        "ses_to_mes": 0.75,
        "all_tran_chases": 0.55,
        "mod_val1_dv": -1.0,
        "mod_val2_dv": -0.7,
        "mod_val3_dv": -1.6,
        "mod_val1_alt": -4.3,
        "mod_val2_alt": 2.5,
        "mod_val3_alt": 0.2,
        "lpp_dv": 2.7,
    },
    "high_completeness": DR25
    | {
        "ses_to_mes": 0.9,
        "all_tran_chases": 1.0,
        "mod_val1_dv": 2.4,
        "mod_val2_dv": 5.0,
        "mod_val3_dv": 7.5,
        "mod_val1_alt": -2.5,
        "mod_val2_alt": -0.5,
        "mod_val3_alt": 0.5,
        "lpp_dv": 2.8,
    },
    "fpwg": DR25
    | {
        "sweet": 80.0,
        "halo_ghost": 50.0,
        "ses_to_mes": 1.1,
        "shape": 1.14,
        "mod_val1_dv": 1.3,
        "mod_val1_alt": 0.0,
        "lpp_dv": 3.3,
        "rv_oe_dv": 1.3,
        "rv_oe_alt": 1.8,
        "mod_val5_dv": 2.1,
    },
}


def threshold_set(written: str | Mapping[str, Any], where: str = "thresholds") -> dict[str, float]:
    """All 23 thresholds, from a set's name or from a table of those that differ from the set named `base`.

    NASA's spelling, such as LPP_DV_THRESH, is accepted. `where` names the config's key in an error.
    """
    table = {"base": written} if isinstance(written, str) else written
    changes = {name.lower().removesuffix("_thresh"): value for name, value in table.items()}
    base = changes.pop("base", "dr25")
    if base not in NAMED_THRESHOLDS:
        raise InputError(f"{where}: expected one of {', '.join(NAMED_THRESHOLDS)}, got {base!r}.")
    for name, value in changes.items():
        if name not in DR25:
            raise InputError(f"{where}: unknown threshold {name!r}; expected one of {', '.join(DR25)}.")
        if isinstance(value, str):
            raise InputError(f"{where}.{name}: expected a number, got {value!r}.")
    return NAMED_THRESHOLDS[base] | {name: float(value) for name, value in changes.items()}


def load_thresholds(source: str) -> dict[str, float]:
    """A named threshold set, or the one in a TOML file."""
    if source in NAMED_THRESHOLDS:
        return threshold_set(source)
    if not Path(source).is_file():
        raise InputError(f"expected thresholds {', '.join(NAMED_THRESHOLDS)} or a TOML file, got {source!r}")
    return threshold_set(validated(TypeAdapter(Thresholds), read_toml(Path(source)), source), source)
