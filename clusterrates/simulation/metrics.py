"""The Robovetter metrics of simulated events."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.kepler.robovetter.metrics import DETRENDINGS
from clusterrates.simulation.orbits import AU, mass_of, orbit_size
from clusterrates.simulation.traits import draw_traits
from clusterrates.simulation.world import Conditions

Columns = dict[str, Array | float]

# Modshift's limits: on a signal over the red noise, and on the difference between two signals.
_SIGNIFICANT = 5.4
_DISTINCT = 3.2


def measure(hosts: pd.DataFrame, found: pd.DataFrame, conditions: Conditions, rng: np.random.Generator) -> Columns:
    """The numeric METRICS of the signals that the search found, each beside its row of `hosts`.

    Each column has shape (signals,), or is one number for all. Names and units are those of NASA's Robovetter inputs.
    """
    signals = {name: found[name].to_numpy() for name in found.columns}
    signals.setdefault("giveaway", np.full(len(found), ""))
    signals["false_alarm"] = (found["kind"] == "false_alarm").to_numpy()
    traits = draw_traits(signals["period"], signals["mes"], signals["false_alarm"], conditions, rng)
    columns = _transit_fit(hosts, signals, rng)
    columns |= _single_transits(signals, traits, rng)
    columns |= _pixels(signals, rng)
    columns |= _light_curve_shape(signals, traits, rng)
    for detrending in DETRENDINGS:
        folded = _modshift(signals, traits, traits[f"primary_{detrending}"], rng)
        folded |= _depth_changes(signals, rng)
        columns |= {name.format(detrending): values for name, values in folded.items()}
    return columns


def _transit_fit(hosts: pd.DataFrame, signals: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    """The fitted transit and its errors."""
    period = signals["period"]
    duration = signals["duration"]
    depth = signals["depth"]
    mes = signals["mes"]
    star_radius = hosts["radius"].to_numpy()
    ratio = signals["fitted_ratio"]
    # The fit stops short of a grazing solution unless the eclipse is plainly V-shaped.
    ordinary_impact = np.minimum(signals["impact"], 1 - ratio)
    grazing_impact = 1.04 - ratio + rng.exponential(0.3, len(mes))
    impact = np.where(signals["giveaway"] == "grazing", grazing_impact, ordinary_impact).clip(0)
    timing_error = duration / 24 / mes  # d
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
        "sma": orbit_size(mass_of(hosts), period) / AU,
        "rstar": star_radius,
    }


def _single_transits(signals: Mapping[str, Array], traits: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    """How many transits pass the tests of single transits, and which of six tests the others fail."""
    transits = signals["transits"]
    chases_odds = traits["chases_odds"]
    good = rng.binomial(transits, 1 / (1 + traits["bad_transit_odds"]))
    reason = rng.integers(6, size=len(good))
    return {
        "ntrans": transits,
        "nrealt": transits,
        "ngoodt": good,
        **{f"iflag{number}": (good < transits) & (reason == number) for number in range(6)},
        "new_mes": signals["mes"] * np.sqrt(good / transits),
        "ses_to_mes": traits["loudest_transit"] / np.sqrt(transits),
        "all_tran_chases": chases_odds / (1 + chases_odds),
    }


def _light_curve_shape(signals: Mapping[str, Array], traits: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    """How unlike a transit the folded light curve is (LPP), and how like a sinusoid (SWEET)."""
    # A false alarm of short period is a variable star, which looks like a sinusoid.
    variable = np.where(signals["false_alarm"], 1 / (1 + (signals["period"] / 30) ** 2), 0)
    lpp = traits["lpp"] * (1 + 2 * variable)
    return {
        "lpp_dv": lpp,
        "lpp_alt": lpp * rng.lognormal(-0.1, 0.2, len(lpp)),
        "sweet_snr": rng.lognormal(1 + 2.5 * variable, 0.7),
        "sweet_amp": signals["depth"] * rng.lognormal(3 * variable - 3, 0.5),
    }


def _pixels(signals: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    """Whether the signal comes from another star: by its centroid, its halo, or a known binary's ephemeris."""
    giveaway = signals["giveaway"]
    count = len(giveaway)
    offset = giveaway == "offset"
    bright_halo = 4 + rng.lognormal(2, 2, count)
    faint_halo = rng.lognormal(-1.2, 1.15, count)
    doubt = rng.beta(0.1, 8, count)
    return {
        **{f"cflag{number}": offset & (number == 2) for number in range(9)},
        "cent_disp": offset,
        "cent_score": np.where(offset, doubt, 1 - doubt),
        "ephem_disp": giveaway == "ephemeris",
        "halo_ghost": np.where(giveaway == "halo", bright_halo, faint_halo),
    }


def _modshift(
    signals: Mapping[str, Array], traits: Mapping[str, Array], primary_over_mes: Array, rng: np.random.Generator
) -> Columns:
    """The strongest dips and brightening in the folded light curve. Names hold {} for the detrending."""
    count = len(primary_over_mes)
    binary = signals["giveaway"] == "secondary"
    red_noise = traits["red_noise"]
    primary = signals["mes"] * primary_over_mes
    tertiary = traits["next_signal"] * rng.lognormal(0, 0.15, count)
    brightening = traits["next_signal"] * rng.lognormal(0, 0.15, count)
    eclipse = np.where(binary, 6 + 0.2 * primary, 0)
    secondary = tertiary + rng.exponential(0.4, count) + eclipse
    # NASA's tables give the first three as shortfalls and the last three as excesses, so a high value always trips.
    columns: Columns = {
        "modshiftval1_{}": _SIGNIFICANT - primary / red_noise,
        "modshiftval2_{}": _DISTINCT - (primary - tertiary),
        "modshiftval3_{}": _DISTINCT - (primary - brightening),
        "modshiftval4_{}": secondary / red_noise - _SIGNIFICANT,
        "modshiftval5_{}": (secondary - tertiary) - _DISTINCT,
        "modshiftval6_{}": (secondary - brightening) - _DISTINCT,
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
        "alb_{}_perr": 0.3 * albedo,
        "alb_{}_merr": 0.3 * albedo,
        "rp_{}_perr": 0.1 * signals["radius"],
        "rp_{}_merr": 0.1 * signals["radius"],
    }


def _depth_changes(signals: Mapping[str, Array], rng: np.random.Generator) -> Columns:
    """Differences in depth between odd and even transits, and between seasons."""
    alternating = signals["giveaway"] == "odd_even"
    count = len(alternating)
    return {
        "oesig_{}": rng.exponential(0.15, count) + np.where(alternating, rng.exponential(1.5, count), 0),
        "mod_oe_{}": rng.exponential(1.2, count) + np.where(alternating, 12 + rng.exponential(20, count), 0),
        "sdepthsig_{}": rng.exponential(0.5, count),
    }
