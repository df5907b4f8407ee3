import gc
import os

import pytest
from hypothesis import settings

import gapfit as gf
from tests.support import REFERENCE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Each core has a worker already, which inherits this. BLAS's idle threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)  # the collector would walk every imported library's objects far too often


@pytest.fixture
def five():
    return gf.read(REFERENCE / "five_missing.csv")


@pytest.fixture
def five_complete():
    return gf.read(REFERENCE / "five_complete.csv")


@pytest.fixture
def pbc():
    return gf.example("pbc").dropna(subset="dead_4y").reset_index(drop=True)
