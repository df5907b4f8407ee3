"""Random numbers that depend on the seed and the task alone."""

import numpy as np

from gapfit.errors import require_count

DEFAULT_SEED = 1


def generator(seed: int, *key: int) -> np.random.Generator:
    """The random numbers of one task. They depend on no other task, nor on who runs it."""
    require_count("seed", seed, least=0)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
