"""Relaxation on an NVIDIA GPU, compiled from the CPU's kernels: each of their sixteen lanes becomes a thread."""

import types
from functools import cache
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import import_extra
from ..runtime.lanes import LANES
from . import relax

# Blocks of graphs at a time. Their scratch takes up to 3 GB.
BLOCKS_AT_ONCE = 2048
# Threads that are scheduled together: one warp, so that few graphs still spread over all multiprocessors.
WARP = 2 * LANES


def open_cuda() -> Any:
    """Numba's CUDA module, once there is a device for it."""
    cuda = import_extra("numba.cuda", "gpu", "device='cuda'")
    if not cuda.is_available():
        raise InputError(
            "device='cuda' finds no NVIDIA GPU that it can use; check the driver, run pip install 'jetgraph[gpu]', "
            "or leave the device out."
        )
    return cuda


class DeviceGraphs:
    """Graphs of one shape that stay in the GPU's memory."""

    def __init__(self, graphs: np.ndarray) -> None:
        """As `relax.relax` takes them."""
        self._cuda, self._shape, flat = open_cuda(), graphs.shape, relax.flat_graphs(graphs)
        blocks = np.empty((-(-len(flat) // LANES) + 1, LANES * flat.shape[1]), np.int8)
        for index, block in enumerate(blocks[:-1]):
            relax.pack(flat[index * LANES : (index + 1) * LANES], block, blocks[-1])
        self._blocks, self._scratch = self._cuda.to_device(blocks[:-1]), np.empty((0, 0))

    def distances(self, lattice: np.ndarray, stiffness: float) -> np.ndarray:
        """Those of `relax.relax`. Threads must take turns."""
        cuda, shape, count = self._cuda, relax.shape_of(self._shape, lattice), len(self._blocks)
        if self._scratch.shape[1] < relax.scratch_length(shape):
            self._scratch = cuda.device_array((min(count, BLOCKS_AT_ONCE), relax.scratch_length(shape)), np.float32)
        on_device, out = cuda.to_device(lattice.ravel()), cuda.device_array((count, LANES), np.float32)
        launch = device_kernel(cuda)[-(-len(self._scratch) * LANES // WARP), WARP]
        launch(shape, float(stiffness), self._blocks, on_device, out, self._scratch)
        return out.copy_to_host().reshape(-1)[: self._shape[0]]


@cache
def device_kernel(cuda: Any) -> Any:
    """The kernels of `relax` again, with their names for vector operations bound to scalar ones."""
    names = {**vars(relax), "cuda": cuda}

    def rebound(function: Any) -> Any:
        return types.FunctionType(function.__code__, names, function.__name__)

    for name, value in {**vars(relax), **_SCALAR}.items():
        if name in _SCALAR or hasattr(value, "py_func"):
            names[name] = cuda.jit(device=True)(rebound(getattr(value, "py_func", value)))
    return cuda.jit(rebound(_relax_blocks))


# The functions below run with the globals that `device_kernel` gives them.
cuda: Any = None
relax_block: Any = None


def _relax_blocks(shape: Any, stiffness: float, blocks: Any, lattice: Any, distances: Any, scratch: Any) -> None:
    first = cuda.grid(1) // LANES
    if first < len(scratch):
        for block in range(first, len(blocks), len(scratch)):
            relax_block(shape, stiffness, blocks[block], lattice, distances[block], scratch[first])


def _load(array: Any, index: int) -> Any:
    return np.float32(array[index + cuda.threadIdx.x % LANES])


def _store(array: Any, index: int, value: float) -> None:
    array[index + cuda.threadIdx.x % LANES] = value


_SCALAR = {
    "load": _load,
    "load_bytes": _load,
    "store": _store,
    "broadcast": lambda array, index: array[index],
    "splat": lambda number: np.float32(number),
    "maximum": lambda a, b: a if a > b else b,
    "if_greater": lambda a, b, then, otherwise: then if a > b else otherwise,
}
