"""Compiles inner loops with Numba. They release the GIL, so plain threads run them side by side."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pickle import UnpicklingError
from typing import Any, TypeVar, cast, get_args

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered for SIMD, but NaN and infinity keep their meaning: NaN stands for "not rated".
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compiles `function` at import, for its annotated types, so that no request waits for Numba."""
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    with suppress(RuntimeError, OSError):  # A read-only install or a full disk has no room for a cache.
        return cast(Function, _compile(numba.njit(cache=True, **_OPTIONS)(function), signature))
    return cast(Function, _compile(numba.njit(**_OPTIONS)(function), signature))


def step(function: Function) -> Function:
    """Marks `function` as a helper of kernels, which is inlined into each one that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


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
