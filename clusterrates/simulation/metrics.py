"""The Robovetter metrics of simulated events."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.constants import EARTH_IN_SOLAR_RADII
from clusterrates.kepler.robovetter.metrics import DETRENDINGS
from clusterrates.simulation.traits import draw_traits
from clusterrates.transit.geometry import semi_major_axis

Columns = dict[str, Array | float]

# Modshift's limits: on a signal over the red noise, and on the difference between two signals.
_SIGNIFICANT, _DISTINCT = 5.4, 3.2


def measure(hosts: pd.DataFrame, found: pd.DataFrame, rng: np.random.Generator) -> Columns:
    """The numeric METRICS of the signals that the search found, each beside its row of `hosts`."""
    signals = {name: found[name].to_numpy() for name in found.columns}
    signals.setdefault("giveaway", np.full(len(found), ""))
    signals["false_alarm"] = (found["kind"] == "false_alarm").to_numpy()
    traits = draw_traits(signals["period"], signals["mes"], signals["false_alarm"], rng)
    columns = _transit_fit(hosts, signals, rng) | _single_transits(signals, traits, rng) | _pixels(signals, rng)
    columns |= _light_curve_shape(signals, traits, rng)
    for detrending in DETRENDINGS:
        folded = _modshift(signals, traits, traits[f"primary_{detrending}"], rng) | _depth_changes(signals, rng)
        columns |= {name.format(detrending): values for name, values in folded.items()}
    return columns


def _transit_fit(hosts: pd.DataFrame, signals: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    period, duration, depth, mes = (signals[name] for name in ("period", "duration", "depth", "mes"))
    star_radius = hosts["radius"].to_numpy()
    ratio = signals["radius"] * EARTH_IN_SOLAR_RADII / star_radius
    # The fit stops short of a grazing solution unless the eclipse is plainly V-shaped.
    impact = np.minimum(signals["impact"], 1 - ratio).clip(0)
    impact = np.where(signals["giveaway"] == "grazing", 1.04 - ratio + rng.exponential(0.3, len(mes)), impact).clip(0)
    timing_error = duration / 24 / mes
    return {
        **{name: signals[name] for name in ("period", "epoch", "duration", "depth", "mes")},
        "period_err": timing_error * period / 5000,
        "epoch_err": timing_error / 2,
        "duration_err": 2 * duration / mes,
        "depth_err": depth / mes,
        "depth_alt": depth * rng.lognormal(0, 1 / mes),
        "impact": impact,
        "impact_err": 5 / mes,
        "shape_metric": impact + ratio,
        "sma": semi_major_axis(hosts, period),
        "rstar": star_radius,
    }


def _single_transits(signals: Mapping[str, Array], traits: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    transits, odds, chases = signals["transits"], traits["bad_transit_odds"], traits["chases_odds"]
    good = rng.binomial(transits, 1 / (1 + odds))
    reason = rng.integers(6, size=len(good))
    return {
        "ntrans": transits,
        "nrealt": transits,
        "ngoodt": good,
        **{f"iflag{number}": (good < transits) & (reason == number) for number in range(6)},
        "new_mes": signals["mes"] * np.sqrt(good / transits),
        "ses_to_mes": traits["loudest_transit"] / np.sqrt(transits),
        "all_tran_chases": chases / (1 + chases),
    }


def _light_curve_shape(signals: Mapping[str, Array], traits: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    # A false alarm of short period is a variable star, which looks like a sinusoid.
    variable = signals["false_alarm"] / (1 + (signals["period"] / 30) ** 2)
    lpp = traits["lpp"] * (1 + 2 * variable)
    return {
        "lpp_dv": lpp,
        "lpp_alt": lpp * rng.lognormal(-0.1, 0.2, len(lpp)),
        "sweet_snr": rng.lognormal(1 + 2.5 * variable, 0.7),
        "sweet_amp": signals["depth"] * rng.lognormal(3 * variable - 3, 0.5),
    }


def _pixels(signals: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    giveaway, count = signals["giveaway"], len(signals["mes"])
    offset = giveaway == "offset"
    halo = np.where(giveaway == "halo", 4 + rng.lognormal(2, 2, count), rng.lognormal(-1.2, 1.15, count))
    return {
        **{f"cflag{number}": offset & (number == 2) for number in range(9)},
        "cent_disp": offset,
        "cent_score": np.abs(~offset - rng.beta(0.1, 8, count)),
        "ephem_disp": giveaway == "ephemeris",
        "halo_ghost": halo,
    }


def _modshift(
    signals: Mapping[str, Array], traits: Mapping[str, Array], primary_over_mes: Array, rng: np.random.Generator
) -> Columns:
    """The strongest dips and brightening in the folded light curve. Names hold {} for the detrending."""
    count, binary = len(primary_over_mes), signals["giveaway"] == "secondary"
    primary, red_noise = signals["mes"] * primary_over_mes, traits["red_noise"]
    tertiary, brightening = traits["next_signal"] * rng.lognormal(0, 0.15, (2, count))
    secondary = tertiary + rng.exponential(0.4, count) + binary * (6 + 0.2 * primary)
    # NASA's tables give the first three as shortfalls and the last three as excesses, so a high value always trips.
    excesses = [
        excess
        for dip in (primary, secondary)
        for excess in (dip / red_noise - _SIGNIFICANT, dip - tertiary - _DISTINCT, dip - brightening - _DISTINCT)
    ]
    columns: Columns = {
        f"modshiftval{number}_{{}}": -excess if number <= 3 else excess for number, excess in enumerate(excesses, 1)
    }
    # No simulated secondary is faint enough to be a planet's reflected light.
    albedo = 1e3 * secondary / primary
    return columns | {
        "mod_sig_pri_{}": primary,
        "mod_sig_sec_{}": secondary,
        "mod_sig_ter_{}": tertiary,
        "mod_sig_pos_{}": brightening,
        "mod_fred_{}": red_noise,
        "mod_fa1_{}": _SIGNIFICANT,
        "mod_fa2_{}": _DISTINCT,
        "mod_depth_pri_{}": 1e-6 * signals["depth"],
        "mod_depth_sec_{}": 1e-6 * signals["depth"] * secondary / primary,
        "mod_ph_sec_{}": np.where(binary, 0.5, rng.random(count)),
        "mod_ph_ter_{}": rng.random(count),
        "alb_{}": albedo,
        "rp_{}": signals["radius"],
        **{f"alb_{{}}_{side}": 0.3 * albedo for side in ("perr", "merr")},
        **{f"rp_{{}}_{side}": 0.1 * signals["radius"] for side in ("perr", "merr")},
    }


def _depth_changes(signals: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    """Differences in depth between odd and even transits, and between seasons."""
    alternating, count = signals["giveaway"] == "odd_even", len(signals["mes"])
    return {
        "oesig_{}": rng.exponential(0.15, count) + alternating * rng.exponential(1.5, count),
        "mod_oe_{}": rng.exponential(1.2, count) + alternating * (12 + rng.exponential(20, count)),
        "sdepthsig_{}": rng.exponential(0.5, count),
    }
