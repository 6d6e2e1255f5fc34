"""Upper limits, small rates and marked quantities, in every place that a run shows them."""

import re
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
import pandas as pd
import pytest
import toy
from reports import blocks, changed, draw_all, named

import clusterrates
from clusterrates.report import console
from clusterrates.report.blocks import Estimate, Table
from clusterrates.results.estimates import select

EDGES = {"period_edges": [50, 100, 400], "radius_edges": [0.75, 1.5, 2.5]}
# Of the 12 candidates, 4 lie on the edge at 100 d, and none is smaller than 1.5 Earth radii.
PERIODS = [60, 70, 80, 100, 100, 100, 100, 150, 200, 250, 300, 400]
COUNTS = {"rate_1_1": 0, "rate_1_2": 3, "rate_2_1": 0, "rate_2_2": 9}


@pytest.fixture(scope="module")
def sparse(client, tmp_path_factory):
    """Few candidates on ten million stars, in two catalogs. In `false`, every reliability is 0."""
    folder = tmp_path_factory.mktemp("sparse")
    toy.grid(stars=1e7).to_dataframe().to_csv(folder / "grid.csv")
    catalogs = {}
    for name, reliability in {"true": 1.0, "false": 0.0}.items():
        toy.table(PERIODS, np.linspace(1.6, 2.4, 12), reliability).to_csv(folder / f"{name}.csv", index=False)
        catalogs[name] = {"candidates": f"{name}.csv", "completeness": "grid.csv"}
    config = {"catalogs": catalogs, "models": {"bins": {"kind": "bins", **EDGES}}, "poisson": {"bootstrap": 50}}
    with redirect_stdout(StringIO()) as printed:
        results = clusterrates.run(config, out=folder / "out", data=folder, client=client)
    tables = {path.stem: pd.read_csv(path, dtype={"catalog": str}) for path in (folder / "out/tables").glob("*.csv")}
    return results, tables, printed.getvalue()


def is_limit(rows):
    return (rows["quantity"].map(COUNTS) == 0) | (rows["reliability"] & (rows["catalog"] == "false"))


@pytest.mark.parametrize("name", ["rates", "all_rates", "binned_rates"])
def test_an_upper_limit_has_no_median_in_any_table(sparse, name):
    table = sparse[1][name]
    assert len(table) == 16
    assert table["is_upper_limit"].equals(is_limit(table))
    for column in {"median", "plus", "minus", "lower_68", "lower_95"} & set(table):
        assert table[column].isna().equals(is_limit(table))
    assert (table["upper_limit"] > 0).all()


def test_no_separation_comes_from_an_upper_limit(sparse):
    for name in ("separations", "paired_differences"):
        compared = sparse[1][name][["reliability", "quantity"]].to_numpy().tolist()
        assert compared == [[False, "rate_1_2"], [False, "rate_2_2"]]


def test_a_candidate_on_an_edge_is_listed_once(sparse):
    bins = sparse[1]["binned_rates"]
    assert bins["candidates"].equals(bins["quantity"].map(COUNTS))
    assert set(bins["sample"]) == {"all"}


def test_the_console_gives_limits_as_limits_and_small_rates_with_their_digits(sparse):
    _, tables, printed = sparse
    corrected = printed[printed.index("poisson, with reliability") :]
    rates = select(tables["rates"], reliability=True).set_index(["quantity", "catalog"])
    for quantity, count in COUNTS.items():
        line = next(line for line in corrected.splitlines() if line.startswith(quantity))
        limits = [float(value) for value in re.findall(r"< (\S+)", line)]
        catalogs = ["false"] if count else ["true", "false"]
        assert limits == pytest.approx(list(rates.loc[quantity].loc[catalogs, "upper_limit"]), rel=0.006)
        assert line.count(" +") == (1 if count else 0)
        if count:
            expected = rates.loc[(quantity, "true"), ["median", "plus", "minus"]].tolist()
            assert expected[0] < 5e-4
            shown = re.search(r"(\S+) \+(\S+) -(\S+)", line).groups()
            assert [float(value) for value in shown] == pytest.approx(expected, rel=0.05)


def test_the_page_leads_with_the_fullest_bin_and_gives_limits_as_limits(sparse):
    results = sparse[0]
    agreement, rate, *_ = blocks(results)
    assert "With reliability correction, a catalog gives only an upper limit on the rate at 100–400" in agreement.text
    median = select(results.rates, catalog="true", reliability=True, quantity="rate_2_2")["median"].item()
    assert float(re.search(r"is ([\d.]+) \(", rate.text)[1]) == pytest.approx(median, rel=0.05)
    for name in ("table1_parameters", "bins_1_rates"):
        cells = [cell for row in named(results)[name].rows for cell in row.cells]
        assert sum(isinstance(cell, Estimate) for cell in cells) == 6
        assert sum(str(cell).startswith("< ") for cell in cells) == 10


def test_a_run_with_no_candidates_gives_limits_and_every_figure(client, tmp_path, capsys):
    config = toy.write_survey(tmp_path)
    toy.table([10.0], [8.0]).to_csv(tmp_path / "candidates.csv", index=False)
    rates = clusterrates.run(config, out=tmp_path / "out", data=tmp_path, client=client).rates
    assert rates["median"].isna().equals(~rates["quantity"].isin(["alpha", "beta"]))
    assert select(rates, quantity=["alpha", "beta"])["at_prior_limit"].all()
    assert len(re.findall(r"^F0 +0\.0 +< \S+ \[p\]$", capsys.readouterr().out, re.MULTILINE)) == 1
    page = (tmp_path / "out/report.html").read_text()
    assert "(a 95% upper limit)" in page
    assert "could not be drawn" not in page


def altered(results, quantities, flag):
    """Every fit of these quantities with this flag, and no other quantity with it."""

    def change(entry, stored):
        stored = stored.copy()
        if entry["kind"] == "posterior":
            for name, draws in stored.items():
                draws.attrs[flag] = int(name in quantities)
        if entry["kind"] == "sweep":
            stored[flag] = stored["quantity"].isin(quantities)
        return stored

    return changed(results, change)


def test_a_fit_that_gives_only_limits_shows_no_estimate_of_a_rate(full_run):
    estimates = full_run.results.estimates
    rates = set(estimates.loc[estimates["unit"].str.startswith("planets per star"), "quantity"])
    results = altered(full_run.results, rates, "is_upper_limit")
    for name, table in results.tables.items():
        if "quantity" in table and name != "truth":
            numbers = {"median", "max_separation", "paired_separation", "radius_shift"} & set(table)
            assert select(table, quantity=list(rates))[list(numbers)].isna().all(axis=None), name
    page = blocks(results)
    words = " ".join(getattr(block, "text", "") for block in page[:3])
    assert re.search(r"F₀ \(.*\) is < [\d.]+ \(a 95% upper limit\) with reliability correction", words)
    assert "model_distributions" not in named(results)
    assert all(block.text.startswith("< ") for block in page if getattr(block, "lead_in", "").endswith("zone."))

    figures = draw_all(results)
    for name in ("figure08_score_cuts", "figure10_methods", "subsamples", "bins_1", "habitable_zone", "sweep"):
        markers = [line for axes in figures[name].axes for line in axes.lines if line.get_marker() in ("o", "D")]
        shown = [line for line in markers if np.isfinite(np.asarray(line.get_ydata(), float)).any()]
        assert {line.get_markerfacecolor() for line in shown} == {"white"}, name
    assert not any(axes.collections for axes in figures["figure06_posteriors"].axes)


@pytest.mark.parametrize(("flag", "mark", "typed"), [("extrapolated", "†", "[e]"), ("at_prior_limit", "‡", "[p]")])
def test_a_marked_quantity_is_marked_wherever_it_appears(full_run, flag, mark, typed):
    marked = ["F0", "eta_optimistic", "rate_1_2"]
    results = altered(full_run.results, marked, flag)
    with_quantities = {name: table for name, table in results.tables.items() if "quantity" in table and name != "truth"}
    assert {"rates", "separations", "paired_differences", "habitable_zone", "error_budget"} < with_quantities.keys()
    for name, table in with_quantities.items():
        assert table[flag].equals(table["quantity"].isin(marked)), name

    printed = console.summary(results)
    assert all(typed in line for line in printed.splitlines() if line.startswith("F0"))
    assert not any(typed in line for line in printed.splitlines() if line.startswith("F1"))
    assert re.search(rf"^{re.escape(typed)} .*eta_optimistic of habitable_zone", printed, re.MULTILINE)

    parts = named(results)
    for table in (part for part in parts.values() if isinstance(part, Table)):
        for row in table.rows:
            line = " ".join(map(str, row.cells))
            if "F₀" in line or "eta_optimistic" in line:
                assert mark in line, table.name
                assert mark in table.note, table.name
    for name in ("figure06_posteriors", "figure08_score_cuts", "subsamples", "error_budget", "habitable_zone"):
        assert mark in "".join(parts[name].draw.keywords["quantities"].values()), name
    for name in ("summary", "paired_bootstrap", "bins_1_rates", "sweep_summary"):
        assert any(mark in str(cell) for row in parts[name].rows for cell in row.cells), name
