"""ABC, against scipy, quadrature, gamma distributions and stock pyabc."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyabc
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import trapezoid

from clusterrates.arrays import cell_edges
from clusterrates.config.settings import ABC
from clusterrates.errors import ConvergenceError
from clusterrates.inference.abc.engine import sample_abc
from clusterrates.inference.abc.kernel import anderson_darling, draw_catalogs
from clusterrates.inference.abc.transition import StudentTransition
from clusterrates.populations.base import Population
from clusterrates.populations.binned import Binned
from clusterrates.populations.separable import BrokenPowerLaw, PowerLaw, RadiusValley
from clusterrates.sampling.parameters import Parameter

samples = st.lists(st.integers(0, 30).map(float), min_size=3, max_size=40).map(lambda values: np.sort(values))
GRID = toy.grid(nodes=(29, 31))
NODES = {axis: GRID[axis].to_numpy() for axis in toy.DOMAIN}
COMPLETENESS = GRID.to_numpy()[None]
QUICK = ABC(particles=150, min_acceptance=0.1)
NARROW = {"F0": (0, 5), "alpha": (-5, 5), "beta": (-5, 5)}
WIDE = {"F0": (0, 5000), "alpha": (-40, 40), "beta": (-40, 40)}


def fit(model, candidates, weight=1.0, settings=QUICK, seed=1):
    planets = {axis: candidates[axis].to_numpy() for axis in toy.DOMAIN}
    weights = np.full(len(candidates), weight)
    return sample_abc(model, NODES, COMPLETENESS, planets, weights, settings, np.random.default_rng(seed))


def with_priors(model, priors):
    model.parameters = tuple(
        replace(p, low=priors[p.name][0], high=priors[p.name][1], start=np.mean(priors[p.name]))
        for p in model.parameters
    )
    return model


def by_name(model, sample):
    return pd.DataFrame(sample.vectors, columns=[parameter.name for parameter in model.parameters])


def exact_posterior(candidates, weight, priors):
    """Draws of the power law from its likelihood: the exponents by quadrature, and F0 as a truncated gamma."""
    rng, cells = np.random.default_rng(0), (np.arange(240) + 0.5) / 240
    alpha, beta = (np.interp(cells, [0, 1], priors[name]) for name in ("alpha", "beta"))
    period, radius = NODES.values()
    widths = [np.diff(cell_edges(nodes)) for nodes in (period, radius)]
    # The unnormalised shape's detections, as (beta, alpha). Its amplitude is power_law at 1 d and 1 Earth radius.
    amplitude = toy.power_law(1.0, 1.0, 1, alpha, beta[:, None])
    seen = (period ** beta[:, None] * widths[0]) @ COMPLETENESS[0] @ (radius ** alpha[:, None] * widths[1]).T
    per_f0, count = amplitude * seen, weight * len(candidates)
    logs = weight * np.log(candidates[["period", "radius"]]).sum()
    below_limit = stats.gamma.cdf(priors["F0"][1] * per_f0, count + 1)
    log_shape = count * np.log(amplitude) + beta[:, None] * logs["period"] + alpha * logs["radius"]
    with np.errstate(divide="ignore"):
        log_posterior = log_shape - (count + 1) * np.log(per_f0) + np.log(below_limit)
    chance = np.exp(log_posterior - log_posterior.max()).ravel()
    row, column = np.divmod(rng.choice(chance.size, 10_000, p=chance / chance.sum()), len(alpha))
    f0 = stats.gamma.ppf(rng.random(len(row)) * below_limit[row, column], count + 1) / per_f0[row, column]
    # Under a wide prior a cell is a third of a sigma or more, so the draws are spread over it.
    alpha, beta = (
        nodes[cell] + (nodes[1] - nodes[0]) * rng.uniform(-0.5, 0.5, len(cell))
        for nodes, cell in ((alpha, column), (beta, row))
    )
    return pd.DataFrame({"F0": f0, "alpha": alpha, "beta": beta})


def mean_completeness(periods, radii):
    """Over a bin, evenly in the logarithms."""
    period, radius = np.geomspace(*periods, 200), np.geomspace(*radii, 200)
    return trapezoid(trapezoid(toy.completeness(period[:, None], radius))) / 199**2


def assert_close(found, expected, shift, widths):
    """Medians within `shift` sigma, and the ratios of the 68% intervals within `widths`."""
    (low, median, high), (exact_low, exact_median, exact_high) = (
        np.quantile(draws, [0.16, 0.5, 0.84], axis=0) for draws in (found, expected)
    )
    sigma = (exact_high - exact_low) / 2
    assert (abs(median - exact_median) < shift * sigma).all()
    ratio = (high - low) / 2 / sigma
    assert (widths[0] < ratio).all() and (ratio < widths[1]).all()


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
    _, (period, radius) = draw_catalogs(density, exposure, np.array([20_000]), edges, np.random.default_rng(1))
    every = toy.candidates(2, stars=8_000_000)
    assert (np.diff(period) >= 0).all()
    assert stats.ks_2samp(period, every["period"]).pvalue > 0.001
    assert stats.ks_2samp(radius, every["radius"]).pvalue > 0.001
    assert np.corrcoef(period, radius)[0, 1] == pytest.approx(every["period"].corr(every["radius"]), abs=0.03)


def test_the_transition_is_scipys_student_t():
    rng = np.random.default_rng(1)
    parents = pd.DataFrame(rng.normal(size=(5, 2)) @ [[1, 30], [0, 10]], columns=["b", "a"])
    weights, transition = rng.dirichlet(np.ones(5)), StudentTransition(rng)
    transition.fit(parents, weights)
    parts = [stats.multivariate_t(parent, transition.cov, df=8, seed=rng) for parent in parents.to_numpy()]
    drawn = transition.rvs(4000)
    assert transition.pdf(drawn) == pytest.approx(weights @ [part.pdf(drawn.to_numpy()) for part in parts])
    expected = np.vstack([part.rvs(n) for part, n in zip(parts, rng.multinomial(4000, weights), strict=True)])
    assert (stats.ks_2samp(drawn, expected).pvalue > 0.001).all()
    assert transition.pdf(transition.rvs()) > 0


def test_a_power_law_agrees_with_the_likelihood_and_weighs_by_reliability():
    model, candidates = with_priors(PowerLaw(toy.DOMAIN), NARROW), toy.candidates(3, stars=110_000)
    sample = fit(model, candidates, 0.5, ABC(min_acceptance=0.01))
    expected = exact_posterior(candidates, 0.5, NARROW)
    assert_close(by_name(model, sample)[list(expected)], expected, 0.5, (0.8, 1.5))
    assert sample.attrs["acceptance"][-1] < 0.01 <= min(sample.attrs["acceptance"][:-1])
    assert (np.diff(sample.attrs["threshold"]) < 0).all()


def test_bins_agree_with_gamma_distributions_and_weigh_by_reliability():
    periods, radii, candidates = (50, 150, 400), (0.75, 1.5, 2.5), toy.candidates(3, stars=110_000)
    model = Binned(toy.DOMAIN, period_edges=periods, radius_edges=radii)
    sample = fit(model, candidates, 0.5, ABC(min_acceptance=0.01))
    counts = 0.5 * np.histogram2d(candidates["period"], candidates["radius"], [periods, radii])[0].ravel()
    completeness = [mean_completeness(periods[i : i + 2], radii[j : j + 2]) for i, j in np.ndindex(2, 2)]
    expected = np.random.default_rng(0).gamma(counts + 1, size=(10_000, 4)) / completeness
    assert_close(sample.vectors, expected, 0.5, (0.8, 1.5))


def test_stock_pyabc_with_a_plain_simulator_gives_the_same_posterior(monkeypatch):
    # pyabc stamps a run with a commit if its optional GitPython imports, and that fails beside a Git older than 2.52.
    monkeypatch.setitem(sys.modules, "git", None)
    priors = {"F0": (0.25, 0.8), "alpha": (-0.99, 2), "beta": (-1.5, 0)}
    model, candidates = with_priors(PowerLaw(toy.DOMAIN), priors), toy.candidates(3)
    ours = fit(model, candidates, settings=ABC(particles=600, min_acceptance=0.1))
    rng, ceiling = np.random.default_rng(2), toy.completeness(50, np.inf)

    def simulate(theta):
        count, planets = rng.poisson(theta["F0"] * ceiling), {}
        for axis, power in (("period", theta["beta"] + 1), ("radius", theta["alpha"] + 1)):
            planets[axis] = rng.uniform(*sorted(np.array(toy.DOMAIN[axis]) ** power), count) ** (1 / power)
        seen = rng.random(count) * ceiling < toy.completeness(**planets)
        return {axis: values[seen] for axis, values in planets.items()}

    def distance(simulated, observed):
        m, n = len(observed["period"]), len(simulated["period"])
        rank, found = np.arange(1, m + n), [2 * (m - n) ** 2 / (m + n)]
        for axis in observed:
            below = np.cumsum(np.argsort(np.concatenate([observed[axis], simulated[axis]])) < m)[:-1]
            found.append((((m + n) * below - m * rank) ** 2 / (rank * (m + n - rank))).sum() / (m * n))
        return max(found)

    smc = pyabc.ABCSMC(
        simulate,
        pyabc.Distribution({name: pyabc.RV("uniform", low, high - low) for name, (low, high) in priors.items()}),
        distance,
        population_size=120,
        eps=pyabc.ListEpsilon([8, ours.attrs["threshold"][-1]]),
        sampler=pyabc.SingleCoreSampler(),
    )
    smc.new("sqlite://", {axis: candidates[axis].to_numpy() for axis in toy.DOMAIN}).stores_sum_stats = False
    np.random.seed(1)  # noqa: NPY002
    particles, weights = smc.run(max_nr_populations=2).get_distribution()
    error = np.sqrt((weights**2).sum() + 1 / ours.effective_samples)
    assert error < 0.12
    for name, draws in by_name(model, ours).items():
        mean = weights @ particles[name]
        spread = np.sqrt(weights @ (particles[name] - mean) ** 2)
        assert abs(draws.mean() - mean) < 3 * error * spread
        assert draws.std() == pytest.approx(spread, rel=3 * error / np.sqrt(2))


@pytest.mark.parametrize("kind", [BrokenPowerLaw, RadiusValley])
def test_the_seed_alone_decides_and_nothing_else_is_touched(kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    model, candidates = kind(toy.DOMAIN), toy.candidates(4)
    before = np.random.get_state()  # noqa: NPY002
    first, again = (fit(model, candidates) for _ in range(2))
    np.testing.assert_array_equal(first.vectors, again.vectors)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    assert first.effective_samples >= QUICK.particles / 2
    assert first.attrs["threshold"][-1] < first.attrs["threshold"][0] / 3


def test_extra_populations_are_pooled_and_counted(monkeypatch):
    uneven = np.append(0.2, np.full(QUICK.particles - 1, 0.8 / (QUICK.particles - 1)))  # worth 22.6 particles
    monkeypatch.setattr("clusterrates.inference.abc.sampler.BatchSampler._weigh", lambda *_: uneven)
    sample = fit(with_priors(PowerLaw(toy.DOMAIN), NARROW), toy.candidates(4))
    assert sample.effective_samples == pytest.approx(4 / (uneven**2).sum())
    recorded = QUICK.particles * (1 + (1 / np.array(sample.attrs["acceptance"])).sum())
    assert sample.attrs["proposals"] >= recorded + 3 * QUICK.particles


@pytest.mark.parametrize(("count", "weight"), [(0, 1), (30, 0), (1, 1), (2, 1)])
def test_a_bin_with_few_candidates_or_none_has_a_gamma_limit(count, weight):
    model = Binned(toy.DOMAIN, period_edges=toy.DOMAIN["period"], radius_edges=toy.DOMAIN["radius"])
    sample = fit(model, toy.candidates(3)[:count], weight, ABC(particles=1000))
    detections = sample.vectors[:, 0] * model.bin_completeness(NODES, COMPLETENESS)[0, 0]
    # With none, the 95% limit is 3 detections.
    assert np.quantile(detections, [0.5, 0.95]) == pytest.approx(
        stats.gamma.ppf([0.5, 0.95], count * weight + 1), rel=0.1
    )


def test_each_of_several_bins_has_its_own_limit():
    model = Binned(toy.DOMAIN, period_edges=(50, 150, 400), radius_edges=(0.75, 1.5, 2.5))
    sample = fit(model, toy.table([60.0, 70], [2.0, 2.2]), settings=ABC())
    limits = np.quantile(sample.vectors, 0.95, axis=0) * model.bin_completeness(NODES, COMPLETENESS)[0]
    assert limits == pytest.approx(stats.gamma.ppf(0.95, [1, 3, 1, 1]), rel=0.15)


@pytest.mark.parametrize(
    ("count", "weight", "priors"), [(0, 1, WIDE), (30, 0, NARROW), (1, 1, WIDE), (2, 1, NARROW), (12, 1, WIDE)]
)
def test_few_candidates_or_none_agree_with_the_likelihood_under_any_prior(count, weight, priors):
    model, candidates = with_priors(PowerLaw(toy.DOMAIN), priors), toy.candidates(3)[:count]
    sample = fit(model, candidates, weight, ABC())
    expected = exact_posterior(candidates, weight, priors)
    found = by_name(model, sample)[list(expected)]
    assert_close(found.assign(F0=np.log(found["F0"])), expected.assign(F0=np.log(expected["F0"])), 0.5, (0.8, 1.6))


class Tilted(Population):
    """On other axes. The density is negative somewhere past a tilt of 1, and NaN below a tilt of 0."""

    axes = ("semi_major_axis", "mass")
    parameters = (Parameter("rate", 0, 2, 0.5), Parameter("tilt", -300, 3, 0.5))

    def density(self, theta, orbit, mass):
        return theta["rate"] * (1 + np.sqrt(theta["tilt"]) * (2 * orbit - 3)) + 0 * mass


def fit_tilted(model, count):
    rng = np.random.default_rng(1)
    nodes = dict.fromkeys(model.axes, np.linspace(1, 2, 9))
    planets = {"semi_major_axis": 1 + np.sqrt(rng.random(count)), "mass": 1 + rng.random(count)}
    return sample_abc(model, nodes, np.full((1, 9, 9), 100.0), planets, np.ones(count), QUICK, rng)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [0, 2, 50])
def test_a_negative_or_undefined_density_is_impossible(count):
    rate, tilt = fit_tilted(Tilted(dict.fromkeys(Tilted.axes, (1, 2))), count).vectors.T
    assert 0 <= tilt.min() < 0.5 and 0.9 < tilt.max() <= 1
    assert 100 * rate.mean() == pytest.approx(count + 1, abs=0.4 * np.sqrt(count + 1))


@pytest.mark.parametrize("priors", [{"rate": (0, 2), "tilt": (-2, -1)}, {"rate": (0, 1e-9), "tilt": (0, 1)}])
def test_a_model_that_cannot_give_the_candidates_is_refused(priors, monkeypatch):
    monkeypatch.setattr("clusterrates.inference.abc.sampler._SIMULATIONS_PER_PARTICLE", 100)
    with pytest.raises(ConvergenceError, match="priors can give these candidates"):
        fit_tilted(with_priors(Tilted(dict.fromkeys(Tilted.axes, (1, 2))), priors), 50)
