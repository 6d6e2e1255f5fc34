from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest
import toy
from hypothesis import settings

import clusterrates
from clusterrates.cli import main
from clusterrates.report import build
from clusterrates.report.figures.drawing import Drawing
from clusterrates.workflow.clusters import open_client

ROOT = Path(__file__).parents[1]
EDGES = {"period_edges": [50, 200, 400], "radius_edges": [0.75, 1.1, 2.5]}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests run in two processes. Those that share a costly run stay together, and so do those of one file."""
    sharing = {path for path in {item.path for item in items} if "full_run" in path.read_text()}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("full_run" if item.path in sharing else item.path.stem))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "kepler").is_dir():
        pytest.skip("the Kepler reference data (../shared) is not here")
    return folder


@pytest.fixture(scope="session")
def kepler(shared):
    return shared / "kepler"


class Run(NamedTuple):
    out: Path
    results: clusterrates.Results


@pytest.fixture(scope="session")
def client():
    """One cluster for the suite, so that workers import and compile once."""
    with open_client("local", 2, ROOT, quiet=True) as client:
        yield client


@contextmanager
def blank_figures():
    """Drawing takes longer than a small run's fits, so runs whose figures no test looks at leave them blank."""
    jobs = build.figure_jobs

    def blank(results):
        return [partial(Drawing, job.args[0], b"", b"", b"", (1, 1)) for job in jobs(results)]

    with patch.object(build, "figure_jobs", blank):
        yield


@pytest.fixture(scope="session")
def run_config(client, tmp_path_factory):
    def run(config, drawn=False, **options):
        out = tmp_path_factory.mktemp("run")
        with nullcontext() if drawn else blank_figures():
            return Run(out, clusterrates.run(config, out=out, client=client, quiet=True, **options))

    return run


@pytest.fixture(scope="session")
def full_run(run_config):
    """A small simulated run with every feature, and names that are awkward in HTML, LaTeX, CSV and paths."""
    own = ROOT / "docs/examples/my_science.py"
    return run_config(
        {
            "title": "<script>alert(1)</script> 100% of $x_1$ & \\input{secret}",
            "score_cuts": [0, 0.6],
            "simulation": {"stars": 25_000},
            "catalogs": {
                "dr25": {"thresholds": "dr25"},
                "=cmd|<b>é$ ../_#1": {"thresholds": "high_completeness"},
            },
            "method": {"fit_positions": "centroids", "score_draws": 200},
            "poisson": {"error_budget": True},
            "abc": {"score_cuts": [0], "particles": 200, "min_acceptance": 0.03},
            "models": {"power_law": "power_law", "2 x 2 bins": {"kind": "bins", **EDGES}},
            "rates": {"warm": {"period": [50, 100], "radius": [1, 2]}},
            "subsamples": {"G & hot": {"teff": [5300, 6000]}},
            # Wide enough to hold many candidates, since a vague posterior takes long to sample.
            "habitable_zone": {"instellation": [0.2, 12.0]},
            "sweep": {"catalogs": 3},
            "estimators": {"@mine": f"{own}:inverse_detection"},
        },
        drawn=True,
    )


@pytest.fixture(scope="session")
def grid_run(run_config, tmp_path_factory):
    """The starter config on another survey's two files."""
    data = tmp_path_factory.mktemp("survey")
    toy.write_survey(data)
    assert main(["init", str(data / "mine.toml")]) == 0
    return run_config(data / "mine.toml", drawn=True, data=data)
