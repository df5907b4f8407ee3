"""Running numbered tasks on several cores, in order, with a progress bar."""

import sys
import warnings
from collections.abc import Callable, Generator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np

from gapfit.errors import require_count

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_SECONDS_PER_BATCH = 0.05  # long enough to hide dispatch, short enough for a prompt Ctrl-C


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    progress: bool | None = None  # None shows a bar in terminals and notebooks

    def __post_init__(self) -> None:
        if self.jobs not in (None, -1):
            require_count("jobs", self.jobs)

    def local(self) -> "Workers":
        return self

    def run(
        self,
        task: Callable[[int], Result],
        count: int,
        seconds_each: float,
        compiled: bool,
        label: str,
    ) -> Generator[Result, None, None]:
        """Yield each task's result. Closing the generator stops the work.

        Compiled tasks release the GIL, and share threads. A user's code may hold the GIL or keep
        global state, so it runs on one core, or if `jobs` asks for more, in processes.
        """
        jobs = self.jobs or (-1 if compiled else 1)
        # Freeing one large block teaches glibc to keep smaller ones. Otherwise it returns each
        # resample's arrays to the system, and faulting them back in takes a quarter of the time.
        np.empty(30 << 20, np.uint8)
        size = max(1, min(int(_SECONDS_PER_BATCH / seconds_each), count // 16))
        batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
        with ExitStack() as stack:
            if jobs == 1 or count <= 1:
                finished = (_run_batch(task, batch, compiled) for batch in batches)
            else:
                from joblib import Parallel, delayed

                parallel = Parallel(
                    jobs,
                    prefer="threads" if compiled else "processes",
                    return_as="generator",
                    batch_size=1,
                    max_nbytes=None,
                )
                finished = parallel(delayed(_run_batch)(task, batch, compiled) for batch in batches)
            stack.callback(_cancel, finished)
            if shown := self._shows_bar and count > 1:
                from tqdm import tqdm

                bar = stack.enter_context(tqdm(total=count, desc=label, unit="", leave=False))
            for results in finished:
                yield from results
                if shown:
                    bar.update(len(results))

    @property
    def _shows_bar(self) -> bool:
        if self.progress is None:
            return sys.stderr.isatty() or "ipykernel" in sys.modules
        return self.progress


def _run_batch(task: Callable[[int], Result], numbers: range, compiled: bool) -> list[Result]:
    with one_library_thread(not compiled):
        return [task(number) for number in numbers]


def one_library_thread(wanted: bool) -> ExitStack:
    """Hold BLAS and OpenMP to one thread, since their rounding depends on how many they have."""
    stack = ExitStack()
    if wanted:
        from threadpoolctl import threadpool_limits

        stack.enter_context(threadpool_limits(1))
    return stack


def one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For work that calls BLAS from threads of its own."""

    @wraps(function)
    def limited(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with one_library_thread(True):
            return function(*arguments, **options)

    return limited


def _cancel(finished: Generator[Result, None, None]) -> None:
    with warnings.catch_warnings():
        # joblib warns when results go unused, which is the purpose of stopping.
        warnings.simplefilter("ignore")
        finished.close()
