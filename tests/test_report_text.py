"""Numbers, words and escaping, apart from any run."""

import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

from clusterrates.report import build, latex, text
from clusterrates.report.blocks import Estimate
from clusterrates.report.figures.drawing import render
from clusterrates.report.sections.answer import verdict
from clusterrates.report.styles import Style


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((0.4441, 0.0923, 0.0736), ("0.444", "0.092", "0.074")),
        ((-0.8, 0.2024, 0.211), ("−0.800", "0.202", "0.211")),
        ((0.000123, 0.000045, 0.000031), ("0.000123", "0.000045", "0.000031")),
        ((1234.5, 120.3, 98.7), ("1,234", "120", "99")),
        ((-0.0001, 0.5, 0.5), ("0.000", "0.500", "0.500")),
        ((1.234e-9, 4.5e-10, 3.1e-10), ("1.23×10⁻⁹", "4.5×10⁻¹⁰", "3.1×10⁻¹⁰")),
        ((2.5e-9, 0.3, 2.4e-9), ("2.5×10⁻⁹", "0.30", "2.4×10⁻⁹")),
        ((1234.5, 6.1e40, 987.0), ("1,234", "6.1×10⁴⁰", "987")),
        ((-3.21e120, 5e118, 5e118), ("−3.210×10¹²⁰", "5.0×10¹¹⁸", "5.0×10¹¹⁸")),
        ((0.45, 1e-17, 0.0), ("4.500000000×10⁻¹", "1.0×10⁻¹⁷", "0")),
        ((0.0, 0.0, 0.0), ("0.000", "0.000", "0.000")),
    ],
)
def test_an_estimate_keeps_two_digits_of_its_errors(values, expected):
    assert text.estimate(*values) == Estimate(*expected)


@given(st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False, min_value=-1e300, max_value=1e300))
def test_any_number_is_short_and_reads_back_to_three_digits(value):
    printed = text.significant(value)
    assert len(printed) <= 12
    assert float(text.as_typed(printed)) == pytest.approx(value, rel=0.005, abs=0)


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
    read = pd.read_csv(io.BytesIO(build.as_csv(table)))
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

    first = render("names", draw, styles, "$ and $", {})
    assert first.pdf.startswith(b"%PDF")
    assert seen == [*names[:2], "[U+661F]"]
    assert matplotlib.rcParams["text.parse_math"]
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        assert render("names", draw, styles, "$ and $", {}) == first
        assert matplotlib.rcParams["font.size"] == 30


def test_planning_a_report_imports_neither_matplotlib_nor_the_workflow():
    sections = [path.stem for path in (ROOT / "clusterrates/report/sections").glob("[a-z]*.py")]
    code = f"import sys, clusterrates.report.build; from clusterrates.report.sections import {', '.join(sections)}"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "clusterrates.report.sections.rates" in modules
    assert not {"matplotlib", "distributed", "clusterrates.workflow"} & set(modules)


def test_only_the_figures_of_populations_know_a_model():
    sources = (ROOT / "clusterrates/report").rglob("*.py")
    importers = [path.name for path in sources if re.search(r"clusterrates\.(loading|populations)", path.read_text())]
    assert sorted(importers) == ["distributions.py", "population.py"]
