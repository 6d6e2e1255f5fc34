"""Numbers, words and escaping, apart from any run."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from clusterrates.populations.separable import PowerLaw
from clusterrates.report import build, latex, text
from clusterrates.report.blocks import Estimate
from clusterrates.report.digest import Style
from clusterrates.report.figures.drawing import render
from clusterrates.report.figures.fits import marginals
from clusterrates.report.figures.vetting import normal_residuals
from clusterrates.report.sections.answer import verdict


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((0.4441, 0.0923, 0.0736), ("0.444", "0.092", "0.074")),
        ((-0.8, 0.2024, 0.211), ("−0.800", "0.202", "0.211")),
        ((0.000123, 0.000045, 0.000031), ("0.000123", "0.000045", "0.000031")),
        ((1234.5, 120.3, 98.7), ("1,234", "120", "99")),
        ((-0.0001, 0.5, 0.5), ("0.000", "0.500", "0.500")),
        ((0.0, 0.0, 0.0), ("0.000", "0.000", "0.000")),
    ],
)
def test_an_estimate_keeps_two_digits_of_its_errors(values, expected):
    assert text.estimate(*values) == Estimate(*expected)


def test_a_published_value_gains_no_digits():
    assert text.quoted(0.016, 0.011, 0.007) == Estimate("0.016", "0.011", "0.007")


@pytest.mark.parametrize(
    ("sigmas", "word"),
    [(0, "agree"), (0.99, "agree"), (0.996, "differ"), (1.9, "differ"), (2, "disagree"), (np.inf, "disagree")],
)
def test_the_verdict_follows_the_printed_separation(sigmas, word):
    assert verdict(sigmas).split()[0] == word


def test_latex_escapes_to_ascii():
    assert latex.escape(r"\input{x} 5% a_b") == r"\textbackslash{}input\{x\} 5\% a\_b"
    assert latex.escape("é星\n\n[1]") == r"{\'{e}}{[}U+661F{]} {[}1{]}"


def test_csv_text_cannot_start_a_formula_and_numbers_are_untouched():
    table = pd.DataFrame(
        {"name": ["=cmd()", "-1+1", " @x", "a=b", 'é,"x"'], "value": -1.5, "flag": [True, None] + [False] * 3}
    )
    read = pd.read_csv(io.BytesIO(build._csv(table)))
    assert read["name"].tolist() == ["'=cmd()", "'-1+1", "' @x", "a=b", 'é,"x"']
    assert read["value"].eq(-1.5).all()
    assert read["flag"][0] is True


@pytest.mark.filterwarnings("error")
def test_names_are_drawn_as_text_and_settings_are_restored():
    import matplotlib

    names = [r"$\nocommand$ ⊕", "_hidden", "星"]
    styles = {name: Style(name, "black", "o", ()) for name in names}
    seen = []

    def draw(sheet):
        (axes,) = sheet.panels(1, 1, 1, sheet.catalog_key(names, lines=True))
        sheet.title(axes, names[0])
        sheet.label(axes.xaxis, names[0])
        seen.extend(entry.get_text() for entry in sheet.figure.legends[0].texts)

    first = render("names", draw, styles, "$ and $")
    assert seen == [*names[:2], "[U+661F]"]
    assert matplotlib.rcParams["text.parse_math"]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert render("names", draw, styles, "$ and $") == first
        assert matplotlib.rcParams["font.size"] == 30


def test_residuals_are_binomial_mid_probabilities():
    trials, successes, rate = (
        np.array([400, 50, 50, 3, 0]),
        np.array([220, 49, 50, 0, 0]),
        np.array([0.5, 0.999, 0.999, 0.4, 0]),
    )
    counts = xr.DataArray(
        [trials, successes, trials * rate], {"count": ["trials", "successes", "expected"]}, ["count", "cell"]
    )
    expected = stats.norm.ppf(stats.binom.cdf(successes, trials, rate) - stats.binom.pmf(successes, trials, rate) / 2)
    np.testing.assert_allclose(normal_residuals(counts), [*expected[:-1], np.nan], atol=1e-8)


def test_each_drawn_distribution_integrates_to_the_rate_with_the_models_slope():
    model = PowerLaw({"period": (50, 400), "radius": (0.75, 2.5)})
    curves = marginals(model, np.array([[0.45, 0.7, -0.8]]))
    for axis, exponent in (("radius", 0.7), ("period", -0.8)):
        nodes, (rates,) = curves[axis]
        assert np.trapezoid(rates, np.log(nodes)) == pytest.approx(0.45, rel=1e-3)
        assert np.polyfit(np.log(nodes), np.log(rates), 1)[0] == pytest.approx(exponent + 1)


def test_planning_a_report_imports_neither_matplotlib_nor_the_workflow():
    code = "import sys, clusterrates.report.build, clusterrates.report.outline; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "clusterrates.report.sections.rates" in modules
    assert not {"matplotlib", "distributed", "clusterrates.workflow"} & set(modules)
