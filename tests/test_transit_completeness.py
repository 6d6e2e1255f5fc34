"""The sum over stars as a survey uses it: in blocks, for overlapping samples, and on a grid of instellation."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

from clusterrates.completeness.grid import Grid
from clusterrates.kepler.mission import dr25
from clusterrates.simulation.stars import simulate_stars
from clusterrates.steps import evaluate
from clusterrates.transit import completeness, geometry
from clusterrates.transit.star_sum import sum_stars

STARS = simulate_stars(60, np.random.default_rng(1))
SOURCE = completeness.TransitCompleteness(dr25(), None, longest_period=500)


def grid_of(nodes, stellar_columns=()):
    return Grid("test", {axis: (x[0], x[-1]) for axis, x in nodes.items()}, nodes, stellar_columns)


def test_a_tree_of_blocks_and_overlapping_samples_add_up(monkeypatch):
    monkeypatch.setattr(completeness, "BLOCK_STARS", 7)
    nodes = {"period": np.array([20.0, 100, 365, 600]), "radius": np.array([0.8, 1.5, 2.5, 8])}
    samples = pd.DataFrame({"all": True, "cool": STARS["teff"] < 5600, "small": STARS["radius"] < 0.9})
    (total,) = evaluate([SOURCE.detections(STARS, grid_of(nodes), samples)])
    for name, members in samples.items():
        alone = sum_stars(STARS[members], *nodes.values(), dr25())[0]
        assert total["detections"].sel(sample=name).to_numpy() == pytest.approx(alone, rel=1e-3, abs=1e-7)


def test_a_grid_of_instellation_counts_the_planets_that_one_of_period_does():
    grid = grid_of({"instellation": np.geomspace(0.2, 2.2, 25), "radius": np.array([1.0, 2.5])}, ("teff",))
    sums = evaluate([SOURCE.extrapolated(how, None).detections(STARS, grid) for how in ("constant", "zero")])
    held, zero = (summed["detections"].sum(["sample", "group", "mes"]) for summed in sums)
    period = np.geomspace(10, 500, 1500)
    flux = geometry.instellation(STARS, np.tile(period, (len(STARS), 1)))
    each = sum_stars(STARS, period, np.array([2.5]), dr25(), group=np.arange(len(STARS)), groups=len(STARS))
    expected = -integrate.trapezoid(each.sum(axis=(2, 3)) * ((flux > 0.2) & (flux < 2.2)), flux).sum()
    assert float(zero.isel(radius=-1).integrate("instellation")) == pytest.approx(expected, rel=0.02)
    assert (held >= zero).all() and held.sum() > 1.05 * zero.sum()
