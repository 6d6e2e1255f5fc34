"""What the report of a finished run says, checked against the run's own tables."""

import json
import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from clusterrates.report import build, latex
from clusterrates.report.blocks import Estimate, Figure, Omitted, Paragraph, Row, Table
from clusterrates.report.calibration import calibration_tables
from clusterrates.report.digest import Digest, select
from clusterrates.report.figures.drawing import Drawing, render
from clusterrates.report.outline import outline
from clusterrates.report.results import Results

AWKWARD = r"<script>alert(1)</script> $\input{/x}$ 5% a_b & #^~ é星"


def blocks(results):
    return [block for section in outline(Digest(results)) for block in section.blocks]


def named(results):
    return {block.name: block for block in blocks(results) if isinstance(block, Table | Figure)}


def changed(results, tables=(), **record):
    """The same stored results, under another record or with other tables."""
    other = Results(json.loads(json.dumps(results.record | record)), results.load)
    other.tables = results.tables | dict(tables)
    return other


def undrawn_files(results):
    figures = [block for block in blocks(results) if isinstance(block, Figure)]
    return build.files(results, [Drawing(figure.name, b"", b"", b"", (1, 1)) for figure in figures])


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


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
    digest, tables, checked = Digest(results), named(results), 0
    quantities = {digest.name(quantity): quantity for quantity in results.rates["quantity"]}
    for name, method in (("table1_parameters", "poisson"), ("table2_rates", "poisson"), ("table3_abc", "abc")):
        for row in tables[name].rows:
            if row.kind == "heading":
                corrected = {"With reliability correction": True, "Without reliability correction": False}[row.cells[0]]
                continue
            cells = dict(zip(tables[name].header, row.cells, strict=True))
            labels = {
                "quantity": quantities[cells["Quantity"]],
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
    rates = full_run.results.tables["all_rates"]
    offset = np.where(rates["reliability"], apart[1], apart[0]) * (rates["catalog"] == rates["catalog"][0])
    rates = rates.assign(median=1 + 0.1 * np.sqrt(2) * offset, plus=0.1, minus=0.1)
    lead = blocks(changed(full_run.results, {"all_rates": rates}))[0].text
    for sentence, sigmas, word in zip(lead.split("With it"), apart, words, strict=True):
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
    rates = grid_run.results.tables["all_rates"]
    rates = rates.assign(
        published_median=np.where(rates["reliability"], 0.444, np.nan), published_plus=0.09, published_minus=0.07
    )
    rows = named(changed(grid_run.results, {"all_rates": rates}))["summary"].rows
    assert rows[1] == Row(["published", "–", Estimate("0.444", "0.090", "0.070")], "published")


def test_an_empty_bin_shows_only_its_upper_limit(full_run):
    bins = full_run.results.tables["binned_rates"]
    bins = bins.assign(is_upper_limit=bins["quantity"] == "rate_1_1")
    table = named(changed(full_run.results, {"binned_rates": bins}))["bins_1_rates"]
    first = select(bins, quantity="rate_1_1", method="poisson", reliability=False).iloc[0]
    cells = dict(zip(table.header, table.rows[1].cells, strict=True))
    assert number(cells[full_run.results.label(first["catalog"])].removeprefix("< ")) == pytest.approx(
        first["upper_limit"], rel=0.05
    )
    assert cells["Max. sep. (σ)"] == "–"


def test_a_binned_main_model_leads_with_its_fullest_bin(full_run):
    record, (model,) = full_run.results.record, full_run.results.record["bins"]
    config = record["config"] | {"models": {model: record["config"]["models"][model]}, "score_cuts": [0]}
    config |= {"subsamples": {}, "estimators": {}, "habitable_zone": None, "sweep": None}
    kinds = ("posterior", "candidates", "completeness", "vetting", "metrics", "predicted_counts")
    outputs = [
        entry
        for entry in record["outputs"]
        if entry["kind"] in kinds and entry.get("model", model) == model and not entry.get("score_cut")
    ]
    results = Results(record | {"config": config, "outputs": outputs}, full_run.results.load)
    bins = select(results.tables["binned_rates"], method="poisson", catalog="dr25", reliability=True)
    fullest, page = bins.loc[bins["candidates"].idxmax()], blocks(results)
    assert f"the rate at {fullest['period_low']:g}–{fullest['period_high']:g}" in page[1].text
    assert number(re.search(r"is ([\d.]+) \(", page[1].text)[1]) == pytest.approx(fullest["median"], abs=0.001)
    assert "Table 2" in [block.what for block in page if isinstance(block, Omitted)]


def test_a_calibration_reports_its_bias_and_coverage(full_run):
    # Every fit is 0.1 wide, and the uncorrected ones lie 1.5 of that above the truth.
    fits = pd.MultiIndex.from_product(
        [range(4), full_run.results.config.catalogs, [False, True]], names=["seed", "catalog", "reliability"]
    ).to_frame(index=False)
    median = np.where(fits["reliability"], 0.45, 0.6)
    limits = {"lower_95": median - 0.2, "lower_68": median - 0.1, "upper_68": median + 0.1, "upper_95": median + 0.2}
    fits = fits.assign(method="poisson", score_cut=0.0, quantity="F0", median=median, plus=0.1, minus=0.1, **limits)
    fits = fits.assign(sample="all", extrapolation="")
    truth = pd.DataFrame({"model": "power_law", "sample": ["all", "G"], "quantity": "F0", "truth": [0.45, 0.65]})
    results = changed(full_run.results, outputs=[])
    results.tables = calibration_tables(fits, truth) | {"truth": truth}
    page = build.files(results, [job() for job in build.figure_jobs(results)])["report.html"].decode()
    assert re.search(r"Without reliability[^<]* 1\.50σ over 4 surveys[^<]* in 0% of them[^<]* in 100%", page)
    assert re.search(r"With reliability[^<]* 0\.00σ over 4 surveys[^<]* in 100% of them", page)

    # Corrected fits alone, of two samples and two extrapolations, must not be pooled.
    corrected = select(fits, reliability=True)
    parts = [corrected.assign(sample=s, extrapolation=e) for s in ("all", "G") for e in ("constant", "zero")]
    results.tables = calibration_tables(pd.concat(parts), truth) | {"truth": truth}
    whole, part, *rest = blocks(results)
    assert "(bracket) with no score cut has a bias of 0.00σ" in whole.text
    assert "subsample G with no score cut has a bias of −2.00σ" in part.text
    figures = [block for block in rest if isinstance(block, Figure)]
    assert len({figure.title for figure in figures}) == 6
    assert render("corrected", figures[0].draw, Digest(results).styles, "").pdf.startswith(b"%PDF")


def test_given_surfaces_get_no_posterior(full_run):
    results = changed(full_run.results)

    def load(name):
        stored = full_run.results.load(name)
        if name in {entry["name"] for entry in results.outputs("vetting")}:
            stored = stored.isel(draw=[0])
            for values in stored.values():
                values.attrs["given"] = [values.item(), 0.1, 0.1]
        return stored

    results.load = load
    figure = named(results)["figure05_reliability"]
    assert "no posterior" in figure.caption
    assert {len(draws) for panel in figure.draw.keywords["panels"].values() for draws in panel.values()} == {1}
    assert any(
        "leave out the uncertainty of V" in block.text for block in blocks(results) if isinstance(block, Paragraph)
    )


def test_noise_sources_are_counted(full_run):
    noise = pd.DataFrame({"star_id": range(5), "source": ["fits"] * 3 + ["cdpp"] * 2})
    (said,) = [
        b.text
        for b in blocks(changed(full_run.results, {"star_noise": noise}))
        if getattr(b, "lead_in", "") == "Noise."
    ]
    assert said.startswith("3 stars take their noise from their FITS files. 2 have missing")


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
    data = arviz.convert_to_inference_data(posterior)
    assert data.posterior["F0"].attrs["units"] == "planets per star"
    labels = {name: entry[name] for name in ("method", "catalog", "score_cut", "reliability")}
    rate = select(results.rates, quantity="F0", **labels)["median"].item()
    summary = arviz.summary(data, var_names="F0", kind="stats", stat_focus="median", round_to="none")
    assert summary["median"].item() == pytest.approx(rate)
