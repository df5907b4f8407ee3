import sys

from numba.core.dispatcher import Dispatcher

import gapfit as gf
from tests.support import PBC_FORMULA, STRATEGIES, quietly


def test_each_kernel_compiles_for_one_signature(pbc):
    for missing, curve in zip(STRATEGIES, ["gam", "rcs", "lowess", "gam"], strict=True):
        learner = gf.Logistic("ridge", 1) if curve == "rcs" else gf.Logistic()
        model = gf.Model(PBC_FORMULA, missing=missing, learner=learner, types={"stage": "ordered"})
        result = gf.validate(model, pbc, method=".632+", resamples=2, curve=curve)
        quietly(result.fitted.predict, pbc[:1])
    kernels = [
        value
        for name, module in sys.modules.items()
        if name.startswith("gapfit.numerics.")
        for value in vars(module).values()
        if isinstance(value, Dispatcher) and value.targetoptions.get("nogil") and value.signatures
    ]
    assert len(kernels) > 15
    assert [kernel for kernel in kernels if len(kernel.signatures) > 1] == []
