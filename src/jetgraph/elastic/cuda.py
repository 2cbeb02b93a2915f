"""Relaxation on an NVIDIA GPU, compiled from the CPU's kernels: each of their sixteen lanes becomes a thread."""

import types
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import import_extra
from ..runtime.lanes import LANES
from . import relax

# Blocks of graphs in one launch. Their scratch takes up to 1.5 GB.
BLOCKS_AT_ONCE = 1024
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
    """Packed graphs of one shape that stay in the GPU's memory."""

    def __init__(self, pieces: Iterable[np.ndarray]) -> None:
        """Each piece is an array of at most `BLOCKS_AT_ONCE` blocks, as `relax.relax` takes them."""
        self._cuda = open_cuda()
        self._pieces = [(piece.shape, self._cuda.to_device(piece.reshape(len(piece), -1))) for piece in pieces]

    def energies(self, lattice: np.ndarray, stiffness: float) -> np.ndarray:
        """What `relax.relax` gives as `energy`, for all pieces."""
        cuda, on_device = self._cuda, self._cuda.to_device(lattice.ravel())
        shape = relax.shape_of(self._pieces[0][0], lattice)
        most = max(len(blocks) for _, blocks in self._pieces)
        nodes = cuda.device_array((most, shape[0] * shape[1] * 3 * LANES), np.float32)
        scratch = cuda.device_array((most, relax.scratch_length(shape)), np.float32)
        results = []
        for _, blocks in self._pieces:
            results.append(cuda.device_array((len(blocks), LANES), np.float32))
            launch = device_kernel(cuda)[-(-len(blocks) * LANES // WARP), WARP]
            launch(shape, float(stiffness), blocks, on_device, nodes, results[-1], scratch)
        return np.concatenate([energy.copy_to_host().reshape(-1) for energy in results])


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


def _relax_blocks(
    shape: Any, stiffness: float, blocks: Any, lattice: Any, nodes: Any, energy: Any, scratch: Any
) -> None:
    block = cuda.grid(1) // LANES
    if block < len(blocks):
        relax_block(shape, stiffness, blocks[block], lattice, nodes[block], energy[block], scratch[block])


def _load(array: Any, index: int) -> float:
    return array[index + cuda.threadIdx.x % LANES]


def _store(array: Any, index: int, value: float) -> None:
    array[index + cuda.threadIdx.x % LANES] = value


_SCALAR = {
    "load": _load,
    "store": _store,
    "broadcast": lambda array, index: array[index],
    "splat": lambda number: np.float32(number),
    "maximum": lambda a, b: a if a > b else b,
    "if_greater": lambda a, b, then, otherwise: then if a > b else otherwise,
}
