"""The histograms by which a simulated catalog is compared with the real one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from clusterrates.arrays import Array
from clusterrates.axes import Region
from clusterrates.inference.observations import split_candidates
from clusterrates.inference.setup import FitSetup
from clusterrates.survey.survey import Survey
from clusterrates.tables.stars import ids_as_text

MULTIPLICITY = "multiplicity"
MOST_COUNTED = 5
_AXIS_BINS = 10
# Of neighbours: the outer period and radius over the inner, and the inner duration over the outer, each duration in
# units of P^⅓ (Steffen et al. 2010). The outer bins take all that lies beyond them.
_RATIO_EDGES = {
    "period_ratio": np.array([1.1, 1.35, 1.6, 1.9, 2.3, 2.8, 3.5, 4.6, 6.5, 10, 20]),
    "radius_ratio": np.exp([-1, -0.6, -0.35, -0.15, 0, 0.15, 0.35, 0.6, 0.9, 1.3]),
    "duration_ratio": np.exp([-1, -0.5, -0.25, -0.1, 0, 0.1, 0.25, 0.5, 1]),
}
# Durations are compared only if this share of the candidates have one.
_LEAST_WITH_DURATIONS = 0.9
_RESAMPLES = 400


class Catalog(NamedTuple):
    """One value for each candidate. `star` is a whole number, and the durations of a star may share any factor."""

    star: Array
    log_period: Array
    log_radius: Array
    log_duration: Array


def bin_edges(domain: Region) -> dict[str, Array]:
    """By statistic, in the order in which `histograms` gives their counts."""
    on_axes = {axis: np.geomspace(*limits, _AXIS_BINS + 1) for axis, limits in domain.items()}
    # The more tilted the orbits, the rarer is a second transit far out.
    of_pairs = {"outer_period": on_axes["period"]}
    return {MULTIPLICITY: np.arange(MOST_COUNTED + 1) + 0.5, **on_axes, **_RATIO_EDGES, **of_pairs}


def positions(edges: dict[str, Array]) -> dict[str, slice]:
    """Where each statistic's bins lie among all the counts."""
    ends = np.cumsum([len(own) - 1 for own in edges.values()])
    return {name: slice(end - len(own) + 1, end) for (name, own), end in zip(edges.items(), ends, strict=True)}


def histograms(catalog: Catalog, edges: dict[str, Array]) -> Array:
    """The counts of stars by their number of candidates, of candidates along each axis, and of neighbours."""
    # One key sorts by star and then by period, since ln P spans far less than 100.
    order = np.argsort(100.0 * catalog.star + catalog.log_period, kind="stable")
    star, log_period, log_radius, log_duration = (values[order] for values in catalog)
    inner = np.flatnonzero(star[1:] == star[:-1])
    outer = inner + 1
    log_period_ratio = log_period[outer] - log_period[inner]
    log_duration_ratio = log_duration[inner] - log_duration[outer] + log_period_ratio / 3
    logs = {
        MULTIPLICITY: np.log(np.diff(np.flatnonzero(np.diff(star, prepend=-1, append=-1)))),
        "period": log_period,
        "radius": log_radius,
        "period_ratio": log_period_ratio,
        "radius_ratio": log_radius[outer] - log_radius[inner],
        "duration_ratio": log_duration_ratio[~np.isnan(log_duration_ratio)],
        "outer_period": log_period[outer],
    }
    counts = [
        np.bincount(np.searchsorted(np.log(own[1:-1]), logs[name]), minlength=len(own) - 1)
        for name, own in edges.items()
    ]
    return np.concatenate(counts)


class Observed(NamedTuple):
    """The real catalog's counts: their `mean` (bins,) over which candidates are planets, and `resamples` (n, bins).

    The counts of a statistic that was not measured are NaN.
    """

    mean: Array
    resamples: Array


def observed_counts(survey: Survey, setup: FitSetup, rng: np.random.Generator) -> Observed:
    """Each resample keeps a candidate with its reliability. The others' stars have one fewer, and new pairs."""
    candidates, _ = split_candidates(survey, setup.grid.window)
    duration = pd.to_numeric(candidates.reindex(columns=["duration"])["duration"], errors="coerce")
    star = pd.factorize(ids_as_text(candidates["star_id"]))[0]
    logs = np.log([candidates["period"], candidates["radius"], duration.where(duration > 0)], dtype=float)
    catalog = Catalog(star, *logs)

    reliability = drawn = np.ones((1, len(candidates)))
    if setup.weighting != "none":
        reliability = survey.reliability_draws(candidates)
        drawn = survey.reliability_draws(candidates, np.arange(_RESAMPLES) if setup.vary_vetting else None)
    edges = bin_edges(setup.model.domain)
    place = positions(edges)
    is_planet = rng.random((_RESAMPLES, len(candidates))) < drawn
    resamples = np.array([histograms(Catalog(*(own[kept] for own in catalog)), edges) for kept in is_planet], float)

    has_duration = ~np.isnan(catalog.log_duration)
    of_durations = resamples[:, place["duration_ratio"]]
    # The few pairs that lack a duration are taken to be like the rest.
    pairs, timed = resamples[:, place["period_ratio"]].sum(), of_durations.sum()
    of_durations *= pairs / max(timed, 1) if has_duration.mean() >= _LEAST_WITH_DURATIONS else np.nan
    mean = resamples.mean(axis=0)
    mean[place[MULTIPLICITY]] = expected_multiplicities(star, reliability[0])
    return Observed(mean, resamples)


def expected_multiplicities(star: Array, reliability: Array) -> Array:
    """The mean number of stars with 1, 2, … and MOST_COUNTED or more true planets among their candidates."""
    chances = np.zeros((star.max() + 1, MOST_COUNTED + 1))
    chances[:, 0] = 1
    for own, is_planet in zip(star, reliability, strict=True):
        one_more = is_planet * chances[own, :-1]
        chances[own, :-1] -= one_more
        chances[own, 1:] += one_more
    return chances.sum(axis=0)[1:]
