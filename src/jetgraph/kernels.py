"""How every Numba kernel of the package is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while inf and NaN keep their meaning.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Kernels are serial and free the GIL: threads come from `parallel`."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy")(function))
