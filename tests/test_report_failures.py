"""A report is whole whatever a run could not make, and whatever numbers it did."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from reports import changed, draw_all, named, undrawn_files

from clusterrates.errors import InputError
from clusterrates.report import build, console
from clusterrates.report.figures.drawing import Drawing, render
from clusterrates.report.sections import population
from clusterrates.results.estimates import FIT

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
MESSAGE = "=did not <converge>\n  after 40,000 steps"


def failing(results, has_failed):
    outputs = results.record["outputs"]
    failed = [entry for entry in outputs if has_failed(entry)]
    failures = [entry | {"message": MESSAGE} for entry in failed]
    return changed(results, outputs=[entry for entry in outputs if entry not in failed], failures=failures)


LOSSES = {
    "everything": lambda entry: True,
    "every posterior": lambda entry: entry["kind"] == "posterior",
    "all but the posteriors": lambda entry: entry["kind"] != "posterior",
    "the reference catalog": lambda entry: entry.get("catalog") == "dr25",
    "the first model": lambda entry: entry.get("model") == "power_law",
    "the corrected fits": lambda entry: entry.get("reliability"),
    "the first score cut": lambda entry: entry.get("score_cut") == 0,
    "one swept catalog": lambda entry: entry.get("sweep_catalog") == 1,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_failures_are_named_first_and_the_rest_is_reported(full_run, loss):
    results = failing(full_run.results, LOSSES[loss])
    first = results.failures[0]["name"]
    assert console.summary(results).splitlines()[1] == f"  {first}: =did not <converge> after 40,000 steps"
    files = undrawn_files(results)
    assert set(build.ALWAYS_WRITTEN) <= files.keys()
    page = files["report.html"].decode()
    assert re.findall("<h2>(.*)</h2>", page)[0] == "Failures"
    assert "=did not &lt;converge&gt;" in page
    assert not re.search(r"\bnan\b", page)
    failures = pd.read_csv(io.BytesIO(files["tables/failures.csv"]))
    assert failures["name"].tolist() == [entry["name"] for entry in results.failures]
    assert set(failures["message"]) == {f"'{MESSAGE}"}

    for name, kind, labels in (("all_rates", "posterior", FIT), ("sweep", "sweep", ["sweep_catalog"])):
        whole = full_run.results.tables[name]
        kept = [not LOSSES[loss](row | {"kind": kind}) for row in whole[labels].to_dict("records")]
        remaining = results.tables[name]["upper_limit"] if name in results.tables else []
        assert sorted(remaining) == sorted(whole.loc[kept, "upper_limit"])


def test_every_figure_is_drawn_from_a_random_half_of_the_results(full_run):
    rng = np.random.default_rng(2)
    assert len(draw_all(failing(full_run.results, lambda entry: rng.random() < 0.5))) > 10


def test_a_failed_fit_is_a_dash_and_asking_for_it_says_why(full_run):
    results = failing(full_run.results, lambda entry: entry.get("catalog") == "dr25" and entry.get("reliability"))
    assert named(results)["summary"].rows[0].cells[2] == "–"
    with pytest.raises(InputError, match="could not make poisson/dr25/0/corrected/posterior: =did not"):
        results.posterior("dr25")


def test_constant_huge_and_tiny_draws_are_drawn_and_readable(grid_run, monkeypatch):
    extremes = {
        "F0": lambda draws: 0 * draws + 0.45,
        "alpha": lambda draws: 1 + 3e-16 * np.sign(draws - draws.median()),
        "beta": lambda draws: 1e250 * draws,
        "Gamma_earth": lambda draws: 1e-250 * draws,
        "F1": lambda draws: 0 * draws,
        "zeta_earth": lambda draws: (draws / draws.median()) ** 80,
        "eta_earth_sag13": lambda draws: 1e-310 * draws,
    }

    def change(entry, stored):
        if entry["kind"] != "posterior":
            return stored
        return stored.assign({name: stored[name].copy(data=alter(stored[name])) for name, alter in extremes.items()})

    results = changed(grid_run.results, change)
    # Parameters such as these give no density to draw.
    monkeypatch.setattr(population, "blocks", lambda digest: [])
    assert {"figure06_posteriors", "corner_poisson_corrected"} <= draw_all(results).keys()
    assert max(len(word) for word in console.summary(results).split()) < 20


def test_a_run_with_no_candidates_and_no_completeness_has_its_figures(grid_run):
    def change(entry, stored):
        if entry["kind"] == "candidates":
            return stored.iloc[:0]
        if entry["kind"] == "predicted_counts":
            return stored.assign(observed=0.0, predicted=0.0, predicted_lower=0.0, predicted_upper=0.0)
        return 0 * stored if entry["kind"] == "completeness" else stored

    results = changed(grid_run.results, change)
    assert {"figure03_candidates", "predicted_counts"} <= draw_all(results).keys()
    assert results.tables["candidate_counts"][["total", "in_domain"]].to_numpy().tolist() == [[0, 0]]
    assert undrawn_files(results)["tables/candidates.csv"].startswith(b"catalog,score_cut,event_id,")


def test_a_figure_that_cannot_be_drawn_costs_only_itself(grid_run, caplog):
    first, *others = (job.args[0] for job in build.figure_jobs(grid_run.results))
    broken = render(first, lambda sheet: int("<many>"), {}, "", {})
    files = build.files(grid_run.results, [broken, *map(Drawing, others)])
    assert re.search("could not be drawn: ValueError.*&lt;many&gt;", files["report.html"].decode())
    assert f"figures/{first}.pdf" not in files
    assert f"figures/{others[0]}.pdf" in files
    assert first in caplog.text
