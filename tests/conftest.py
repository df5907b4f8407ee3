import pytest
from hypothesis import settings

import gapfit as gf
from tests.support import REFERENCE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def five():
    return gf.read(REFERENCE / "five_missing.csv")


@pytest.fixture
def five_complete():
    return gf.read(REFERENCE / "five_complete.csv")


@pytest.fixture
def pbc():
    return gf.example("pbc").dropna(subset="dead_4y").reset_index(drop=True)
