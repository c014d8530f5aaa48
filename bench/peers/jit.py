"""Numba's decorator, typed, as every peer uses it."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

_P = ParamSpec("_P")
_R = TypeVar("_R")


def compiled(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile a function on first use. It runs without the GIL, so threads use every core."""
    return cast("Callable[_P, _R]", numba.njit(nogil=True)(function))


def inlined(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile a function into its callers, so that sharing it costs a peer nothing."""
    return cast("Callable[_P, _R]", numba.njit(inline="always")(function))


def hot(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Compile a function that allocates nothing, without the reference counts and checks that would slow a peer."""
    options = {"nogil": True, "forceinline": True, "error_model": "numpy", "_nrt": False}
    return cast("Callable[_P, _R]", numba.njit(**options)(function))
