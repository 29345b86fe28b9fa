"""Array types, and the decorator of every compiled loop."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# The log of zero. It is finite so that the kernels may assume finite numbers, which lets them use SIMD.
IMPOSSIBLE = np.float32(-1e30)
BARELY_POSSIBLE = np.float32(-1e29)

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk; other threads run meanwhile."""
    return numba.njit(function, cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[no-any-return]


def offsets(sizes: Any) -> NDArray[np.int64]:
    """Where each of some consecutive runs starts, and where the last ends: [2, 3] gives [0, 2, 5]."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
