"""A result of a user's code is reused only when that code is known to be unchanged."""

import importlib
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pytest
import small_runs
import xarray as xr
from conftest import ROOT

import clusterrates
from clusterrates.errors import InputError
from clusterrates.user_code import dumps, load_callable
from clusterrates.workflow.content import fingerprint

analysis, tables_only = small_runs.analysis, small_runs.tables_only

# In each, editing 1111 changes what `f` gives.
REACHED = {
    "a constant": "def f(): return 1111",
    "a default": "def f(x=1111): return x",
    "a keyword's default": "def f(*, x=1111): return x",
    "a global in a comprehension": "X = 1111\ndef f(): return [X for _ in 'a'][0]",
    "a closure": "def make(x): return lambda: x\nf = make(1111)",
    "an array": "import numpy as np\nX = np.array([1111.0])\ndef f(): return np.linalg.norm(X)",
    "a table": "import pandas as pd\nX = pd.DataFrame({'a': [1]}, index=[1111])\ndef f(): return X.index[0]",
    "a function's attribute": "def f(): return f.x\nf.x = 1111",
    "a partial": "from functools import partial\ndef g(x): return x\nf = partial(g, 1111)",
    "a cached function": "from functools import cache\n@cache\ndef g(): return 1111\ndef f(): return g()",
    "a base class": "class A:\n x = 1111\nclass B(A):\n def __call__(self): return self.x\nf = B()",
    "a property": "class A:\n @property\n def x(self): return 1111\ndef f(): return A().x",
    "a slot": "class A:\n __slots__ = ('x',)\na = A()\na.x = 1111\ndef f(): return a.x",
    "a dataclass": "from dataclasses import *\n@dataclass(frozen=True)\nclass A:\n x: int = 1111\nf = lambda: A().x",
    "a cycle": "X = [1111]\nX.append(X)\ndef f(): return X[1][0]",
    "scipy": "from scipy.stats import norm\nimport scipy.special\nf = lambda: norm.mean(1111) + scipy.special.erf(0)",
    "a sibling": "import sibling\ndef f(): return sibling.value()",
    "a name from a sibling": "from sibling import value\ndef f(): return value()",
    "a package": "import package.inner\ndef f(): return package.inner.X",
    "a file read on loading": "X = int(open(__file__[:-7] + 'number.txt').read())\ndef f(): return X",
}
UNKNOWN = {
    "open": "def f(): return open('x').read()",
    "numpy.loadtxt": "import numpy as np\ndef f(): return np.loadtxt('x')",
    "numpy.load": "from numpy import load as g\ndef f(): return g('x')",
    "read_csv": "import pandas as pd\nREADERS = {'csv': pd.read_csv}\ndef f(): return READERS['csv']('x')",
    "Path": "from pathlib import Path\nX = Path('x')\ndef f(): return X.stat()",
    "os.environ": "import os\ndef f(): return os.environ['X']",
    "sys.argv": "import sys\ndef f(): return sys.argv",
    "RandomState.rand": "import numpy as np\ndef f(): return np.random.rand()",
    "import of sibling": "def f():\n import sibling\n return sibling.value()",
    "module numpy": "import numpy as np\ndef f():\n other = np\n return other.loadtxt('x')",
    "loadtxt": "def make():\n import numpy as np\n return lambda: np.loadtxt('x')\nf = make()",
    "eval": "def f(): return eval('X')",
    ".query": "def f(table): return table.query('a > @X')",
    "open_results": "import clusterrates\ndef f(): return clusterrates.open_results('x')",
    "builtins": "def g(): return globals()['X']\nclass A:\n def h(self): return g()\nf = A().h",
}


def load(folder, source, number=1111):
    (folder / "package").mkdir(exist_ok=True)
    files = {"mine.py": source, "sibling.py": "def value(): return 1111", "package/inner.py": "X = 1111"}
    for name, text in (files | {"number.txt": "1111"}).items():
        (folder / name).write_text(text.replace("1111", str(number)))
    return load_callable(f"{folder}/mine.py:f", "estimators.mine")


@pytest.mark.parametrize("case", REACHED)
def test_an_edit_to_anything_that_code_reaches_changes_its_hash(tmp_path, case):
    first, again, edited = (load(tmp_path, REACHED[case], number) for number in (1111, 1111, 2222))
    assert fingerprint(first).doubts == ()
    assert fingerprint(first) == fingerprint(again) != fingerprint(edited)
    assert [pickle.loads(dumps(function))() for function in (first, edited)] == [1111, 2222]


@pytest.mark.parametrize("named", UNKNOWN)
def test_code_that_may_see_the_outside_is_in_doubt(tmp_path, named):
    assert named in " ".join(fingerprint(load(tmp_path, UNKNOWN[named])).doubts)


def test_a_package_installed_beside_the_users_file_is_a_library(tmp_path):
    (tmp_path / "installed.py").write_text("def value(): return 1")
    (tmp_path / "installed-1.0.dist-info").mkdir()
    (tmp_path / "installed-1.0.dist-info/RECORD").write_text("installed.py,,")
    function = load(tmp_path, "import installed, sibling\ndef f(): return installed.value() + sibling.value()")
    assert sys.modules.pop("installed") is function.__globals__["installed"]
    assert fingerprint(function).doubts == ("installed.value",)


def test_a_value_too_deep_to_hash_is_in_doubt():
    nested = []
    for _ in range(5000):
        nested = [nested]
    assert "cannot be hashed" in fingerprint(nested).doubts[0]


def test_comments_and_other_functions_do_not_count(tmp_path):
    source = "def f(): return 1111"
    commented = f"# A note.\ndef plot(): open('x')\n\n{source}"
    assert fingerprint(load(tmp_path, source)) == fingerprint(load(tmp_path, commented))


def test_the_manuals_examples_are_known_and_hash_alike_in_another_process():
    references = [f"{ROOT}/docs/examples/my_science.py:{name}" for name in ("TaperedPowerLaw", "inverse_detection")]
    here = fingerprint([{"a", "b", "c"}, *(load_callable(reference, "") for reference in references)])
    script = f"""
from clusterrates.user_code import load_callable
from clusterrates.workflow.content import fingerprint
print(fingerprint([{{"a", "b", "c"}}, *(load_callable(reference, "") for reference in {references})]).digest)
"""
    environment = os.environ | small_runs.ENVIRONMENT | {"PYTHONHASHSEED": "7"}
    there = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert (here.digest, here.doubts) == (there.stdout.strip(), ())


def test_values_that_differ_in_any_part_hash_apart():
    grid = xr.DataArray([[1.0, 2], [3, 4]], {"a": [1, 2], "b": [1, 2]})
    table = pd.DataFrame({"id": ["1", "2"], "x": [1.0, 2.0]})
    values = [
        *(grid, grid.rename(a="c"), grid.assign_coords(a=[1, 3]), grid.assign_attrs(units="%"), grid.T),
        *(grid.to_dataset(name="x"), grid.to_dataset(name="x").assign_attrs(stars=1)),
        *(table, table.assign(id=[1, 2]), table[::-1], table.set_axis([5, 6]), table.rename(columns={"x": "y"})),
        *(table["x"], table.astype({"id": "category"}), np.arange(4), np.arange(4).reshape(2, 2)),
        *(np.array(["a", "b"]), np.array(["a", "c"]), np.float32(0.1), 0.1, 1, 1.0, True, "1", [1], (1,)),
        *(clusterrates.Parameter("a", 0, high, 0.5) for high in (1, 2)),
        *(clusterrates.load_config(seed=seed) for seed in (1, 2)),
        *(partial(np.add, number) for number in (1, 2)),
    ]
    prints = [fingerprint(value) for value in values]
    assert len({each.digest for each in prints}) == len(values)
    assert not any(each.doubts or each.has_user_code for each in prints)
    assert prints == [fingerprint(pickle.loads(pickle.dumps(value))) for value in values]


def test_a_cached_property_can_be_sent():
    @dataclass
    class Scale:
        factor: float

        @cached_property
        def twice(self):
            return 2 * self.factor

    assert pickle.loads(dumps(Scale(3))).twice == 6


@pytest.mark.parametrize(("source", "message"), [("import absent", "absent"), ("raise SystemExit", "fails to load")])
def test_a_file_that_does_not_load(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, source)


@pytest.fixture
def rerun(analysis, client, tables_only, tmp_path):
    """Runs one catalog with these changes, always into one folder and on the same long-lived workers."""
    copy = analysis.copy_to(tmp_path)
    config = {"catalogs": {"first": {"candidates": "first.csv", "completeness": "grid.csv"}}}
    return lambda **changes: clusterrates.run(
        config | changes, data=copy.data, out=copy.out, client=client, replace=True
    )


def test_a_model_edited_only_outside_the_domain(rerun, tmp_path, capsys):
    source = """
import numpy as np
from clusterrates import Parameter, Population
import tail

class Flat(Population):
    parameters = (Parameter("level", low=0, high=1, start=0.01),)

    def density(self, theta, period, radius):
        return theta["level"] * np.where(period > 2000, tail.factor(), 1) * np.ones_like(radius)
"""
    (tmp_path / "flat.py").write_text(source)
    settings = {
        "models": {"flat": f"{tmp_path}/flat.py:Flat"},
        "rates": {"far": {"period": [3000, 4000], "radius": [1, 2]}},
    }
    for factor in (1, 3, 3):
        (tmp_path / "tail.py").write_text(f"def factor(): return {factor}")
        capsys.readouterr()
        posterior = rerun(**settings).posterior("first")
        np.testing.assert_allclose(posterior["far"], posterior["level"] * factor * 1000, rtol=1e-3)
    assert "\n0 steps computed" in capsys.readouterr().out


def test_files_that_an_estimator_reads_or_imports_as_it_runs(rerun, tmp_path, capsys):
    source = """
import pathlib

def mine(*arguments):
    import late
    return {"imported": [late.X] * 2, "read": [int(pathlib.Path(__file__).with_name("x.txt").read_text())] * 2}
"""
    (tmp_path / "mine.py").write_text(source)
    for number in (1, 2):
        (tmp_path / "late.py").write_text(f"X = {number}")
        (tmp_path / "x.txt").write_text(str(10 * number))
        draws = rerun(estimators={"mine": f"{tmp_path}/mine.py:mine"}).posterior("first", method="mine")
        assert (draws["imported"].max(), draws["read"].max()) == (number, 10 * number)
    assert "2 steps are computed on every run" in capsys.readouterr().out


def test_code_from_a_notebook_runs_as_it_stands_in_memory(rerun, client, tmp_path, monkeypatch):
    (tmp_path / "own_module.py").write_text("X = 1\ndef mine(*arguments): return {'x': [X, X]}")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("own_module")
    monkeypatch.setitem(sys.modules, "own_module", module)
    notebook = {"__name__": "__main__", "own_module": module, "SCALE": 1}
    exec("def scaled(*arguments): return {'x': [SCALE * own_module.X] * 2}", notebook)
    for number in (1, 2):
        module.X = number
        notebook["SCALE"] = 10 * number
        results = rerun(estimators={"mine": module.mine, "scaled": notebook["scaled"]})
        found = [results.posterior("first", method=method)["x"].max() for method in ("mine", "scaled")]
        assert found == [number, 10 * number**2]


def test_code_that_cannot_be_sent_or_exits_is_a_named_failure(rerun):
    lock = threading.Lock()
    with pytest.raises(clusterrates.ClusterratesError, match=r"(?s)cannot be sent to a worker.*SystemExit: 3"):
        rerun(estimators={"locked": lambda *_: lock.locked(), "quits": lambda *_: sys.exit(3)})
