"""Pixels to a lattice of vectors. Nothing outside a descriptor knows what its channels mean, or how many there are."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..runtime.kernels import kernel
from .scene import Patch, Scene

# Descriptors are mixed like hypotheses: one that agrees by 1 / TRUST more than another counts e times as much. So one
# that fails here, as colour does on a repainted object, costs a little, while one that holds can carry the match.
TRUST = 3.0
# Vectors with this mean squared length, for each unit of a descriptor's weight, count half: they are mostly noise.
FAINT = 0.05


class Descriptor(ABC):
    radius: int
    """The pixels around a lattice point that its vector is made from."""
    groups: Sequence[int]
    """For each channel, from 0. The groups count alike in a score, however strong each is."""
    mirror: tuple[Sequence[int], Sequence[int]]
    """The vector of the mirror image is `vector[order] * signs`."""
    weight: float = 1.0
    """About a vector's squared length where the picture has detail, which is what it counts for beside others."""
    unrelated: float = 1.0
    """The squared difference between unrelated vectors, over the sum of their squared lengths."""

    @property
    def summary(self) -> np.ndarray:
        """A matrix that takes a vector to the few numbers that suffice for a rough comparison."""
        return np.eye(self.length, dtype=np.float32)

    @property
    def length(self) -> int:
        return len(self.groups)

    def applies_to(self, scene: Scene) -> bool:
        return True

    @abstractmethod
    def fill(self, patch: Patch, out: np.ndarray) -> None:
        """Write the vectors into float32 (length, rows, columns)."""


class Stack:
    """Descriptors whose vectors are joined. Those that do not apply to every scene come last."""

    def __init__(self, *descriptors: Descriptor) -> None:
        self.descriptors = descriptors
        self.length, self.radius = sum(one.length for one in descriptors), max(one.radius for one in descriptors)
        self.ends = ends = np.cumsum([max(one.groups) + 1 for one in descriptors]).tolist()
        """Where each descriptor's groups end."""
        self._spans = list(zip([0, *ends], ends, strict=False))
        self.groups = np.concatenate([np.add(one.groups, n) for one, n in zip(descriptors, [0, *ends], strict=False)])

    def __reduce__(self) -> tuple:
        return Stack, self.descriptors

    @cached_property
    def _shorter(self) -> Stack:
        return Stack(*self.descriptors[:-1])

    @cached_property
    def singly(self) -> list[Stack]:
        return [Stack(one) for one in self.descriptors]

    def on(self, *scenes: Scene) -> Stack:
        """Without those that do not apply to all of these scenes. The other channels keep their numbers."""
        return self if all(map(self.descriptors[-1].applies_to, scenes)) else self._shorter.on(*scenes)

    def lattice(self, patch: Patch) -> np.ndarray:
        """Float32 (channels + 1, rows, columns): the vectors that apply to the patch, then their squared lengths."""
        stack, first = self.on(patch.scene), 0
        out = np.empty((stack.length + 1, *patch.shape), np.float32)
        for one in stack.descriptors:
            one.fill(patch, out[first : (first := first + one.length)])
        add_lengths(out.reshape(len(out), -1))
        return out

    def likeness(self, sums: np.ndarray, count: float) -> float:
        """1 for equal vectors and about 0 for unrelated ones: the mean cosine of each descriptor's groups, mixed.

        `sums` is (3, groups): of mine · theirs, mine² and theirs², over vectors whose weights add up to `count`.
        """
        (both, mine, theirs), likenesses, energies = sums.tolist(), [], []
        for first, end in self._spans:
            if end <= len(both):
                cosines = [both[n] / math.sqrt(mine[n] * theirs[n] + 1e-12) for n in range(first, end)]
                likenesses.append(sum(cosines) / len(cosines))
                energies.append(sum(mine[first:end]) / (count + 1e-12))
        return float(self.mixed(likenesses, energies))

    def mixed(self, likenesses: Sequence, energies: Sequence) -> np.ndarray:
        """One likeness from each descriptor's, given the mean squared length of the example's vectors."""
        if len(likenesses) == 1:
            return likenesses[0]
        weights = [
            one.weight * energy / (energy + FAINT * one.weight) + 1e-9
            for one, energy in zip(self.descriptors, energies, strict=False)
        ]
        odds = sum(weight * np.exp(TRUST * likeness) for weight, likeness in zip(weights, likenesses, strict=True))
        return np.log(odds / sum(weights)) / TRUST


@kernel
def add_lengths(planes: np.ndarray) -> None:
    """Set the last row to the sum of the others' squares."""
    lengths = planes[-1]
    for n in range(len(lengths)):
        lengths[n] = 0
    for k in range(len(planes) - 1):
        plane = planes[k]
        for n in range(len(lengths)):
            lengths[n] += plane[n] * plane[n]
