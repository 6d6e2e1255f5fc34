import emcee
import numpy as np
import pytest
from scipy import signal, stats

from clusterrates.errors import ConvergenceError
from clusterrates.sampling.autocorrelation import autocorrelation_time, time_in_short_chains
from clusterrates.sampling.chains import sample_ensembles
from clusterrates.sampling.optimize import maximize_each
from clusterrates.sampling.parameters import Parameter, Prior
from clusterrates.sampling.shared import distinct_samples, improved_draws, sample_shared

CENTRES = np.linspace(-1, 1, 10)[:, None]


def sample(log_density, dimensions=2, max_steps=20_000, seed=1, **changes):
    options = {"ensembles": 10, "walkers": 8, "effective_samples": 800, "keep_steps": 50, "max_steps": max_steps}
    return sample_ensembles(
        log_density, "xyz", np.zeros(dimensions), rng=np.random.default_rng(seed), **options | changes
    )


def banana(x, width=0.5, centres=CENTRES):
    return -0.5 * ((x[..., 0] - centres) ** 2 + ((x[..., 1] - 0.5 * x[..., 0] ** 2) / width) ** 2)


def matches_the_banana(draws, centres=CENTRES):
    across, along = (draws[..., 1] - 0.5 * draws[..., 0] ** 2) / 0.5, draws[..., 0] - centres
    return min(stats.kstest(values.ravel(), "norm").pvalue for values in (across, along)) > 1e-3


def test_each_ensemble_samples_its_own_target():
    draws = sample(banana).draws
    assert matches_the_banana(draws)
    assert draws[..., 0].mean(axis=(0, 2)) == pytest.approx(CENTRES[:, 0], abs=0.2)


def test_a_wrong_target_fails_that_check():
    assert not matches_the_banana(sample(lambda x: banana(x, width=0.6)).draws)


def test_stock_emcee_finds_the_same_posterior():
    """A skewed and curved target, with each ensemble's own centre. Stock emcee samples the last of them."""

    def log_density(x):
        return banana(x, width=0.8) - np.logaddexp(0, -2 * x[..., 1])

    batched = sample(log_density, effective_samples=4000, keep_steps=500).draws[:, -1].reshape(-1, 2)
    start = emcee.State(
        np.random.default_rng(1).standard_normal((200, 2)), random_state=np.random.RandomState(1).get_state()
    )
    sampler = emcee.EnsembleSampler(200, 2, lambda x: log_density(x[None])[-1], vectorize=True)
    sampler.run_mcmc(start, 800)
    stock = sampler.get_chain(discard=200, flat=True)
    levels = [0.05, 0.16, 0.5, 0.84]
    difference = np.quantile(batched, levels, axis=0) - np.quantile(stock, levels, axis=0)
    assert np.abs(difference / stock.std(axis=0)).max() < 0.12
    assert np.corrcoef(batched.T)[0, 1] == pytest.approx(np.corrcoef(stock.T)[0, 1], abs=0.04)


def test_the_seed_decides_the_draws():
    first, again, other = (sample(lambda x: -(x**2).sum(axis=-1), seed=seed).draws for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).all()


def test_logits_keep_the_prior_flat():
    prior = Prior([Parameter("x", 2, 5, 3)])
    draws = prior.from_logit(sample(prior.in_logits(lambda x: 0 * x[..., 0]), dimensions=1).draws)
    assert stats.kstest(draws.ravel(), stats.uniform(2, 3).cdf).pvalue > 1e-3


def test_a_short_chain_is_extended_until_long_enough():
    chains = sample(banana)
    assert chains.steps >= 100 * chains.time.max() > 200


def test_a_chain_that_cannot_converge_fails_saying_so():
    with pytest.raises(ConvergenceError, match="too short or stuck"):
        sample(lambda x: np.cos(3000 * x).sum(axis=-1) * 40 - (x**2).sum(axis=-1), max_steps=500)


def test_a_chain_at_its_limit_is_kept_only_with_the_stated_effective_samples():
    chains = sample(banana, max_steps=150, effective_samples=5000, enough_at_limit=50)
    assert 50 <= chains.steps * 8 / chains.time.max() < 5000
    with pytest.raises(ConvergenceError):
        sample(banana, max_steps=150, effective_samples=5000, enough_at_limit=2000)


def test_a_posterior_that_is_zero_everywhere_fails():
    with pytest.raises(ConvergenceError, match="zero"):
        sample(lambda x: np.full(x.shape[:2], -np.inf))


def test_autocorrelation_time_matches_theory_and_emcee():
    chain = signal.lfilter([1], [1, -0.8], np.random.default_rng(1).standard_normal((20_000, 1, 8, 1)), axis=0)
    time = autocorrelation_time(chain)[0, 0]
    assert time == pytest.approx(1.8 / 0.2, rel=0.07)
    assert time == pytest.approx(emcee.autocorr.integrated_time(chain[:, 0])[0], rel=0.02)


def test_one_stuck_walker_lengthens_the_time():
    chain = np.random.default_rng(1).standard_normal((500, 2, 8, 1))
    chain[:, 1, 0] = 3 + 0.01 * chain[:, 1, 0]
    healthy, stuck = autocorrelation_time(chain)[:, 0]
    assert healthy < 1.3 and stuck > 100


def test_many_peaks_are_found_at_once():
    peaks = maximize_each(banana, np.zeros(2), np.diag([1, 0.6]), len(CENTRES))
    assert peaks == pytest.approx(np.hstack([CENTRES, 0.5 * CENTRES**2]), abs=0.05)


def shifted_bananas(shifts):
    return lambda points: banana(points - shifts[:, None], centres=0)


def rough_draws(log_posterior, rng):
    return improved_draws(log_posterior, rng.standard_normal((300, 2)), 6, 1e4, rng)[0]


def test_shared_draws_give_each_posterior_its_own():
    rng = np.random.default_rng(1)
    shifts = np.array([[0, 0], [0.6, 0], [0, -0.4]])
    draws = sample_shared(shifted_bananas(shifts), rough_draws(shifted_bananas(shifts), rng), 8000, 12_000, rng)
    # Draws repeat, so only as many are tested as they are worth.
    some = draws[:, :2000]
    assert all(matches_the_banana(own - shift, centres=0) for own, shift in zip(some, shifts, strict=True))
    assert not matches_the_banana(some[1], centres=0)


def test_posteriors_that_do_not_overlap_with_the_proposal_are_not_shared():
    rng = np.random.default_rng(1)

    def needles(points):
        return -0.5 * (((points - np.arange(40)[:, None, None]) / 0.002) ** 2).sum(axis=-1)

    assert sample_shared(needles, rng.uniform(0, 40, (500, 2)), 50, 1000, rng) is None


def test_repeated_draws_count_once():
    values = np.random.default_rng(1).random(500)
    assert distinct_samples(np.repeat(values, 7)) == pytest.approx(500)


def test_the_time_of_short_chains_is_not_hidden_by_their_own_means():
    rng = np.random.default_rng(1)
    draws = rng.standard_normal((400, 40, 1))
    for step in range(1, 40):
        draws[:, step] = 0.6 * draws[:, step - 1] + 0.8 * draws[:, step]
    assert time_in_short_chains(draws + 0.3 * rng.standard_normal((400, 1, 1))) == pytest.approx(4, rel=0.15)


def test_a_false_peak_of_an_approximate_density_is_seen_through():
    rng = np.random.default_rng(1)
    exact = shifted_bananas(np.zeros((1, 2)))

    def approximate(points):
        return exact(points) + 60 * (points[..., 1] < -2.5)

    rough = rough_draws(exact, rng)
    assert matches_the_banana(sample_shared(approximate, rough, 8000, 6000, rng, exact)[0, :2000], centres=0)
    unaided = sample_shared(approximate, rough, 8000, 6000, rng)
    assert unaided is None or not matches_the_banana(unaided[0, :2000], centres=0)
