"""Imports run one way, each heavy library has one home, and every public name is explained."""

import ast

from conftest import ROOT

PACKAGE = ROOT / "clusterrates"
# Each may import only those before it.
LAYERS = [
    *(
        "errors",
        "arrays",
        "axes",
        "constants",
        "zone_edges",
        "display",
        "progress",
        "config",
        "user_code",
        "steps",
        "store",
        "tables",
        "sampling",
    ),
    *("vetting", "completeness", "transit", "kepler", "missions", "survey", "populations", "inference"),
    *("simulation", "loading", "exports", "results", "report", "workflow", "cli", "__main__", "__init__"),
]
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}


def imports():
    for path, tree in TREES.items():
        layer = path.parts[0].removesuffix(".py")
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((layer, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield layer, node.module


def importers(*libraries):
    return {layer for layer, name in imports() if name.split(".")[0] in libraries}


def test_imports_run_one_way():
    own = {(layer, name) for layer, name in imports() if name.startswith("clusterrates.")}
    assert len(own) > 100
    assert [pair for pair in own if LAYERS.index(pair[1].split(".")[1]) > LAYERS.index(pair[0])] == []


def test_only_workflow_knows_dask_and_only_the_store_zarr():
    assert importers("dask", "distributed", "dask_jobqueue") == {"workflow"}
    assert importers("zarr") == {"store"}


def test_every_public_function_class_and_method_has_a_docstring():
    def public(body):
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
                yield node
                yield from public(node.body) if isinstance(node, ast.ClassDef) else ()

    named = [(path, node) for path, tree in TREES.items() for node in public(tree.body)]
    assert len(named) > 300
    assert [f"{path}:{node.name}" for path, node in named if not ast.get_docstring(node)] == []
