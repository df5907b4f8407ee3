"""How kernels are compiled and cached. The only module that imports Numba.

Kernels are written as plain loops: array expressions, slice assignment and `np.linalg` each add
seconds of compilation. Callers pass writable, contiguous float64 and int64 arrays, so that each
kernel compiles for one signature.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": {"contract"}}


def _cache_folder() -> str:
    # Numba checks only a kernel's own file, and would reuse code with a stale helper inside.
    sources = sorted(Path(__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    return str(Path(numba.config.CACHE_DIR or user_cache_path("gapfit"), digest[:16]))


_CACHE_FOLDER = _cache_folder()


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a damaged file or a full disk must not stop the work."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        with suppress(RuntimeError):  # no folder can be written to
            dispatcher._cache = _Cache(function)  # as cache=True does, with Numba's own class
    finally:
        numba.config.CACHE_DIR = others
    return dispatcher


def routine(function: Function) -> Function:
    """Compile a function that only kernels call, and that makes arrays of its own."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def helper(function: Function, **options: Any) -> Function:
    """Compile a routine that makes no array, and so can go without reference counting."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS | options)(function)


def reduction(function: Function) -> Function:
    """Compile a helper whose sums may be reordered, which lets them use vector instructions."""
    return helper(function, fastmath={"contract", "reassoc", "nsz"})


def inline(function: Function) -> Function:
    """Compile a helper that must become part of the loop that calls it."""
    return helper(function, forceinline=True)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith(__package__):
            self.announced = True
            print(
                "gapfit: compiling for this machine. Later runs reuse the result.", file=sys.stderr
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
