"""The archive's names for our columns, by table."""

from clusterrates.tables import standard as tables

_IDS = {"star_id": ("kepid", "KIC"), "event_id": ("TCE_ID", "TCE")}

ALIASES: dict[str, dict[str, tuple[str, ...]]] = {
    tables.STARS.name: {
        **_IDS,
        "radius_plus": ("radius_err1",),
        "radius_minus": ("radius_err2",),
        "data_span": ("dataspan",),
        "duty_cycle": ("dutycycle",),
        "cdpp_slope_long": ("cdppslplong",),
        "cdpp_slope_short": ("cdppslpshrt",),
        **{name: (f"limbdark_coeff{name[-1]}",) for name in tables.LIMB_DARKENING},
        **{name: (name.replace("cdpp_", "rrmscdpp"),) for name in tables.CDPP},
    },
    tables.EVENTS.name: {**_IDS, "radius": ("Rp",), "radius_ratio": ("Rp/Rs",)},
    tables.DISPOSITIONS.name: {
        **_IDS,
        "passed": ("Disp", "Disposition"),
        "score": ("Robovetter_Score",),
        "not_transit_like": ("NTL", "Not_Transit-Like_Flag"),
    },
    tables.PLANETS.name: {
        **_IDS,
        "planet_number": ("koi_tce_plnt_num",),
        "name": ("kepoi_name",),
        "period": ("koi_period",),
        "mes": ("koi_max_mult_ev",),
        "radius_ratio": ("koi_ror",),
        "radius_ratio_plus": ("koi_ror_err1",),
        "radius_ratio_minus": ("koi_ror_err2",),
        "score": ("koi_score",),
    },
    tables.FPP.name: {"name": ("kepoi_name",), "period": ("fpp_koi_period",), "fpp": ("fpp_prob",)},
    tables.INJECTION_COUNTS.name: {"recovered": ("n_tce",), "passed": ("n_pc",)},
    tables.CANDIDATES.name: {"event_id": ("TCE_ID", "id", "name")},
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
    "goodness_of_fit": ("iso_gof", "GOF"),
    "binary_flag": ("Bin",),
    "search_complete": ("timeoutsumry",),
}
