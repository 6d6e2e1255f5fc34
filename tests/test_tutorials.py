"""Each tutorial, from top to bottom. The cell of parameters is followed by smaller ones."""

import json
from functools import partial

import distributed
import pytest
from conftest import ROOT, blank_figures
from matplotlib import pyplot

import clusterrates

TUTORIALS = ROOT / "docs/tutorials"
SMALLER = {
    "own_survey": {},
    "paper": {"CONFIG": {"simulation": {"stars": 8000}, "catalogs": {"dr25": {"thresholds": "dr25"}}}, "DATA": "."},
    "demographics": {"STARS": 10_000},
    "eta_earth": {"STARS": 20_000},
    "systems": {"STARS": 8000, "ABC": {"particles": 100, "generations": 3}},
    "cluster": {"STARS": 8000},
}


def test_every_tutorial_is_run():
    assert {path.stem for path in TUTORIALS.glob("*.ipynb")} == SMALLER.keys()


@pytest.mark.parametrize("name", SMALLER)
def test_a_tutorial_ends_in_a_plot(name, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The suite's own workers serve, and outlast the tutorial.
    monkeypatch.setattr(distributed, "Client", lambda **options: client)
    monkeypatch.setattr(client, "close", lambda: None)
    monkeypatch.setattr(clusterrates, "run", partial(clusterrates.run, client=client))
    variables = {}
    with blank_figures():
        for cell in json.loads((TUTORIALS / f"{name}.ipynb").read_text())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), variables)
            if "parameters" in cell["metadata"].get("tags", []):
                assert SMALLER[name].keys() <= variables.keys()
                variables |= SMALLER[name]
    assert any(axes.has_data() for axes in variables["figure"].axes)
    pyplot.close("all")
