"""Running numbered tasks in forks, threads or processes, or on a cluster, in order."""

import ctypes
import pickle
import platform
import sys
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import numpy  # noqa: F401 (its BLAS must be loaded before it can be found)
from threadpoolctl import ThreadpoolController

from gapfit.errors import GapfitError, SettingError, require_count
from gapfit.forks import can_fork, in_forks

Result = TypeVar("Result")
Batches = Generator[list[Any], None, None]

_SECONDS_PER_BATCH = 0.05  # long enough to hide dispatch, short enough for a prompt Ctrl-C
_SECONDS_PER_PARCEL = 0.5  # the same, for a batch that goes to another process
_WORTH_SHARING = 0.08  # seconds of work that repay a fork or a thread
_WORTH_A_THREAD = 0.003  # seconds for each task, under which threads only queue for the interpreter
_WORTH_PROCESSES = 6.0  # seconds of work that repay starting them
_SECONDS_TO_CONNECT = 10
_CELLS_AT_ONCE = 10_000_000  # so that many cores do not multiply a large table's memory
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    progress: bool | None = None  # None shows a bar in terminals and notebooks
    client: Any = None  # Dask's, or the address of its scheduler

    def __post_init__(self) -> None:
        if self.jobs not in (None, -1):
            require_count("jobs", self.jobs)
        if not (
            self.client is None or isinstance(self.client, str) or hasattr(self.client, "submit")
        ):
            raise SettingError("client must be a Dask client, or the address of a scheduler.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self.jobs, self.progress)  # a connection does not travel

    def run(
        self,
        task: Callable[[int], Result],
        count: int,
        seconds_each: float,
        compiled: bool,
        label: str,
        cells: int = 1,
        forkable: bool = False,
    ) -> Generator[Result, None, None]:
        """Yield each task's result. Closing the generator stops the work.

        Compiled tasks go to forks where that is safe, and otherwise to threads. A long run of a
        user's code goes to fresh processes, unless it is `forkable`.
        Each works on its own copies of `cells` values.
        """
        _keep_freed_memory()
        with one_library_thread(compiled), ExitStack() as stack:
            batches = self._batches(task, count, seconds_each, compiled, cells, forkable)
            finished = stack.enter_context(closing(batches))
            if shown := self._shows_bar and count > 1:
                bar = stack.enter_context(_bar(total=count, desc=label, unit="", leave=False))
            for results in finished:
                yield from results
                if shown:
                    bar.update(len(results))

    def _batches(
        self,
        task: Callable[[int], Any],
        count: int,
        seconds_each: float,
        compiled: bool,
        cells: int,
        forkable: bool,
    ) -> Batches:
        def split(seconds: float) -> list[range]:
            size = max(1, min(int(seconds / seconds_each), count // 16))
            return [range(start, min(start + size, count)) for start in range(0, count, size)]

        # A result may be asked for more after the client that made it has closed.
        is_open = self.client is not None and getattr(self.client, "status", "running") == "running"
        if is_open and count:
            return _on_cluster(self.client, _packed(task), split(_SECONDS_PER_PARCEL))
        batches, seconds = split(_SECONDS_PER_BATCH), count * seconds_each
        if self.jobs != 1 and count > 1 and (seconds > _WORTH_SHARING or not compiled):
            jobs = self.cores(cells)
            if (compiled or forkable) and can_fork() and not _backend_was_chosen():
                return in_forks(partial(_run_batch, task), batches, jobs)
            if compiled and seconds_each > _WORTH_A_THREAD:
                return _in_parallel(_run_batch, task, batches, jobs, "threads")
            if not compiled and (self.jobs or seconds > _WORTH_PROCESSES):
                try:
                    return _in_parallel(
                        _run_parcel, _packed(task), split(_SECONDS_PER_PARCEL), jobs, "processes"
                    )
                except SettingError:
                    if self.jobs:
                        raise
        return (_run_batch(task, batch) for batch in batches)

    def cores(self, cells: int) -> int:
        """How many to use, when each needs its own copies of a table of so many values."""
        if self.jobs and self.jobs > 0:
            return self.jobs
        from joblib import cpu_count

        return int(cpu_count() if self.jobs else min(cpu_count(), max(2, _CELLS_AT_ONCE // cells)))

    @property
    def _shows_bar(self) -> bool:
        if self.progress is None:
            return sys.stderr.isatty() or "ipykernel" in sys.modules
        return self.progress


ONE_CORE = Workers(jobs=1, progress=False)


def even_batches(items: int, most: int) -> list[int]:
    """Their sizes. If one will not do, an even number of like ones keeps two cores equally busy."""
    count = -(-items // most)
    count = min(count + count % 2, items) if count > 1 else 1
    return [items // count + (number < items % count) for number in range(count)]


def _bar(**options: Any) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # its watchdog thread would rule out forks

    return Bar(**options)


def _backend_was_chosen() -> bool:
    """Unless `joblib.parallel_config` names one, each preference gets a back end of its own."""
    from joblib.parallel import get_active_backend

    threads, processes = (get_active_backend(kind)[0] for kind in ("threads", "processes"))
    return type(threads) is type(processes)


@cache
def _keep_freed_memory() -> None:
    """glibc would return each resample's arrays to the system, and faulting them back in takes a
    quarter of the time. These are the limits that it reaches by itself once it frees a large block.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 30 << 20)
        mallopt(_M_TRIM_THRESHOLD, 60 << 20)


def one_library_thread(compiled: bool = False) -> Any:
    """Hold BLAS and OpenMP to one thread, since their rounding depends on how many they have.

    Finding them takes milliseconds. Our `compiled` tasks use only NumPy's, which is found once.
    """
    return (_numpys_libraries() if compiled else ThreadpoolController()).limit(limits=1)


_numpys_libraries = cache(ThreadpoolController)


def _run_batch(task: Callable[[int], Result], numbers: range) -> list[Result]:
    return [task(number) for number in numbers]


def _packed(task: Callable[[int], Any]) -> bytes:
    """cloudpickle also takes lambdas, and what was defined in a notebook."""
    import cloudpickle

    try:
        return cloudpickle.dumps(task)
    except (TypeError, pickle.PicklingError) as error:
        raise SettingError(
            f"Your code cannot be sent to other processes ({error}); use jobs=1."
        ) from None


def _run_parcel(packed: bytes, numbers: range) -> list[Any]:
    task = pickle.loads(packed)
    with one_library_thread():
        return _run_batch(task, numbers)


def _in_parallel(run: Any, task: Any, batches: Sequence[range], jobs: int, kind: str) -> Batches:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    # A back end that the caller chose stands, unless it cannot hand over results as they come.
    streams = get_active_backend()[0].supports_return_generator
    backend = {} if streams else {"backend": "threading" if kind == "threads" else "loky"}
    parallel = Parallel(jobs, prefer=kind, return_as="generator", batch_size=1, **backend)
    finished = parallel(delayed(run)(task, batch) for batch in batches)
    try:
        for results in finished:  # noqa: UP028 (yield from would close it before the filter below)
            yield results
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns when results go unused
            finished.close()


def _on_cluster(client: Any, packed: bytes, batches: Sequence[range]) -> Batches:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SettingError("A cluster needs Dask; install gapfit with its dask extra.") from None
    with ExitStack() as stack:
        if isinstance(client, str):
            try:
                client = stack.enter_context(
                    Client(client, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
                )
            except (OSError, ValueError):
                raise SettingError(
                    f"No Dask scheduler answers at {client!r}; start one, or check the address."
                ) from None
        # As a task, the data reach each worker once. Unlike scattered data, they outlive it.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(bytes, packed, pure=False)
        waiting = deque(client.submit(_run_parcel, shared, batch, pure=False) for batch in batches)
        stack.callback(lambda: client.cancel(list(waiting)))
        try:
            while waiting:
                yield waiting.popleft().result()
        except KilledWorker:
            raise GapfitError("Several workers died on one task; give them more memory.") from None
