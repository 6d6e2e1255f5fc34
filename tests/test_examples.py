"""The worked examples of docs/beyond.md, on the simulated survey whose truth they should find."""

import re

import numpy as np
import pytest
import toy
from conftest import ROOT, blank_figures

import clusterrates

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture(scope="module")
def example(client, tmp_path_factory):
    # One folder, so that examples reuse the steps that they share.
    out = tmp_path_factory.mktemp("examples")

    def run(name, **changes):
        config = {"extends": str(EXAMPLES / name), "method": {"fit_positions": "centroids"}} | changes
        with blank_figures():
            return clusterrates.run(config, out=out, client=client, quiet=True, replace=True).tables

    return run


def sigmas_from_truth(rows):
    rows = rows[rows["reliability"]].dropna(subset="truth")
    assert len(rows)
    return (
        (rows["median"] - rows["truth"]) / np.where(rows["median"] > rows["truth"], rows["minus"], rows["plus"])
    ).abs()


def test_the_docs_show_the_examples_as_they_are():
    shown = re.findall(r"\(examples/(\w+\.toml)\).*?```toml\n(.*?)```", (ROOT / "docs/beyond.md").read_text(), re.S)
    assert len(shown) == 5 and all((EXAMPLES / name).read_text() == text for name, text in shown)


def test_radii(example):
    tables = example("radii.toml")
    assert sigmas_from_truth(tables["all_rates"]).max() < 3
    shares = tables["error_budget"].set_index("quantity")[["counting", "reliability", "vetting_fits", "radii"]]
    # Keeping each candidate with probability R gives a variance of R (1 - R), against R for counting it.
    reliability = tables["candidates"].query("in_domain")["reliability"]
    expected = (reliability * (1 - reliability)).sum() / reliability.sum()
    assert shares.loc["F0", "reliability"] / shares.loc["F0", "counting"] == pytest.approx(expected, rel=0.7)
    assert shares.loc["F0"].idxmax() == "counting" and shares.loc["F0", "reliability"] > 0.03


def test_subsamples(example):
    rates = example("subsamples.toml")["all_rates"]
    assert rates[rates["quantity"] == "F0"].groupby("sample")["truth"].first().dropna().to_dict() == {
        "G": 0.45,
        "K": 0.675,
    }
    assert sigmas_from_truth(rates).max() < 3


def test_sweep(example):
    sweep = example("sweep.toml", sweep={"catalogs": 3})["sweep"].query("quantity == 'F0'")
    rates = sweep.pivot(index="strictness", columns=["method", "reliability"], values="median")
    assert rates["poisson", False].is_monotonic_decreasing
    assert np.ptp(rates["poisson", True]) < np.ptp(rates["poisson", False]) / 2
    assert (rates["inverse_detection", True] < rates["inverse_detection", False]).all()


def test_habitable_zone(example):
    zone = example("habitable_zone.toml")["habitable_zone"].query("reliability and quantity == 'eta_conservative'")
    held, zero = (zone.set_index("extrapolation").loc[bound] for bound in ("constant", "zero"))
    assert held["median"] < zero["median"] and held["lower_95"] < held["truth"] < zero["upper_95"]


def test_models(example):
    tables = example("models.toml")
    assert tables["model_comparison"].set_index("model")["delta_BIC"].idxmin() == "valley"
    assert sigmas_from_truth(tables["all_rates"]).max() < 3.5
    assert set(tables["all_rates"].query("quantity == 'warm_super_earths'")["model"]) == {
        "power_law",
        "valley",
        "bins",
        "mine",
    }
    assert len(tables["binned_rates"]) == 8


def test_another_survey(grid_run):
    rates = grid_run.results.rates.set_index(["reliability", "quantity"])
    for name, truth in toy.TRUTH.items():
        assert abs(rates["median"][False, name] - truth) < 3 * rates["plus"][False, name]
    assert rates["median"][True, "F0"] / rates["median"][False, "F0"] == pytest.approx(0.8, abs=0.04)


def test_an_empty_bin_gives_an_upper_limit(run_config, tmp_path):
    config = toy.write_survey(tmp_path)
    planets = toy.candidates(1)
    planets[planets["radius"] > 1].to_csv(tmp_path / "candidates.csv", index=False)
    bins = {"kind": "bins", "period_edges": [50, 400], "radius_edges": [0.75, 1, 2.5]}
    table = run_config(config | {"models": {"bins": bins}}, data=tmp_path).results.tables["binned_rates"]
    assert table["is_upper_limit"].tolist() == table["median"].isna().tolist() == [True, False] * 2


def test_every_feature_together_and_awkward_names(full_run):
    rates = full_run.results.rates
    assert set(rates["method"]) == {"poisson", "abc", "@mine"} and rates["median"].notna().all()
    assert full_run.results.posterior("=cmd|<b>é$ ../_#1", 0.6)["F0"].attrs["units"] == "planets per star"
    assert {path.name for path in full_run.out.iterdir() if path.name[0] != "."} == {
        "results.zarr",
        "tables",
        "figures",
        "report.html",
    }
