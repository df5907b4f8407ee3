"""How kernels are compiled and cached. The only module that imports Numba.

Kernels are written as plain loops: array expressions, slice assignment and `np.linalg` each add
seconds of compilation. Callers pass writable, contiguous float64 and int64 arrays, so that each
kernel compiles for one signature.

Numba does not document three things that are used here, so pyproject.toml bounds its version and
the tests check them: the options `no_cpython_wrapper` and `no_cfunc_wrapper`, which skip compiling
entry points that nothing calls, and how it names the files of its cache.
"""

import gc
import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": {"contract"}}

_IMPORT = re.compile(r"^from (gapfit\.numerics\.\w+) import", re.MULTILINE)


@cache
def _digest(module: str) -> str:
    """A hash of a module's source, and of the source of all the kernels' modules that it uses."""
    source = inspect.getsource(sys.modules[module])
    imported = map(_digest, _IMPORT.findall(source))
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:12]


def _is_interruption(error: BaseException | None) -> bool:
    """Ctrl-C is noticed as a kernel hands back its arrays, and is then wrapped in SystemErrors."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


def kernel(function: Function) -> Function:
    """Compile a function that only Python calls. It releases the GIL, and is cached on disk."""
    # Numba checks only a kernel's own file, and would reuse code with a stale helper inside. It
    # names its cache files after the function, so the name holds a hash of the helpers' files.
    function.__qualname__ = f"{function.__name__}_{_digest(function.__module__)}"
    compiled = uncached = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to
        compiled = numba.njit(nogil=True, cache=True, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*arguments)
        except Exception as error:  # unpickling a damaged file can raise anything
            if _is_interruption(error):
                raise KeyboardInterrupt from None
            if compiled is uncached or isinstance(error, MemoryError):
                raise
            # A cache only saves time, so neither that nor a full disk may stop the work.
            with suppress(OSError, TypeError):
                for file in Path(compiled.stats.cache_path).glob(f"*.{function.__qualname__}-*"):
                    file.unlink()
            compiled = uncached
            return uncached(*arguments)

    call.__qualname__ = function.__name__  # so that pickle can find it
    call.dispatcher = compiled  # type: ignore[attr-defined]
    return cast(Function, call)


def helper(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS | options)(function)


def reduction(function: Function) -> Function:
    """Compile a helper whose sums may be reordered, which lets them use vector instructions."""
    return helper(function, fastmath={"contract", "reassoc", "nsz"})


def inline(function: Function) -> Function:
    """Compile a helper that must become part of the loop that calls it."""
    return helper(function, forceinline=True)


def _is_ours(compilation: Any) -> bool:
    return (compilation.data["dispatcher"].py_func.__module__ or "").startswith(__package__)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and _is_ours(compilation):
            self.announced = True
            print(
                "gapfit: compiling for this machine. Later runs reuse the result.", file=sys.stderr
            )

    def on_end(self, compilation: Any) -> None:
        pass


class _CollectorPause(event.Listener):  # type: ignore[misc]
    """Compiling makes millions of objects, and looking for garbage took a seventh of its time."""

    depth = 0  # a kernel's helpers compile within it; Numba's lock keeps other threads out
    resumes = False

    def on_start(self, compilation: Any) -> None:
        if not self.depth:
            self.resumes = _is_ours(compilation) and gc.isenabled()
        self.depth += 1
        if self.resumes:
            gc.disable()

    def on_end(self, compilation: Any) -> None:
        self.depth -= 1
        if self.resumes and not self.depth:
            gc.enable()


class _Once(event.Listener):  # type: ignore[misc]
    def __init__(self, action: Callable[[], None]) -> None:
        self.actions = [action]

    def on_start(self, compilation: Any) -> None:
        if self.actions and _is_ours(compilation):
            self.actions.pop()()

    def on_end(self, compilation: Any) -> None:
        pass


def if_compiling(action: Callable[[], None]) -> AbstractContextManager[None]:
    """Within this, act once, as the first kernel that is not in the cache starts to compile."""
    return event.install_listener("numba:compile", _Once(action))


event.register("numba:compile", _Announcer())
event.register("numba:compile", _CollectorPause())
