"""What a fit carries from the examples into a picture: points, and each example's warp."""

import math

import numpy as np

from ..warp import Warp, affine_solver, transform_points
from .bunch import WARP_STEPS, Bunch, Member
from .field import OVERHANG, Prior
from .frame import Placement, Points, product
from .marks import Marks


class Carried:
    """Frame points that follow the field, and the landmarks' own shifts near a landmark."""

    def __init__(self, prior: Prior, marks: Marks, points: np.ndarray) -> None:
        self._points, self._carrier = Points.of(prior, points), np.ascontiguousarray(marks.carrier(points).T)

    def places(self, placement: Placement, shifts: np.ndarray) -> np.ndarray:
        return self._points.places(placement) + product(shifts.T, self._carrier).T


class WarpMaker:
    """Makes the warp from one example's pixels. Its lattice covers the example's box and a margin."""

    def __init__(self, prior: Prior, marks: Marks, bunch: Bunch, member: Member) -> None:
        cutout = member.cutout
        x, y, width, height = cutout.box
        sides, size = np.array([width, height]), math.sqrt(width * height)
        self._spacing = size / WARP_STEPS
        counts = np.ceil((sides + 2 * OVERHANG * size) / self._spacing).astype(int) + 1
        self._origin = (x, y) + (sides - 1 - (counts - 1) * self._spacing) / 2
        self._lattice = self._origin + self._spacing * np.stack(np.meshgrid(*map(range, counts)), axis=-1)
        lattice = self._lattice.reshape(-1, 2)
        self._points = Carried(prior, marks, bunch.to_frame(member, lattice))
        in_object = transform_points(np.linalg.inv(cutout.to_example @ cutout.view.pose), lattice)
        self._solver = affine_solver(lattice, cutout.view.coverage(in_object, 1 / WARP_STEPS) + 1e-6)

    def __call__(self, placement: Placement, shifts: np.ndarray) -> Warp:
        places, matrix = self._points.places(placement, shifts), np.eye(3)
        matrix[:2] = (self._solver @ places).T
        displacements = transform_points(np.linalg.inv(matrix), places).reshape(self._lattice.shape) - self._lattice
        return Warp(matrix, displacements, tuple(self._origin.tolist()), self._spacing)
