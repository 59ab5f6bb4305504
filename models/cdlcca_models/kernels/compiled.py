"""Compiles inner loops with Numba. They release the GIL, so plain threads run them side by side."""

import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pickle import UnpicklingError
from typing import Any, TypeVar, cast, get_args

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    # Sums may be reordered for SIMD, but NaN and infinity keep their meaning: NaN stands for "not rated".
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # Nothing calls them from C, and a wrapper takes time to compile and to load.
}
_kernels: list[Callable[..., Any]] = []
_loading = threading.Lock()


def kernel(function: Function) -> Function:
    """Returns `function` as a kernel, which is compiled for its annotated types when it is first called.

    Python calls kernels, and kernels call only steps.
    """
    _kernels.append(function)
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = _load(function)
        return compiled(*arguments)

    return cast(Function, call)


def step(function: Function) -> Function:
    """Marks `function` as a helper of kernels, which is inlined into each one that calls it.

    A step can make no arrays. In return it counts no references to those that it is given, which would take
    an atomic operation for each at every call.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def load_kernels() -> None:
    """Loads every kernel that has been imported, so that no later call waits for Numba."""
    for function in _kernels:
        _load(function)


def _load(function: Callable[..., Any]) -> Any:
    with _loading:  # Several threads may make the first call together.
        return _compiled(function)


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    with suppress(RuntimeError, OSError):  # A read-only install or a full disk has no room for a cache.
        return _compile(numba.njit(cache=True, **_OPTIONS)(function), signature)
    return _compile(numba.njit(**_OPTIONS)(function), signature)


def _compile(dispatcher: Any, signature: tuple[Any, ...]) -> Any:
    try:
        dispatcher.compile(signature)
    except (EOFError, UnpicklingError):  # A full disk or a crash has cut a file of the cache short.
        dispatcher.recompile()  # This empties the cache.
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return numba.int64 if annotation is int else numba.float32
    _, element, rank, *writable = get_args(annotation)
    return numba.types.Array(getattr(numba, element), rank, "C", readonly=not writable)
