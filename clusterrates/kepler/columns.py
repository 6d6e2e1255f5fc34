"""The archive's names for our columns, by table, and its spelling of an event's id."""

import pandas as pd
import pyarrow as pa
from pyarrow import compute

from clusterrates.arrays import Array
from clusterrates.tables import standard as tables
from clusterrates.tables.values import require

ID_ALIASES = {**tables.STAR_ID_ALIASES, "event_id": ("TCE_ID", "TCE")}

ALIASES: dict[str, dict[str, tuple[str, ...]]] = {
    tables.STARS.name: {
        **ID_ALIASES,
        "radius_plus": ("radius_err1",),
        "radius_minus": ("radius_err2",),
        "data_span": ("dataspan",),
        "duty_cycle": ("dutycycle",),
        "cdpp_slope_long": ("cdppslplong",),
        "cdpp_slope_short": ("cdppslpshrt",),
        **{name: (f"limbdark_coeff{name[-1]}",) for name in tables.LIMB_DARKENING},
        **{name: (name.replace("cdpp_", "rrmscdpp"),) for name in tables.CDPP},
    },
    tables.EVENTS.name: {**ID_ALIASES, "radius": ("Rp",), "radius_ratio": ("Rp/Rs",)},
    tables.DISPOSITIONS.name: {
        **ID_ALIASES,
        "passed": ("Disp", "Disposition"),
        "score": ("Robovetter_Score",),
        "not_transit_like": ("NTL", "Not_Transit-Like_Flag"),
    },
    tables.PLANETS.name: {
        **ID_ALIASES,
        "planet_number": ("koi_tce_plnt_num",),
        "name": ("kepoi_name",),
        "period": ("koi_period",),
        "mes": ("koi_max_mult_ev",),
        "radius_ratio": ("koi_ror",),
        "radius_ratio_plus": ("koi_ror_err1",),
        "radius_ratio_minus": ("koi_ror_err2",),
        "duration": ("koi_duration",),
        "score": ("koi_score",),
    },
    tables.FPP.name: {"name": ("kepoi_name",), "period": ("fpp_koi_period",), "fpp": ("fpp_prob",)},
    tables.INJECTION_COUNTS.name: {"recovered": ("n_tce",), "passed": ("n_pc",)},
}

# The DR25 stellar table and Berger's. Errors asked for under DR25's names are Berger 2020's, like their values.
STAR_SELECTION_ALIASES = ALIASES[tables.STARS.name] | {
    **{
        name + part: (f"iso_{name}{part}",)
        for name in ("teff", "logg", "feh", "mass")
        for part in ("", "_err1", "_err2")
    },
    "radius": ("iso_rad",),
    **dict.fromkeys(("radius_plus", "radius_err1"), ("iso_rad_err1",)),
    **dict.fromkeys(("radius_minus", "radius_err2"), ("iso_rad_err2",)),
    "spectroscopic_feh": ("feh",),
    "goodness_of_fit": ("iso_gof", "GOF"),
    "binary_flag": ("Bin",),
    "search_complete": ("timeoutsumry",),
}

# The search that found a KOI, in the cumulative table. Its planet number counts within that search only.
DELIVERY = "koi_tce_delivname"
DR25_DELIVERY = "q1_q17_dr25_tce"


def padded_event_ids(ids: Array) -> Array:
    """Ids of the form STAR-PLANET as the archive pads them, so that 757450-1 is 000757450-01. Others are unchanged."""
    words = pa.array(ids, pa.string())
    if compute.all(compute.match_substring_regex(words, r"^\d{9}-\d\d$")).as_py():
        return ids
    has_more = compute.match_substring_regex(words, r"^\d+-\d+[\s#;]").to_numpy(zero_copy_only=False)
    require(~has_more, "one id", "Remove what follows it")
    # Word processors turn the hyphen into any of several dashes.
    parts = compute.extract_regex(words, r"^0*(?P<star>\d+)\s*[-\x{2010}-\x{2015}\x{2212}]\s*0*(?P<planet>\d+)$")
    star = compute.utf8_lpad(compute.struct_field(parts, "star"), 9, "0")
    planet = compute.utf8_lpad(compute.struct_field(parts, "planet"), 2, "0")
    padded = compute.binary_join_element_wise(star, planet, "-")
    return compute.coalesce(padded, words).to_numpy(zero_copy_only=False)


def event_ids(star_ids: pd.Series, planet_numbers: pd.Series) -> list[str]:
    """The archive's id of each star's numbered event."""
    return [f"{star:09}-{number:02.0f}" for star, number in zip(star_ids, planet_numbers, strict=True)]
