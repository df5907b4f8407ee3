"""CPU time for a fit with its predictions and one resample, on 30 shapes drawn at random."""

import multiprocessing
import signal
import statistics
import sys
import time

import numpy as np
from numba.core import event

import gapfit as gf
from benchmarks.drawn_shapes import draw_shape, model, table
from benchmarks.registry import registry

SEED = 0
SHAPES = 30
LIMIT = 5.0  # seconds for one shape
# A shape stands out if a cell costs this many times the median, unless it is quick anyway.
FAR_ABOVE, QUICK = 10, 0.5


class Clock(event.Listener):
    """CPU time, less Numba's compiling and loading. At the limit, a signal ends the process."""

    def __init__(self):
        self.seconds = 0.0
        self._depth = 0
        self._resume()

    def on_start(self, _):
        if not self._depth:
            self.pause()
        self._depth += 1

    def on_end(self, _):
        self._depth -= 1
        if not self._depth:
            self._resume()

    def pause(self):
        signal.setitimer(signal.ITIMER_PROF, 0)
        self.seconds += time.process_time() - self._since

    def _resume(self):
        self._since = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, max(LIMIT - self.seconds, 0.001))


def validate_once(recipe, data):
    options = {"method": "boot_optimism", "resamples": 1, "interval": "none", "jobs": 1}
    gf.validate(recipe, data, progress=False, **options).summary()


def _time_shape(shape, seconds):
    data = table(shape)
    recipe = model(shape, data)
    clock = Clock()
    try:
        with event.install_listener("numba:compiler_lock", clock):
            validate_once(recipe, data)
    except gf.GapfitError as error:
        sys.exit(f"{shape}: {error}")
    finally:
        clock.pause()
        seconds.value = clock.seconds


def measure(shape):
    """Its seconds and any mishap. It has a process of its own: nothing else can stop a kernel."""
    forking = multiprocessing.get_context("fork")
    seconds = forking.Value("d", LIMIT)
    process = forking.Process(target=_time_shape, args=(shape, seconds))
    process.start()
    process.join()
    mishaps = {0: "", -signal.SIGPROF: "stopped at the limit"}
    return seconds.value, mishaps.get(process.exitcode, "failed")


def ranked(shapes):
    validate_once(gf.Model("died ~ ."), registry(300))  # so that no shape pays for the imports
    measured = [(shape, *measure(shape)) for shape in shapes]
    costs = [seconds / (shape.rows * shape.columns) for shape, seconds, _ in measured]
    usual = statistics.median(costs)
    for index in np.argsort(costs)[::-1]:
        shape, seconds, mishap = measured[index]
        stands_out = costs[index] > FAR_ABOVE * usual and seconds > QUICK
        yield {
            "Number": index,
            "Shape": shape,
            "Seconds": seconds,
            "Microseconds a cell": 1e6 * costs[index],
            "Times the median": costs[index] / usual,
            "Note": mishap or ("stands out" if stands_out else ""),
        }


def run():
    rng = np.random.default_rng(SEED)
    return ranked([draw_shape(rng) for _ in range(SHAPES)])
