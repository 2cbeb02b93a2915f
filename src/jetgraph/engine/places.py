"""Which fits lie at one place."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..runtime.kernels import kernel
from .fit import Fit

# Share of the smaller of two objects beyond which they are one.
OVERLAP = 0.5


class Places:
    """Fits of a graph of this width and height, in the order in which they were added."""

    def __init__(self, extent: tuple[float, float]) -> None:
        self._extent, self._affines, self._fits = extent, np.empty((16, 3, 3)), list[Fit]()

    def __iter__(self) -> Iterator[Fit]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def append(self, fit: Fit) -> None:
        if len(self) == len(self._affines):
            self._affines = np.concatenate([self._affines] * 2)
        self._affines[len(self)] = fit.affine
        self._fits.append(fit)

    def extend(self, fits: Iterable[Fit]) -> None:
        for fit in fits:
            self.append(fit)

    def remove(self, fit: Fit) -> None:
        others, self._fits = [other for other in self if other is not fit], []
        self.extend(others)

    def at(self, pose: np.ndarray) -> list[Fit]:
        """Those that are one place with an object at this pose."""
        shares = _overlaps(pose, self._affines[: len(self)], *self._extent)
        return [self._fits[n] for n in (shares > OVERLAP).nonzero()[0].tolist()]


@kernel
def _overlaps(pose: np.ndarray, others: np.ndarray, width: float, height: float) -> np.ndarray:
    shares = np.empty(len(others))
    for n in range(len(others)):
        shares[n] = overlap(pose, others[n], width, height)
    return shares


@kernel
def overlap(pose: np.ndarray, other: np.ndarray, width: float, height: float) -> float:
    """The share of the smaller box that lies in the larger. A turned box counts by its spread."""
    inner, outer = pose, other
    if abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]) > abs(
        other[0, 0] * other[1, 1] - other[0, 1] * other[1, 0]
    ):
        inner, outer = other, pose
    share, determinant = 1.0, abs(outer[0, 0] * outer[1, 1] - outer[0, 1] * outer[1, 0]) + 1e-12
    for u, v, side in ((outer[1, 1], -outer[0, 1], width), (-outer[1, 0], outer[0, 0], height)):
        across, down = u * inner[0, 0] + v * inner[1, 0], u * inner[0, 1] + v * inner[1, 1]
        span = math.hypot(across * width, down * height) / determinant + 1e-12
        offset = abs(u * (inner[0, 2] - outer[0, 2]) + v * (inner[1, 2] - outer[1, 2])) / determinant
        share *= max(min(span, side, (span + side) / 2 - offset), 0) / min(span, side)
    return share
