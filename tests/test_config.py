import json
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

from clusterrates.config import settings as sections
from clusterrates.config.files import load_config
from clusterrates.errors import InputError
from clusterrates.kepler.thresholds import NAMED_THRESHOLDS, load_thresholds

SECTIONS = [kind for kind in sections.Section.__subclasses__() if kind is not sections.FitSettings]
KEYS = sorted({key for kind in SECTIONS for key in kind.model_fields})
TEXT = 'title = "Café"\n[catalogs.a]\nthresholds = "fpwg"\n[domain]\nperiod = [10, 100.5]\n'
scalars = st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
)


def saved(folder, data, name="config.toml"):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / name


@given(st.dictionaries(st.sampled_from([*sections.Config.model_fields, "extends"]), values, max_size=2))
def test_any_values_give_a_config_that_survives_storing_or_one_message(changes):
    with suppress(InputError):
        config = load_config({"catalogs": {"a": {}}} | changes)
        assert load_config(json.loads(json.dumps(config.model_dump()))) == config


@given(st.sampled_from(["domain", "method", "poisson", "abc", "noise"]), st.from_regex(r"zz[a-z]{1,6}", fullmatch=True))
def test_an_unknown_key_is_always_named(section, key):
    with pytest.raises(InputError, match=rf"{section}\.{key}"):
        load_config({"catalogs": {"a": {}}, section: {key: 1}})


@pytest.mark.parametrize(
    "form", [TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n"), "# mine\n\n" + TEXT.replace(" = ", "=")]
)
def test_a_config_as_editors_save_it_is_the_same(tmp_path, form):
    assert load_config(saved(tmp_path, form)) == load_config(saved(tmp_path, TEXT, "clean.toml"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.replace('"fpwg"', "“fpwg”"), "line 3"),
        (TEXT.replace("100.5", '"100.5"'), "domain.period.1"),
        (TEXT.replace("100.5", "nan"), "domain.period.1"),
        (TEXT + "seed = 2\n", "domain.seed is not known in that section"),
        (TEXT + "[abc]\nscore_cuts = [0.6]\n", "not in score_cuts"),
        (TEXT + "[poisson]\nresamples = 10\n", "poisson.resamples.*100"),
        ('extends = "config.toml"\n' + TEXT, "extends itself"),
        ("title = 'x'", "catalogs is missing"),
        pytest.param("#" * 1_000_001, "1,000,000 bytes", id="too large"),
    ],
)
def test_a_mistake_names_the_file_and_the_place(tmp_path, content, words):
    with pytest.raises(InputError, match=rf"config\.toml.*{words}"):
        load_config(saved(tmp_path, content))


def test_extends_merges_tables_and_false_removes_one():
    config = load_config(
        {"extends": "simulated", "catalogs": {"fpwg": False, "dr25": {"label": "x"}}, "abc": False}, seed=7
    )
    assert list(config.catalogs) == ["dr25", "high_reliability", "high_completeness"]
    assert (config.catalogs["dr25"].thresholds, config.abc.score_cuts, config.seed) == ({"base": "dr25"}, (), 7)


@pytest.mark.parametrize("base", ["simulated", "bryson2020"])
def test_false_turns_off_a_file_whether_or_not_it_is_inherited(base):
    assert load_config({"extends": base, "inputs": {"published": False}}).inputs.published is None


def test_the_paper_preset_yields_to_a_key_that_is_given():
    method = load_config({"extends": "bryson2020", "method": {"inverted_weight": 1}}).method
    assert (method.fit_positions, method.inverted_weight) == ("corners", 1)


def test_thresholds_from_a_file(tmp_path):
    found = load_thresholds(str(saved(tmp_path, 'base = "fpwg"\nLPP_DV_THRESH = 3\n')))
    assert found == NAMED_THRESHOLDS["fpwg"] | {"lpp_dv": 3}
    with pytest.raises(InputError, match="unknown threshold 'lpp'"):
        load_thresholds(str(saved(tmp_path, "lpp = 3")))


def test_the_reference_lists_every_key():
    reference = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in KEYS if not re.search(rf"[`\[]{key}[`\].]", reference)] == []


def test_a_config_error_needs_no_science_library(tmp_path):
    script = "import sys; from clusterrates.cli import main; print(main(sys.argv[1:]), 'numpy' in sys.modules)"
    command = [sys.executable, "-c", script, "run", str(saved(tmp_path, "typo = 1")), "--out", str(tmp_path / "out")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "2 False\n"
