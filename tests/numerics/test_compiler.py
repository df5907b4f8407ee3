import itertools
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import gapfit as gf
from tests.support import PBC_FORMULA, STRATEGIES, quietly


def signatures_after_use(pbc):
    for missing, curve in zip(STRATEGIES, itertools.cycle(["gam", "rcs", "lowess"])):
        learner = gf.Logistic("ridge", 1) if curve == "rcs" else gf.Logistic()
        model = gf.Model(PBC_FORMULA, missing=missing, learner=learner, types={"stage": "ordered"})
        result = gf.validate(model, pbc, method=".632+", resamples=2, curve=curve)
        quietly(result.fitted.predict, pbc[:1])
    return {
        value.__name__: len(value.dispatcher.signatures)
        for name, module in sys.modules.items()
        if name.startswith("gapfit.numerics.")
        for value in vars(module).values()
        if hasattr(value, "dispatcher") and value.dispatcher.signatures
    }


def test_each_kernel_compiles_for_one_signature(pbc):
    # In a process of its own, since other tests load models from read-only memory maps.
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        counts = process.submit(signatures_after_use, pbc).result()
    assert len(counts) > 15
    assert [name for name, count in counts.items() if count > 1] == []
