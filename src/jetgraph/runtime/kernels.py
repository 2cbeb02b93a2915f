"""How every Numba kernel of the package is compiled and cached."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from .. import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while inf and NaN keep their meaning.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


class _CacheFiles(IndexDataCacheFile):
    # Numba does not flush its files, so a power cut can leave them cut short. Such a file is as good as none.
    def load(self, key: Any) -> Any:
        with suppress(pickle.UnpicklingError, EOFError):
            return super().load(key)

    def _load_index(self) -> dict[Any, str]:
        with suppress(pickle.UnpicklingError, EOFError):
            return super()._load_index()
        return {}

    def save(self, key: Any, data: Any) -> None:
        # Numba numbers these files, so two processes that compile different signatures can take the same number and
        # leave the index pointing at the wrong code. Named by their key, the worst case is compiling again.
        name = self._data_name(int.from_bytes(hashlib.sha256(repr(key).encode()).digest()[:6]))
        with suppress(OSError):  # a full disk must not stop the work
            self._save_data(name, data)
            self._save_index({**self._load_index(), key: name})


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba looks at the kernel's own file only, and would keep another file's old code across an upgrade.
        stamp = self._impl.locator.get_source_stamp(), __version__
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which is half of a command's start. Finished code needs only
        # the run-time library, and a real compilation loads the rest by itself.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Kernels are serial and free the GIL: threads come from `parallel`."""
    compiled: Any = numba.njit(nogil=True, fastmath=FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # raised when no folder can be written to; then each process compiles afresh
        compiled._cache = _Cache(function)
    return cast(Function, compiled)
