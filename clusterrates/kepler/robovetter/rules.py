"""The Robovetter's tests, each under the name of the minor flag that it sets (Thompson et al. 2018, appendix A).

The metrics have NASA's names. `x` stands for a detrending of the light curve, "dv" or "alt". Periods are in days,
depths and amplitudes in ppm, and planet radii in Earth's.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
from scipy.special import erfc

from clusterrates.arrays import Array
from clusterrates.kepler.robovetter.metrics import DETRENDINGS
from clusterrates.kepler.robovetter.systems import Systems
from clusterrates.kepler.robovetter.trials import Measured

# Outcomes, as `trials` defines them, by the name of the minor flag.
Tests = dict[str, Array]
# The outcome of a metric's being above the threshold of this name.
Trips = Callable[[str], Array]

# The metric that each threshold is an upper limit on.
TESTED_METRICS = {
    "sweet": "sweet_snr",
    "shape": "shape_metric",
    **{name: name for name in ("halo_ghost", "ses_to_mes", "all_tran_chases")},
    **{f"{name}_{x}": f"{name}_{x}" for x in DETRENDINGS for name in ("lpp", "mod_oe")},
    **{f"rv_oe_{x}": f"oesig_{x}" for x in DETRENDINGS},
    **{f"mod_val{number}_{x}": f"modshiftval{number}_{x}" for x in DETRENDINGS for number in range(1, 7)},
}

_TRANSIT_NOTES = ("_RUBBLE", "_CHASES", "_MARSHALL", "_SKYE", "_ZUMA", "_TRACKER")
_CENTROID_NOTES = (
    *("CENT_KIC_POS", "CENT_UNCERTAIN", "CENT_RESOLVED_OFFSET", "CENT_CROWDED", "CENT_NOFITS"),
    *("CENT_UNRESOLVED_OFFSET", "CENT_SATURATED", "CENT_FEW_MEAS", "CENT_FEW_DIFFS"),
)


def _both(*names: str) -> list[str]:
    """The flags of these names for one detrending, then for the other."""
    return [f"{name}_{x.upper()}" for x in DETRENDINGS for name in names]


# In the order of the output, which is also that of the bits of `minor_flags`. Those with "_" qualify INDIV_TRANS.
MINOR_FLAGS = (
    *("IS_SEC_TCE", "INDIV_TRANS", *_TRANSIT_NOTES, "TRANS_GAPPED", "SWEET_NTL", *_both("LPP"), "ALL_TRANS_CHASES"),
    *(*_both("MOD_NONUNIQ", "MOD_TER", "MOD_POS"), "NO_FITS", "INCONSISTENT_TRANS", "SAME_NTL_PERIOD", "RESIDUAL_TCE"),
    *("SWEET_EB", "PLANET_IN_STAR", *_both("MOD_SEC", "PLANET_OCCULT", "PLANET_PERIOD_IS_HALF")),
    *(*_both("DEPTH_ODDEVEN"), *_both("MOD_ODDEVEN"), "DEEP_V_SHAPED", "HAS_SEC_TCE"),
    *(*_both("SEASONAL_DEPTH"), *_both("PERIOD_ALIAS"), *_CENTROID_NOTES, "HALO_GHOST", "EPHEM_MATCH"),
)


class Judgement(NamedTuple):
    """Outcomes: the disposition, the four major flags, and the tests behind them, by the events that they apply to."""

    passed: Array
    not_transit_like: Array
    stellar_eclipse: Array
    centroid_offset: Array
    ephemeris_match: Array
    always: Tests
    unless_secondary: Tests
    if_transit_like: Tests


def judge(events: Measured, systems: Systems, thresholds: Mapping[str, float]) -> Judgement:
    """Run every test, and combine them."""

    def trips(threshold: str) -> Array:
        return events.above(TESTED_METRICS[threshold], thresholds[threshold])

    artifacts = _not_transit_like_tests(events, trips)
    eclipses = _stellar_eclipse_tests(events, trips) | {"HAS_SEC_TCE": systems.has_secondary()}
    occultations = _occultation_tests(events, eclipses)
    halves = _half_period_tests(events, eclipses)
    artifact = _any(artifacts)
    eclipse = _any(eclipses)
    ghost = trips("halo_ghost")
    secondary, same_period, residual = systems.inherited_tests(artifact, eclipse)

    not_transit_like = artifact | secondary | same_period | residual
    stellar_eclipse = secondary | (~not_transit_like & eclipse & ~_any(halves))
    centroid_offset = events.centroid_offset() | ghost
    ephemeris_match = events.holds(events["ephem_disp"])
    eclipsing_binary = stellar_eclipse & ~_any(occultations)
    rejected = not_transit_like | eclipsing_binary | centroid_offset | ephemeris_match
    return Judgement(
        ~rejected,
        not_transit_like,
        stellar_eclipse,
        centroid_offset,
        ephemeris_match,
        always={"IS_SEC_TCE": secondary, "HALO_GHOST": ghost, "EPHEM_MATCH": ephemeris_match},
        unless_secondary=artifacts | {"SAME_NTL_PERIOD": same_period, "RESIDUAL_TCE": residual},
        if_transit_like=eclipses | occultations | halves,
    )


def minor_flags(events: Measured, judgement: Judgement) -> Array:
    """Each event's tests and notes as one integer, in which bit i stands for MINOR_FLAGS[i]."""
    not_secondary = ~judgement.always["IS_SEC_TCE"]
    transit_like = ~judgement.not_transit_like
    flags = judgement.always | {name: test & not_secondary for name, test in judgement.unless_secondary.items()}
    flags |= {name: test & transit_like for name, test in (judgement.if_transit_like | _notes(events)).items()}
    for number, name in enumerate(_TRANSIT_NOTES):
        flags[name] = flags["INDIV_TRANS"] & events.holds(events[f"iflag{number}"])
    for number, name in enumerate(_CENTROID_NOTES):
        flags[name] = events.holds(events[f"cflag{number}"])
    mask = np.zeros(events.count, np.int64)
    for bit, name in enumerate(MINOR_FLAGS):
        mask[np.flatnonzero(flags[name])] |= 1 << bit
    return mask


def _any(tests: Tests) -> Array:
    return reduce(or_, tests.values())


def _not_transit_like_tests(events: Measured, trips: Trips) -> Tests:
    """Signs that the signal is noise, an artifact or a star's own variability."""
    deeper_sinusoid = events.below("depth", events["sweet_amp"]) & events.below("depth_alt", events["sweet_amp"])
    tests = {
        "INDIV_TRANS": events.below("new_mes", 7.1) | events.below("ngoodt", 3),
        "TRANS_GAPPED": events.holds(events["nrealt"] / events["ntrans"] <= 0.5),
        "SWEET_NTL": trips("sweet") & deeper_sinusoid & events.below("period", 5),
        "ALL_TRANS_CHASES": trips("all_tran_chases"),
        "NO_FITS": events.holds((events["mod_sig_pri_dv"] == 0) & (events["mod_sig_pri_alt"] == 0)),
        "INCONSISTENT_TRANS": trips("ses_to_mes") & events.above("period", 90),
    }
    for x in DETRENDINGS:
        fitted = events.above(f"mod_sig_pri_{x}", 0)
        tests[f"LPP_{x.upper()}"] = trips(f"lpp_{x}")
        tests[f"MOD_NONUNIQ_{x.upper()}"] = trips(f"mod_val1_{x}") & fitted
        tests[f"MOD_TER_{x.upper()}"] = trips(f"mod_val2_{x}") & fitted & events.above(f"mod_sig_ter_{x}", 0)
        tests[f"MOD_POS_{x.upper()}"] = trips(f"mod_val3_{x}") & fitted & events.above(f"mod_sig_pos_{x}", 0)
    return tests


def _stellar_eclipse_tests(events: Measured, trips: Trips) -> Tests:
    """Signs that the signal is an eclipsing binary's."""
    shallower_sinusoid = events.above("depth", events["sweet_amp"]) | events.above("depth_alt", events["sweet_amp"])
    strong_sinusoid = trips("sweet") & events.above("sweet_amp", 5000)
    many_transits = events.below("period", 90)
    tests = {
        "SWEET_EB": strong_sinusoid & shallower_sinusoid & events.below("period", 10),
        "DEEP_V_SHAPED": trips("shape"),
    }
    for x in DETRENDINGS:
        significant = trips(f"mod_val4_{x}") & events.above(f"mod_sig_sec_{x}", 0)
        beats_tertiary = trips(f"mod_val5_{x}") | ~events.above(f"mod_sig_ter_{x}", 0)
        beats_brightening = trips(f"mod_val6_{x}") | ~events.above(f"mod_sig_pos_{x}", 0)
        tests[f"MOD_SEC_{x.upper()}"] = significant & beats_tertiary & beats_brightening
        tests[f"DEPTH_ODDEVEN_{x.upper()}"] = trips(f"rv_oe_{x}") & many_transits
        tests[f"MOD_ODDEVEN_{x.upper()}"] = trips(f"mod_oe_{x}") & many_transits
    return tests


def _occultation_tests(events: Measured, eclipses: Tests) -> Tests:
    """A secondary that a planet's reflected light can explain is no reason to reject."""
    not_grazing = events.below("impact", 0.95)
    tests = {}
    for x in DETRENDINGS:
        secondary = eclipses[f"MOD_SEC_{x.upper()}"]
        possible_albedo = events.above(f"alb_{x}", 0) & events.below(f"alb_{x}", 1)
        planet_sized = events.below(f"rp_{x}", 30)
        shallow = events.below(f"mod_depth_sec_{x}", 0.1 * events[f"mod_depth_pri_{x}"])
        tests[f"PLANET_OCCULT_{x.upper()}"] = secondary & possible_albedo & planet_sized & shallow & not_grazing
    return tests


def _half_period_tests(events: Measured, eclipses: Tests) -> Tests:
    """A secondary just like the primary, half an orbit on, is a planet found at twice its period."""
    tests = {}
    for x in DETRENDINGS:
        secondary = eclipses[f"MOD_SEC_{x.upper()}"]
        half_an_orbit_on = events.within_durations(np.abs(0.5 - events[f"mod_ph_sec_{x}"]), 0.25)
        significance_gap = np.abs(events[f"mod_sig_pri_{x}"] - events[f"mod_sig_sec_{x}"])
        like_the_primary = events.above(f"mod_fa2_{x}", significance_gap)
        tests[f"PLANET_PERIOD_IS_HALF_{x.upper()}"] = secondary & half_an_orbit_on & like_the_primary
    return tests


def _notes(events: Measured) -> Tests:
    """Remarks on transit-like events that change no disposition."""
    solar_radii_per_au = 214.939469384
    notes = {"PLANET_IN_STAR": events.above("rstar", solar_radii_per_au * events["sma"])}
    for x in DETRENDINGS:
        notes[f"SEASONAL_DEPTH_{x.upper()}"] = events.above(f"sdepthsig_{x}", 3.6)
        notes[f"PERIOD_ALIAS_{x.upper()}"] = _divides_period(events, "sec", x) & _divides_period(events, "ter", x)
    return notes


def _divides_period(events: Measured, signal: str, x: str) -> Array:
    """Whether a significant signal lies a whole fraction of the period from the primary, to 2 sigma."""
    phase = events[f"mod_ph_{signal}_{x}"]
    parts = 1 / np.minimum(phase, np.abs(1 - phase))
    significant = events[f"mod_sig_{signal}_{x}"] / events[f"mod_fred_{x}"] > events[f"mod_fa1_{x}"]
    nearly_whole = np.abs(parts - np.rint(parts)) < erfc(2 / np.sqrt(2))
    return events.holds((phase > 0) & significant & nearly_whole)
