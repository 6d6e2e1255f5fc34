from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "kepler").is_dir():
        pytest.skip("the Kepler reference data (../shared) is not here")
    return folder


@pytest.fixture(scope="session")
def kepler(shared):
    return shared / "kepler"
