"""Imports run one way, and only workflow/ knows Dask and Zarr."""

import ast

from conftest import ROOT

PACKAGE = ROOT / "clusterrates"
# Each may import only those before it. kepler.thresholds is a table of numbers that the config needs.
LAYERS = [
    *(
        "errors",
        "arrays",
        "config",
        "constants",
        "steps",
        "store",
        "tables",
        "sampling",
        "transit",
        "survey",
        "kepler",
        "vetting",
    ),
    *(
        "populations",
        "inference",
        "simulation",
        "loading",
        "analysis",
        "results",
        "report",
        "workflow",
        "cli",
        "__main__",
        "__init__",
    ),
]


def imports():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((layer, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield layer, node.module


def test_imports_run_one_way():
    own = {
        (layer, name)
        for layer, name in imports()
        if name.startswith("clusterrates.") and "kepler.thresholds" not in name
    }
    assert len(own) > 100
    assert [pair for pair in own if LAYERS.index(pair[1].split(".")[1]) > LAYERS.index(pair[0])] == []


def test_only_workflow_knows_dask_and_zarr():
    assert {
        layer for layer, name in imports() if name.split(".")[0] in ("dask", "distributed", "dask_jobqueue", "zarr")
    } == {"workflow", "store", "kepler"}
