"""The smooth map, against a plain sampler of the same posterior and against simulated truth."""

import emcee
import numpy as np
import populations_known as known
import pytest
import toy
from scipy import stats

import clusterrates as cr

COARSE = {"kind": "map", "period_edges": [50, 130, 400], "radius_edges": [0.75, 1.2, 1.7, 2.5]}


@pytest.fixture(scope="module")
def truth():
    return known.two_peaks()


@pytest.fixture(scope="module")
def fit(truth):
    rng = np.random.default_rng(1)
    stars = known.stars(3000, rng)
    survey = cr.Survey(known.candidates(stars, truth, rng), known.grids(stars), stars)
    return cr.fit(survey, "map", domain=known.DOMAIN, poisson={"radius_errors": "stellar"})


def plain_draws(planets):
    """By stock emcee, from the model as docs/demographics.md states it: (mean, ln of the three scales, six cells)."""
    edges = [np.log(COARSE[f"{axis}_edges"]) for axis in toy.DOMAIN]
    counts = np.histogram2d(np.log(planets["period"]), np.log(planets["radius"]), edges)[0].ravel()
    fine = [np.linspace(own[:-1], own[1:], 201).T for own in edges]
    seen = toy.completeness(np.exp(fine[0])[:, None, :, None], np.exp(fine[1])[None, :, None, :])
    exposure = (seen.mean(axis=(2, 3)) * np.outer(*map(np.diff, edges))).ravel()
    medians = np.log([1.5, *(0.5 * np.ptp(own) for own in edges)])

    def log_posterior(vectors):
        mean, scales, cells = vectors[:, :1], np.exp(vectors[:, 1:4]), vectors[:, 4:]
        correlations = []
        for own, scale in zip(edges, scales.T[1:], strict=True):
            centres = (own[1:] + own[:-1]) / 2
            d = np.sqrt(5) * np.abs(centres[:, None] - centres) / scale[:, None, None]
            correlations.append((1 + d + d**2 / 3) * np.exp(-d) + 1e-7 * np.eye(len(centres)))
        covariance = scales[:, :1, None] ** 2 * np.einsum("wab,wcd->wacbd", *correlations).reshape(-1, 6, 6)
        offsets = cells - mean
        field = (offsets * np.linalg.solve(covariance, offsets[..., None])[..., 0]).sum(axis=1)
        prior = stats.norm.logpdf(vectors[:, 1:4], medians, [0.8, 1, 1]).sum(axis=1)
        return cells @ counts - np.exp(cells) @ exposure - (field + np.linalg.slogdet(covariance)[1]) / 2 + prior

    start = np.r_[-2, medians, np.full(6, -2.0)] + 0.2 * np.random.default_rng(1).standard_normal((200, 10))
    sampler = emcee.EnsembleSampler(200, 10, log_posterior, vectorize=True)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(1).get_state()), 3000)
    draws = sampler.get_chain(discard=1000, thin=10, flat=True)
    return draws, np.exp(draws[:, 4:]) * np.outer(*map(np.diff, edges)).ravel()


def test_the_posterior_is_that_of_a_plain_sampler():
    planets = toy.candidates(2)
    ours = cr.fit(toy.survey(planets), COARSE, poisson={"effective_samples": 20_000})
    draws, rates = plain_draws(planets)
    pairs = [
        (ours.posterior["mean"], draws[:, 0]),
        (np.log(ours.posterior["amplitude"]), draws[:, 1]),
        (np.log(ours.posterior["radius_scale"]), draws[:, 3]),
        (ours.posterior["F0"], rates.sum(axis=1)),
        (ours.rate(period=(130, 400), radius=(0.75, 1.2)), rates[:, 3]),
    ]
    for own, plain in pairs:
        expected = np.quantile(plain, [0.16, 0.5, 0.84])
        assert np.quantile(own, [0.16, 0.5, 0.84]) == pytest.approx(expected, abs=0.1 * np.ptp(expected))


def test_it_has_enough_cells_and_samples_and_passes_its_check(fit):
    assert min(fit.rate_map()["median"].shape) >= 30
    assert all(values.attrs["effective_samples"] > 700 for values in fit.posterior.values())
    assert fit.check().passed


@pytest.mark.parametrize(
    "box", [known.DOMAIN, {"period": (3, 20), "radius": (1, 1.7)}, {"period": (9, 77), "radius": (2.1, 3)}]
)
def test_box_rates_hold_the_truth(fit, truth, box):
    rate = fit.rate(**box)
    assert abs(rate.median() - known.rate_in(truth, **box)) < 3 * rate.std() < 0.5 * rate.median()


def test_boxes_add_up_wherever_their_edges_fall(fit):
    parts = fit.rate(radius=(1, 1.2345)) + fit.rate(radius=(1.2345, 4))
    assert parts.to_numpy() == pytest.approx(fit.posterior["F0"].to_numpy(), rel=1e-5)


def test_it_finds_the_valley(fit):
    low, valley, high = fit.density(period=12, radius=[1.3, 1.77, 2.4]).median(["chain", "draw"]).to_numpy()
    assert valley < 0.7 * min(low, high)


def test_it_says_where_it_is_only_its_prior():
    fit = cr.fit(toy.survey(toy.candidates(1)), "map", quick_look=True)
    prior_only = fit.rate_map()["prior_only"]
    assert prior_only[-1, 0] and not prior_only[0, -1]
    assert fit.rate(period=(300, 400), radius=(0.75, 0.9)).attrs["at_prior_limit"]
    assert not fit.rate(period=(50, 100), radius=(1.8, 2.5)).attrs["at_prior_limit"]


def test_with_no_candidates_it_gives_a_limit_near_the_usual_one():
    flat = 0 * toy.grid() + 200
    total = cr.fit(cr.Survey(toy.candidates(1)[:0], flat), COARSE).posterior["F0"]
    assert total.attrs["is_upper_limit"] and float(total.quantile(0.95)) == pytest.approx(3 / 200, rel=0.3)


def test_abc_is_refused():
    with pytest.raises(cr.ClusterratesError, match="ABC cannot fit a map"):
        cr.fit(toy.survey(toy.candidates(1)), "map", method="abc")


def test_its_mean_cannot_be_fixed():
    with pytest.raises(cr.ClusterratesError, match="mean is set by the number of candidates"):
        cr.fit(toy.survey(toy.candidates(1)), COARSE | {"fixed": {"mean": -2}})
