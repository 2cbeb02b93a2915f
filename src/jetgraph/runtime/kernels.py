"""How every Numba kernel of the package is compiled and cached."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ..errors import InputError
from ..files import write_bytes

# Enough freedom to vectorise sums, while inf and NaN keep their meaning.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call and cache on disk. Kernels are serial and free the GIL: threads come from `parallel`."""
    options: dict[str, Any] = {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # raised when no folder can be written to; then each process compiles afresh
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


class _Cache(FunctionCache):
    """One file for each signature and processor, which starts with a digest of all that went into it.

    Numba's own cache keeps stale code when another file changes, and fails on a full disk or a file that is cut short.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba would import its whole compiler, which is half of a command's start
        path, stamp = self._entry(signature, context.codegen())
        with suppress(OSError, EOFError, pickle.UnpicklingError), path.open("rb") as file:
            return self._impl.rebuild(context, pickle.load(file)) if file.read(len(stamp)) == stamp else None

    def save_overload(self, signature: Any, result: Any) -> None:
        path, stamp = self._entry(signature, result.codegen)
        with suppress(InputError):
            if self._impl.check_cachable(result):
                write_bytes(path, stamp + dumps(self._impl.reduce(result)))

    def _entry(self, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        key = hashlib.sha256(repr(self._index_key(signature, codegen)).encode()).hexdigest()[:16]
        version = import_module("jetgraph").__version__  # a plain import would put every module into one cycle
        made_of = version, numba.__version__, sorted(FAST_MATH), *_ingredients(self._py_func, set())
        path = Path(self.cache_path, f"{self._impl.filename_base}.{key}.nbc")
        return path, hashlib.sha256(repr(made_of).encode()).digest()


def _ingredients(function: Any, seen: set[Any]) -> Iterator[object]:
    """The source files of a function and of its callees in the same package, and the constants that they name."""
    seen.add(function)
    yield hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).digest()
    package, names = function.__module__.partition(".")[0], list(_names(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    modules = [value for value in values if inspect.ismodule(value) and value.__name__.startswith(package)]
    for value in values + [vars(module).get(name) for module in modules for name in names]:
        if isinstance(value, Number | tuple | np.ndarray):
            yield value.tobytes() if isinstance(value, np.ndarray) else value
        elif inspect.isfunction(callee := getattr(value, "__wrapped__", value)) and callee not in seen:
            yield from _ingredients(callee, seen) if callee.__module__.startswith(package) else ()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)
