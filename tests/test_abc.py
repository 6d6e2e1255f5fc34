import numpy as np
import pytest
import toy
from clusterrates.inference.abc.fit import fit_abc
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clusterrates.arrays import cell_edges
from clusterrates.config.settings import ABC, Poisson
from clusterrates.inference.abc.kernel import anderson_darling, draw_catalogs
from clusterrates.inference.poisson import fit_poisson
from clusterrates.populations.binned import Binned
from clusterrates.populations.registry import MODELS
from clusterrates.populations.separable import PowerLaw

samples = st.lists(st.integers(0, 30).map(float), min_size=3, max_size=40).map(lambda values: np.sort(values))
NODES = {axis: toy.grid()[axis].to_numpy() for axis in toy.DOMAIN}
COMPLETENESS = toy.grid().to_numpy()[None]
QUICK = ABC(particles=150, min_acceptance=0.1)


def null_sigma(first, second):
    """Scholz & Stephens 1987, equation 4, for two samples."""
    total, big_h = first + second, 1 / first + 1 / second
    h = sum(1 / i for i in range(1, total))
    g = sum(1 / ((total - i) * j) for i in range(1, total - 1) for j in range(i + 1, total))
    a = (4 * g - 6) + (10 - 6 * g) * big_h
    b = 4 * (2 * g - 4) + 16 * h + (2 * g - 14 * h - 4) * big_h - 8 * h + 4 * g - 6
    c = 4 * (6 * h + 2 * g - 2) + 2 * (4 * h - 4 * g + 6) + (2 * h - 6) * big_h + 4 * h
    d = 4 * (2 * h + 6) - 8 * h
    return np.sqrt(np.polyval([a, b, c, d], total) / ((total - 1) * (total - 2) * (total - 3)))


@pytest.mark.filterwarnings("ignore:p-value", "ignore:.*midrank")
@given(samples, samples.filter(lambda values: np.ptp(values) > 0))
def test_unit_weights_give_scipys_statistic(observed, simulated):
    standardised = (anderson_darling(observed, np.ones(len(observed)), simulated) - 1) / null_sigma(
        len(observed), len(simulated)
    )
    assert standardised == pytest.approx(stats.anderson_ksamp([observed, simulated], midrank=False).statistic, abs=1e-9)


@given(samples, samples)
def test_integer_weights_equal_repeated_rows(observed, simulated):
    weights = np.random.default_rng(1).integers(1, 5, len(observed))
    repeated = anderson_darling(np.repeat(observed, weights), np.ones(weights.sum()), simulated)
    assert anderson_darling(observed, 1.0 * weights, simulated) == pytest.approx(repeated)


def test_thinned_draws_match_drawing_every_planet():
    model = PowerLaw(toy.DOMAIN)
    density = np.array(model.on_grid(np.array([list(toy.TRUTH.values())]), NODES))
    exposure, edges = model.exposure(NODES, COMPLETENESS)[0], tuple(map(cell_edges, NODES.values()))
    period, radius = draw_catalogs(density, exposure, np.array([20_000]), edges, np.random.default_rng(1))
    every = toy.candidates(2, stars=8_000_000)
    assert (np.diff(period) >= 0).all()
    assert stats.ks_2samp(period, every["period"]).pvalue > 0.001
    assert stats.ks_2samp(radius, every["radius"]).pvalue > 0.001
    assert np.corrcoef(period, radius)[0, 1] == pytest.approx(every["period"].corr(every["radius"]), abs=0.03)


@pytest.mark.parametrize("model", [PowerLaw(toy.DOMAIN), Binned(toy.DOMAIN, (50, 150, 400), (0.75, 1.5, 2.5))])
def test_abc_agrees_with_the_likelihood_and_weighs_by_reliability(model):
    case = toy.case(toy.candidates(3, stars=110_000).assign(reliability=0.5))
    approximate = fit_abc(model, case, True, {}, ABC(min_acceptance=0.01), np.random.default_rng(1))
    exact = fit_poisson(model, case, "weight", False, {}, Poisson(), np.random.default_rng(1))
    for parameter in model.parameters:
        found, expected = approximate[parameter.name], exact[parameter.name]
        assert abs(found.median() - expected.median()) < 0.5 * expected.std()
        assert 0.8 < found.std() / expected.std() < 1.5
    assert approximate.attrs["acceptance"][-1] < 0.01 <= min(approximate.attrs["acceptance"][:-1])
    assert (np.diff(approximate.attrs["threshold"]) <= 0).all()


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_fitted_by_abc_and_the_seed_decides(name):
    model, case = MODELS[name](toy.DOMAIN), toy.case(toy.candidates(4))
    first, again = (fit_abc(model, case, False, {}, QUICK, np.random.default_rng(1)) for _ in range(2))
    assert first.identical(again)
    assert all(values.attrs["effective_samples"] >= QUICK.particles / 2 for values in first.values())
    assert first.attrs["threshold"][-1] < first.attrs["threshold"][0] / 3
