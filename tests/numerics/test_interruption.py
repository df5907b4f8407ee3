"""Ctrl-C while a kernel runs."""

import signal

import numpy as np
import pytest

from gapfit.numerics.least_squares import fit_linear


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_ctrl_c_in_a_kernel_is_not_taken_for_a_damaged_cache():
    x = np.random.default_rng(0).normal(size=(1, 1000, 1000))
    fit_linear(x[:, :2].copy(), x[:, 0].copy(), np.ones(1000), 1.0)  # loads it
    arguments = x, x[:, 0].copy(), np.ones(1000), 1.0
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        with pytest.raises(KeyboardInterrupt):
            fit_linear(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
