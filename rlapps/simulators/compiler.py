"""Numba, set up once for every compiled function."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.core.registry import cpu_target

# Dividing by zero gives inf, which the batch then reports. Inlining helpers saves a fifth of a kernel's time.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "forceinline": True}


def jit[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compiles a function and caches it on disk.

    The cache notices edits to the function's own file only, so keep a kernel and its helpers in one file.
    """
    # Numba names the cache by file, yet a cached function imports its module by name: keep one cache for each name.
    function.__qualname__ = f"{function.__module__}.{function.__qualname__}"
    try:
        return cast(Function, numba.njit(function, cache=True, **OPTIONS, **options))
    except RuntimeError:  # no folder is writable, or the function has no file
        return cast(Function, numba.njit(function, **OPTIONS, **options))


def lean_jit[Function: Callable[..., Any]](function: Function) -> Function:
    """`jit` for a helper that makes and returns no array. It counts no references, which can halve an inner loop."""
    return jit(function, _nrt=False)


class _Listener(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self.callback = callback

    def on_start(self, _: event.Event) -> None:
        self.callback()

    def on_end(self, _: event.Event) -> None:
        pass


def when_compiling(callback: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within it, `callback` hears of each function that is not in the cache."""
    return event.install_listener("numba:compile", _Listener(callback))


def warm_up() -> None:
    """Loads what Numba needs for its first call, which takes a third of a second."""
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        cpu_target.target_context.refresh()


def record_type(**fields: Any) -> np.dtype[Any]:
    """The type of an array of records, whose fields compiled code and Python both read as attributes."""
    return np.dtype((np.record, list(fields.items())), align=True)


@jit
def squash(value: float, scale: float) -> float:
    """Maps any number into (-1, 1), and `scale` to a half, so that a feature carries over to larger problems."""
    return value / (abs(value) + scale)
