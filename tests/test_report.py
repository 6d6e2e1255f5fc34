"""What the report of a finished run says, checked against the run's own tables."""

import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from reports import blocks, changed, draw_all, named, number, undrawn_files

from clusterrates.report import build, latex, quantities, text
from clusterrates.report.blocks import Estimate, Figure, Omitted, Paragraph, Row, Table
from clusterrates.results.estimates import select

AWKWARD = r"<script>alert(1)</script> $\input{/x}$ 5% a_b & #^~ é星"


@pytest.fixture(scope="module")
def renamed(full_run):
    config = full_run.results.record["config"]
    labels = (AWKWARD, "[1] *", "=cmd", "_x")
    catalogs = {
        name: entry | {"label": label} for (name, entry), label in zip(config["catalogs"].items(), labels, strict=False)
    }
    config = config | {"title": AWKWARD, "note": AWKWARD, "catalogs": config["catalogs"] | catalogs}
    config["downloads"] = {"mirrors": {"https://a.example/": "https://user:secret@b.example/x?token=secret"}}
    return changed(
        full_run.results, config=config, left_out=[[AWKWARD, AWKWARD, 3, AWKWARD]], input_hashes={AWKWARD: "0"}
    )


@pytest.mark.parametrize("run", ["full_run", "grid_run"])
def test_each_table_and_figure_of_the_paper_is_there_or_explained(run, request):
    run = request.getfixturevalue(run)
    covered = {"Table": set(), "Figure": set()}
    for block in blocks(run.results):
        if isinstance(block, Omitted):
            assert block.why
            for kind, first, link, last in re.findall(r"(Table|Figure)s? (\d+)(?: (and|to) (\d+))?", block.what):
                covered[kind] |= (
                    set(range(int(first), int(last or first) + 1)) if link != "and" else {int(first), int(last)}
                )
        elif isinstance(block, Table):
            covered["Table"].add(block.number)
            assert (run.out / "tables" / f"{block.name}.tex").is_file()
            assert {len(row.cells) for row in block.rows if row.kind != "heading"} == {len(block.header)}
        elif isinstance(block, Figure):
            covered["Figure"].add(block.number)
            assert (run.out / "figures" / f"{block.name}.pdf").read_bytes().startswith(b"%PDF")
            assert (run.out / "figures" / f"{block.name}.png").read_bytes().startswith(b"\x89PNG")
    assert covered["Table"] - {None} == set(range(1, 7))
    assert covered["Figure"] - {None} == set(range(1, 14))


def test_every_feature_has_its_part(full_run):
    wanted = {"sweep", "estimators", "model_criteria", "bins_1", "subsamples", "error_budget", "habitable_zone"}
    wanted |= {"vetting_residuals", "predicted_counts", "corner_poisson_corrected", "abc_generations"}
    assert wanted <= named(full_run.results).keys()


def test_each_cell_of_tables_1_to_3_is_the_number_under_its_labels(full_run):
    results = full_run.results
    tables, checked = named(results), 0
    by_symbol = {quantities.symbol(quantity): quantity for quantity in results.rates["quantity"]}
    for name, method in (("table1_parameters", "poisson"), ("table2_rates", "poisson"), ("table3_abc", "abc")):
        for row in tables[name].rows:
            if row.kind == "heading":
                corrected = {"With reliability correction": True, "Without reliability correction": False}[row.cells[0]]
                continue
            cells = dict(zip(tables[name].header, row.cells, strict=True))
            labels = {
                "quantity": by_symbol[cells["Quantity"]],
                "score_cut": float(cells["Score cut"]),
                "reliability": corrected,
            }
            for catalog in results.config.catalogs:
                (rate,) = select(results.rates, method=method, catalog=catalog, **labels).itertuples()
                cell = cells[results.label(catalog)]
                shown = [number(value) for value in (cell.median, cell.plus, cell.minus)]
                assert shown == pytest.approx(
                    [rate.median, rate.plus, rate.minus], abs=0.051 * min(rate.plus, rate.minus)
                )
                assert ("†" in cell.mark, "‡" in cell.mark) == (rate.extrapolated, rate.at_prior_limit)
                checked += 1
            separation = select(results.tables["separations"], method=method, **labels)["max_separation"].item()
            paired = select(results.tables["paired_differences"], **labels)["paired_separation"].max()
            assert number(cells["Max. sep. (σ)"]) == pytest.approx(separation, abs=0.0051)
            assert number(cells["Paired (σ)"]) == pytest.approx(paired, abs=0.051)
    assert checked == len(select(results.rates, method=["poisson", "abc"]))


@pytest.mark.parametrize(
    ("apart", "words"),
    [((3, 0.5), ("disagree", "agree within")), ((0.2, 1.5), ("agree within", "differ by more"))],
)
def test_the_answer_follows_the_numbers(full_run, apart, words):
    results = changed(full_run.results)
    rates = results.estimates
    offset = np.where(rates["reliability"], apart[1], apart[0]) * (rates["catalog"] == rates["catalog"][0])
    results.estimates = rates.assign(median=1 + 0.1 * np.sqrt(2) * offset, plus=0.1, minus=0.1)
    lead = next(block.text for block in blocks(results) if getattr(block, "prominent", False))
    for sentence, sigmas, word in zip(lead.split("With reliability"), apart, words, strict=True):
        assert f" {word}" in sentence
        assert f"{sigmas:.2f}σ" in sentence


def test_one_catalog_leads_with_its_rate_and_claims_no_simulation(grid_run):
    rate = select(grid_run.results.rates, method="poisson", quantity="F0", reliability=True)["median"].item()
    lead = blocks(grid_run.results)[0].text
    assert number(re.search(r"is ([\d.]+) \(.*\) with reliability", lead)[1]) == pytest.approx(rate, abs=0.001)
    assert "Simulated survey." not in (grid_run.out / "report.html").read_text()


def test_a_simulation_says_so_wherever_its_numbers_go(full_run):
    page = (full_run.out / "report.html").read_text()
    assert page.index("Simulated survey.") < page.index("The answer")
    assert all("Simulated survey." in path.read_text() for path in (full_run.out / "tables").glob("*.tex"))
    truth = select(full_run.results.tables["truth"], sample="all", quantity="F0")["truth"].item()
    assert number(named(full_run.results)["summary"].rows[-1].cells[1]) == pytest.approx(truth, rel=0.005)


def test_published_values_stand_under_ours(grid_run):
    labels = grid_run.results.rates.query("reliability and quantity == 'F0'").iloc[0]
    row = labels[["method", "catalog", "score_cut", "quantity"]].to_dict()
    published = [row | {"reliability": True, "median": 0.444, "plus": 0.09, "minus": 0.07}]
    rows = named(changed(grid_run.results, published=published))["summary"].rows
    assert rows[1] == Row(["published", "–", Estimate("0.444", "0.090", "0.070")], "published")


def calibration_of(results, fits, truths):
    """A calibration whose surveys gave these fits of F0. Every fit is 0.1 wide."""
    median = fits["median"]
    limits = {"lower_95": median - 0.2, "lower_68": median - 0.1, "upper_68": median + 0.1, "upper_95": median + 0.2}
    fits = fits.assign(method="poisson", score_cut=0.0, quantity="F0", plus=0.1, minus=0.1, **limits)
    by_name = {f"survey {seed}": own.drop(columns="seed") for seed, own in fits.groupby("seed")}
    outputs = [{"name": name, "kind": "calibration", "seed": seed} for seed, name in enumerate(by_name)]
    truth = [{"model": "power_law", "sample": name, "quantity": "F0", "truth": value} for name, value in truths.items()]
    record = results.record | {"format": 2, "outputs": outputs, "truth": truth}
    return type(results)(record, lambda name: by_name[name].assign(upper_limit=by_name[name]["median"] + 0.16))


def test_a_calibration_reports_its_bias_and_coverage(full_run):
    fits = pd.MultiIndex.from_product(
        [range(4), full_run.results.config.catalogs, [False, True]], names=["seed", "catalog", "reliability"]
    ).to_frame(index=False)
    fits = fits.assign(median=np.where(fits["reliability"], 0.45, 0.6), sample="all", extrapolation="")
    results = calibration_of(full_run.results, fits.assign(at_prior_limit=~fits["reliability"]), {"all": 0.45})
    page = undrawn_files(results)["report.html"].decode()
    assert re.search(
        r"Without reliability correction, F₀‡[^<]* 1\.50σ over 4 surveys[^<]* in 0% of them[^<]* 100%", page
    )
    assert re.search(r"With reliability correction, F₀ [^<]* 0\.00σ over 4 surveys[^<]* in 100% of them", page)
    draw_all(results)

    # Corrected fits alone, of two samples and two extrapolations, must not be pooled.
    corrected = select(fits, reliability=True)
    parts = [corrected.assign(sample=s, extrapolation=e) for s in ("all", "G") for e in ("constant", "zero")]
    results = calibration_of(full_run.results, pd.concat(parts, ignore_index=True), {"all": 0.45, "G": 0.65})
    whole, part, *rest = blocks(results)
    assert "(bracket) with no score cut has a bias of 0.00σ" in whole.text
    assert "subsample G with no score cut has a bias of −2.00σ" in part.text
    assert len({block.title for block in rest if isinstance(block, Figure)}) == 6

    # Surveys that failed are named first, and not counted.
    outputs = results.record["outputs"]
    for kept in (3, 0):
        failures = [entry | {"message": "no luck"} for entry in outputs[kept:]]
        page = undrawn_files(changed(results, outputs=outputs[:kept], failures=failures))["report.html"].decode()
        assert re.findall("<h2>(.*)</h2>", page)[0] == "Failures"
        assert set(re.findall(r"over (\d+) surveys", page)) == ({"3"} if kept else set())


def test_given_surfaces_get_no_posterior(full_run):
    def given(entry, stored):
        if entry["kind"] != "vetting":
            return stored
        stored = stored.isel(draw=[0]).copy()
        for values in stored.values():
            values.attrs["given"] = np.outer([1, 0.1, 0.1], abs(values)).squeeze().tolist()
        return stored

    results = changed(full_run.results, given)
    figure = named(results)["figure05_reliability"]
    assert "no posterior" in figure.caption
    assert {len(draws) for panel in figure.draw.keywords["panels"].values() for draws in panel.values()} == {1}
    assert any(
        "leave out the uncertainty of V" in block.text for block in blocks(results) if isinstance(block, Paragraph)
    )


def test_smooth_surfaces_are_checked_and_not_tabulated(full_run):
    def failing_f(entry, stored):
        if entry["kind"] == "residuals":
            is_bad = (stored["surface"] == "observed_rate") & (entry["catalog"] == "dr25") & (entry["score_cut"] == 0)
            stored = stored.assign(p_value=xr.where(is_bad, 0.00025, 0.4))
        return stored

    results = changed(full_run.results, failing_f)
    assert len(results.tables["vetting_fits"]) > 400
    assert "logit(" not in undrawn_files(results)["report.html"].decode()
    assert named(results)["residual_check"].rows[0].cells == ["DR25", "0", "0.40", "0.40", "0.00025"]
    (said,) = [block.text for block in blocks(results) if getattr(block, "lead_in", "") == "Residual check."]
    assert said.endswith("may bias the rates: F of DR25 with no score cut.")


def test_each_drawn_distribution_integrates_to_the_rate_with_the_models_slope(full_run):
    results = full_run.results
    fitted = select(results.rates, method="poisson", catalog="dr25", score_cut=0, reliability=True)
    medians = fitted.set_index("quantity")["median"]
    ((_, by_catalog),) = named(results)["model_distributions"].draw.keywords["models"]
    for axis, exponent in (("radius", "alpha"), ("period", "beta")):
        draws = by_catalog["dr25"]()[axis]
        log_nodes = np.log(draws[axis].to_numpy())
        assert np.median(np.trapezoid(draws, log_nodes)) == pytest.approx(medians["F0"], rel=0.1)
        assert np.median(np.polyfit(log_nodes, np.log(draws).T, 1)[0]) == pytest.approx(medians[exponent] + 1, abs=0.15)


def with_output(results, kind, table):
    """The results with one more stored table."""
    record = results.record | {"outputs": [*results.record["outputs"], {"name": "added", "kind": kind}]}
    load = changed(results).load
    return type(results)(record, lambda name: table if name == "added" else load(name))


def test_noise_sources_are_counted(full_run):
    noise = pd.DataFrame({"star_id": range(5), "source": ["fits"] * 3 + ["cdpp"] * 2})
    page = blocks(with_output(full_run.results, "star_noise", noise))
    (said,) = [block.text for block in page if getattr(block, "lead_in", "") == "Noise."]
    assert said.startswith("3 stars take their noise from their FITS files. 2 have missing")


def test_rows_that_a_fit_left_out_join_the_ledger_once(grid_run):
    row = {"table": "candidates.csv", "reason": "completeness is zero", "rows": 2, "examples": "a, b"}
    results = changed(grid_run.results, left_out=[["stars.csv", "missing teff", 1, "7"]])
    results = with_output(results, "left_out", pd.DataFrame([row, row]))
    assert results.tables["left_out"].to_numpy().tolist() == [["stars.csv", "missing teff", 1, "7"], [*row.values()]]
    assert named(results)["rows_left_out"].rows[1].cells == ["candidates.csv", "completeness is zero", "a, b", "2"]


def test_names_stay_text_on_the_page_and_secrets_stay_off_it(renamed):
    page = undrawn_files(renamed)["report.html"].decode()
    assert "<script" not in page
    assert page.count("&lt;script&gt;alert(1)&lt;/script&gt; $\\input{/x}$ 5% a_b &amp; #^~ é星") > 10
    assert "https://b.example/x" in page
    assert "secret" not in page


def test_every_table_compiles_as_aastex_whatever_its_names(renamed, tmp_path):
    if not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "aastex631.cls"], capture_output=True).returncode:
        pytest.skip("pdflatex with AASTeX 6.3.1 is not installed")
    tables = [data for name, data in undrawn_files(renamed).items() if name.endswith(".tex")]
    every_character = "".join(map(chr, range(0x250))) + "αΓ₀₁⊕††−–σ"
    extreme = [text.estimate(-1.2e-9, 3e40, 1234.5, "†‡"), text.significant(1e-9), text.estimate(1, np.inf, np.nan)]
    tables.append(latex.deluxetable(Table("extreme", "Numbers", "abc", [Row(extreme)]), "").encode("ascii"))
    tables.append(latex.deluxetable(Table("all", every_character, ["a"], [Row([every_character])]), "").encode("ascii"))
    body = b"\\clearpage\n".join(tables)
    (tmp_path / "paper.tex").write_bytes(
        b"\\documentclass{aastex631}\\begin{document}\nTables.\n" + body + b"\\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout


def test_a_second_drawing_in_another_process_gives_the_same_bytes(grid_run):
    jobs = [pickle.loads(pickle.dumps(job)) for job in build.figure_jobs(grid_run.results)]
    files = build.files(grid_run.results, [job() for job in jobs])
    assert [name for name, data in files.items() if (grid_run.out / name).read_bytes() != data] == []


def test_jobs_are_small(full_run):
    assert max(len(pickle.dumps(job)) for job in build.figure_jobs(full_run.results)) < 500_000


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("method", ["poisson", "abc"])
def test_posteriors_open_in_xarray_and_arviz(full_run, method):
    import arviz

    results = full_run.results
    entry = results.outputs("posterior", method=method, model=results.main_model, sample="all")[0]
    posterior = xr.open_zarr(full_run.out / "results.zarr", group=entry["name"], consolidated=False).load()
    assert posterior["F0"].attrs["units"] == "planets per star"
    labels = {name: entry[name] for name in ("method", "catalog", "score_cut", "reliability")}
    rate = select(results.rates, quantity="F0", **labels)["median"].item()
    assert float(posterior["F0"].median()) == pytest.approx(rate)
    summary = arviz.summary(posterior, var_names="F0", kind="stats", round_to="none")
    assert summary["mean"].item() == pytest.approx(float(posterior["F0"].mean()))
