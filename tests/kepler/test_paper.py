"""The paper's tables from the real data on a stand-in sample, against an independent implementation and the paper."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clusterrates as cr
from clusterrates.kepler.paper import paper_rates

HERE = Path(__file__).parent
KEY = ["method", "catalog", "score_cut", "reliability", "quantity"]
PARAMETERS = ["F0", "alpha", "beta"]


@pytest.fixture(scope="module")
def published(run_config, kepler):
    return run_config(HERE / "published_fits.toml", data=kepler)


@pytest.fixture(scope="module")
def rates(published):
    return pd.read_csv(published.out / "tables/rates.csv")


def compare(ours, theirs, key=KEY):
    both = ours.merge(theirs, on=key, suffixes=("", "_theirs"))
    width = both["plus_theirs"] + both["minus_theirs"]
    return both.assign(
        sigmas=2 * (both["median"] - both["median_theirs"]).abs() / width, width=(both["plus"] + both["minus"]) / width
    )


def test_poisson_rates_match_the_independent_implementation(rates, kepler):
    both = compare(rates, pd.read_csv(kepler / "expected/rates.csv"))
    assert len(both) == 224 and both["sigmas"].max() < 0.1
    assert max((both[side] / both[f"{side}_theirs"] - 1).abs().max() for side in ("plus", "minus")) < 0.12


def test_tables_1_and_3_match_the_paper(rates, kepler):
    printed = pd.read_csv(kepler / "expected/paper_rates.csv")
    assert (compare(paper_rates(), printed)[["sigmas", "width"]].to_numpy() == np.tile([0, 1], (280, 1))).all()
    miss = compare(rates[rates["quantity"].isin(PARAMETERS)], printed).groupby("method")["sigmas"]
    assert miss.size().to_dict() == {"abc": 24, "poisson": 96}
    assert miss.max()["poisson"] < 0.7 and miss.max()["abc"] < 1


def test_abc_matches_poisson_and_shows_the_papers_finding(published, rates):
    abc = rates[rates["method"] == "abc"]
    both = compare(abc[abc["quantity"].isin(PARAMETERS)], rates[rates["method"] == "poisson"], KEY[1:])
    assert len(abc) == 56 and both["sigmas"].max() < 0.75 and both["width"].between(0.7, 1.6).all()
    separation = published.results.tables["separations"].query("score_cut == 0 and quantity == 'F0'")
    assert (separation.loc[~separation["reliability"], "max_separation"] > 1.5).tolist() == [True, True]
    assert (separation.loc[separation["reliability"], "max_separation"] < 0.8).tolist() == [True, True]


def test_every_fit_converged(published):
    """test_poisson.py tests that these counts are true."""
    assert (published.results.tables["convergence"].query("method == 'poisson'")["effective_samples"] >= 10_000).all()


def library_posterior(data, case):
    return cr.fit(cr.load_survey(HERE / "published_fits.toml", data=data, **case)).posterior


def test_the_library_agrees_with_the_batch_run_in_every_case(published, kepler):
    cases = [{key: entry[key] for key in ("catalog", "score_cut")} for entry in published.results.outputs("candidates")]
    # Threads, since the sum over stars, which is most of the work, lets go of the interpreter.
    with ThreadPoolExecutor(2) as pool:
        posteriors = list(pool.map(partial(library_posterior, kepler), cases))
    assert len(cases) == 16
    for case, ours in zip(cases, posteriors, strict=True):
        stored = published.results.posterior(**case)
        assert all(abs(ours[name].median() - stored[name].median()) < 0.05 * stored[name].std() for name in stored)


def test_candidate_counts(published):
    counts = pd.read_csv(published.out / "tables/candidate_counts.csv").groupby("catalog", sort=False).agg(list)
    assert counts["total"].tolist() == [
        [1889, 1835, 1818, 1705],
        [1849, 1809, 1796, 1693],
        [1923, 1835, 1818, 1705],
        [1971, 1835, 1818, 1705],
    ]
    assert counts["in_domain"].tolist() == [[108, 91, 86, 64], [99, 89, 85, 64], [122, 91, 86, 64], [128, 91, 86, 64]]


def test_reliability_of_the_papers_own_examples(published):
    fpwg = pd.read_csv(published.out / "tables/candidates.csv").query("catalog == 'fpwg' and score_cut == 0")
    row = fpwg.set_index("name").loc["K00701.03"]
    assert [row["R_FA"], row["reliability"]] == pytest.approx([0.99982523, 0.99702572], abs=1e-7)
    assert row["radius"] == pytest.approx(1.8080943, rel=0.01)
    assert fpwg.set_index("event_id").loc["005706595-03", "reliability"] == pytest.approx(0.777, abs=1e-3)


def test_summed_completeness(published, kepler):
    expected = pd.read_csv(kepler / "expected/summed_completeness_dr25.csv").set_index(["period", "radius"]).to_xarray()
    expected = expected["summed_completeness"]
    found = published.results.get("completeness", catalog="dr25", score_cut=0)["summed_completeness"]
    error = found.sel(expected.coords, method="nearest", tolerance=1e-4).to_numpy() / expected - 1
    assert np.abs(error.where(expected > 0.01 * expected.max())).max() < 0.01


def test_given_fits_are_written_back_as_they_came(published, kepler):
    written, given = (
        pd.read_csv(path) for path in (published.out / "tables/vetting_fits.csv", kepler / "published_fits.csv")
    )
    order = ["catalog", "score_cut", "surface", "parameter"]
    pd.testing.assert_frame_equal(*(table.sort_values(order, ignore_index=True) for table in (written, given)))


def test_refit_of_v_e_and_f(run_config, kepler):
    fits = run_config(HERE / "refit.toml", data=kepler).results.tables["vetting_fits"]
    medians = [1.223, 0.139, 4.53, 15.3, 5.6, 0.980, 1.214, 17.3, 0.9986, 100.3, 0.686, 13.7, 0.980, -158.3]
    half_width = (fits["plus"] + fits["minus"]) / 2
    assert ((fits["median"] - medians).abs() / half_width).max() < 0.4
    assert half_width[6:].tolist() == pytest.approx([0.060, 4.8, 0.0011, 3.6, 0.028, 1.3, 0.004, 3.6], rel=0.25)
