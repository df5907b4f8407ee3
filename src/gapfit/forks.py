"""Sharing work with copies of this process, which start in milliseconds with all that it holds.

Threads would queue for the interpreter between short kernels, and fresh processes take seconds.
"""

import multiprocessing
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from gapfit.errors import GapfitError

Job = TypeVar("Job")
_PIPE_BYTES = 1 << 20  # so that a copy seldom waits for its results to be read


def can_fork() -> bool:
    """A copy would inherit any lock that another thread held, and macOS's libraries forbid it."""
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return sys.platform == "linux" and alone


def in_forks(
    run: Callable[[Job], Any], jobs: Sequence[Job], cores: int
) -> Generator[Any, None, None]:
    """Each job's result, in order. The jobs are dealt in turn to this process and its copies."""
    with ExitStack() as stack:
        pipes: dict[int, Connection] = {}
        with suppress(OSError):  # with no room for a copy, its share stays here
            for turn in range(1, min(cores, len(jobs))):
                pipes[turn] = _start(run, jobs[turn::cores], [*pipes.values()], stack)
        for number, job in enumerate(jobs):
            pipe = pipes.get(number % cores)
            yield _receive(pipe) if pipe else run(job)


def in_background(run: Callable[[], None]) -> None:
    """Work that only saves time later. Nothing waits for it, and it ends with this process."""

    def quietly() -> None:
        with suppress(BaseException), warnings.catch_warnings(action="ignore"):
            run()

    with suppress(OSError):
        _fork(quietly)


def _fork(run: Callable[[], None]) -> BaseProcess:
    copy = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    # Python warns of native threads too, such as Arrow's, whose libraries our own tasks never use.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        copy.start()
    return copy


def _start(
    run: Callable[[Job], Any], jobs: Sequence[Job], others: list[Connection], stack: ExitStack
) -> Connection:
    import fcntl

    reader, writer = multiprocessing.Pipe(duplex=False)
    stack.enter_context(reader)
    with suppress(PermissionError):  # the system may set a lower limit
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with writer:
        copy = _fork(partial(_serve, run, jobs, writer, [reader, *others]))
    stack.callback(copy.join)
    stack.callback(copy.kill)
    return reader


def _serve(
    run: Callable[[Job], Any], jobs: Sequence[Job], pipe: Connection, readers: list[Connection]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the original hears Ctrl-C, and ends its copies
    for reader in readers:
        reader.close()  # so that sending fails, and this copy ends, if the original is killed
    with suppress(BrokenPipeError):
        for job in jobs:
            try:
                result = run(job)
            except Exception as error:
                result = error
            pipe.send(result)


def _receive(pipe: Connection) -> Any:
    try:
        result = pipe.recv()
    except (EOFError, OSError):
        raise GapfitError(
            "A worker was killed, perhaps for lack of memory; use jobs=1 (--jobs 1)."
        ) from None
    if isinstance(result, Exception):
        raise result
    return result
