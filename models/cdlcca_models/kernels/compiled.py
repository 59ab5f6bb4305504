"""Compiles inner loops with Numba. They release the GIL, so plain threads run them side by side."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast, get_args

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered for SIMD, but NaN and infinity keep their meaning: NaN stands for "not rated".
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compiles on import for the annotated types alone, so that no request ever waits for the compiler."""
    parameters = inspect.signature(function).parameters.values()
    signature = [tuple(_numba_type(parameter.annotation) for parameter in parameters)]
    with suppress(RuntimeError):  # a read-only install may have nowhere to cache
        return cast(Function, numba.njit(signature, cache=True, **_OPTIONS)(function))
    return cast(Function, numba.njit(signature, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """A part of kernels, compiled into each one that calls it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def _numba_type(annotation: Any) -> Any:
    if annotation in (int, float):
        return numba.int64 if annotation is int else numba.float32
    _, element, rank, *writable = get_args(annotation)
    return numba.types.Array(getattr(numba, element), rank, "C", readonly=not writable)
