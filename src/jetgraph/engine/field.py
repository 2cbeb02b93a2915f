"""Smooth deformations of an object, how likely each is, and the one that best explains the nodes' similarities.

A field gives every point of the object a shift. It is (2, 16, 16): for x and for y, the weights of 16 × 16 products of
a function of y and a function of x. Those functions are 1, the coordinate itself, and cosines, so a field holds any
affine map exactly. A *code* is a field in units of the prior's standard deviations, followed by the weights of modes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, splat, store, total

TERMS = LANES
FIELD_SIZE = 2 * TERMS * TERMS

# The cosines reach this far beyond the object, so that they need not be flat on its outline.
OVERHANG = 0.2
# Standard deviations, in the object's units: of place, size and angle about a pose; of stretch and shear; of bending
# (roughly); and of a turn in depth, which moves a round object's middle and leaves its outline.
POSE_SPREAD, STRETCH_SPREAD, BEND_SPREAD, TURN_SPREAD = 0.2, 0.1, 0.1, 0.08
FLAT_BEND_SPREAD, PERSPECTIVE_SPREAD = 0.005, 0.1
# Bending at wave numbers above 1 / BEND_LENGTH falls with this power.
BEND_LENGTH = 0.3
BEND_POWER = 2.0
# In the object's units: how closely a field follows marked points.
MARK_NOISE = 0.003
# The chance that a node shows nothing of the object, so that it cannot pull without limit.
OUTLIERS = 0.15
# Conjugate-gradient steps for one Newton step.
SOLVER_STEPS = 16

IDENTITY = np.zeros((2, TERMS, TERMS))
IDENTITY[0, 0, 1] = IDENTITY[1, 1, 0] = 1
# 1 at the centre, and falling faster along x than along y.
DOME = np.zeros((TERMS, TERMS))
DOME[0, 0], DOME[0, 3], DOME[3, 0], DOME[3, 3] = 0.1, -0.5, -0.15, 0.25


class GridTerms(NamedTuple):
    """The functions' values on a grid, with the columns padded to whole vectors, and their transposes."""

    down: np.ndarray
    across: np.ndarray
    down_t: np.ndarray
    across_t: np.ndarray


class Prior:
    """A Gaussian over fields: pose, stretch and smooth bending, plus the ways in which the `shapes` differ."""

    def __init__(self, extent: tuple[float, float], shapes: Sequence[np.ndarray] = (), flat: bool = False) -> None:
        """A `flat` object may be seen in perspective, but hardly bends."""
        self._widths = np.array(extent) + 2 * OVERHANG
        across, down = (np.pi * np.maximum(np.arange(TERMS) - 1, 0) / width for width in self._widths)
        bending = (1 + BEND_LENGTH**2 * (across**2 + down[:, None] ** 2)) ** (-BEND_POWER / 2)
        bending[1] = bending[:, 1] = 0  # these are the coordinates, not cosines
        spread = (FLAT_BEND_SPREAD if flat else BEND_SPREAD) * bending / np.linalg.norm(bending)
        spread[0, 0], spread[0, 1], spread[1, 0] = POSE_SPREAD, STRETCH_SPREAD, STRETCH_SPREAD
        self.spreads = np.tile(spread.ravel(), 2).astype(np.float32)
        modes = [POSE_SPREAD * IDENTITY, POSE_SPREAD * np.stack([IDENTITY[1], -IDENTITY[0]])]
        if flat:
            points = np.stack(np.meshgrid(*np.linspace(-0.5, 0.5, 7) * np.array(extent)[:, None]), axis=-1).reshape(
                -1, 2
            )
            modes += [PERSPECTIVE_SPREAD * Prior(extent).through(points, points * points[:, [axis]]) for axis in (0, 1)]
        else:
            modes += [TURN_SPREAD * np.stack([DOME, 0 * DOME]), TURN_SPREAD * np.stack([0 * DOME, DOME.T])]
        modes += [shape / np.sqrt(len(shapes)) for shape in shapes if len(shapes) > 1]
        self.modes = np.array(modes, np.float32).reshape(-1, FIELD_SIZE)

    def terms(self, values: np.ndarray, axis: int) -> np.ndarray:
        """(N, 16): the functions of x (axis 0) or y (axis 1). Beyond the overhang the cosines stay as they are."""
        terms = np.cos(np.pi * np.clip(values / self._widths[axis] + 0.5, 0, 1)[:, None] * np.arange(-1, TERMS - 1))
        terms[:, 0], terms[:, 1] = 1, values
        return terms

    def grid_terms(self, xs: np.ndarray, ys: np.ndarray) -> GridTerms:
        down, across = self.terms(ys, 1), np.pad(self.terms(xs, 0), ((0, -len(xs) % LANES), (0, 0)))
        return GridTerms(*(np.ascontiguousarray(terms, np.float32) for terms in (down, across, down.T, across.T)))

    def rest(self) -> np.ndarray:
        """The code of no deformation."""
        return np.zeros(FIELD_SIZE + len(self.modes), np.float32)

    def field(self, code: np.ndarray) -> np.ndarray:
        field = np.empty(FIELD_SIZE, np.float32)
        _decode(code, self.spreads, self.modes, field)
        return field.reshape(2, TERMS, TERMS)

    def through(self, points: np.ndarray, shifts: np.ndarray, noise: float = MARK_NOISE) -> np.ndarray:
        """The likeliest field that gives N×2 points these shifts."""
        products = self.terms(points[:, 1], 1)[:, :, None] * self.terms(points[:, 0], 0)[:, None]
        spreads = self.spreads[: TERMS * TERMS]
        design = products.reshape(len(points), -1) * spreads
        if len(points) < len(spreads):
            code = design.T @ np.linalg.solve(design @ design.T + noise**2 * np.eye(len(points)), shifts)
        else:
            code = np.linalg.solve(design.T @ design + noise**2 * np.eye(len(spreads)), design.T @ shifts)
        return (code.T * spreads).reshape(2, TERMS, TERMS)

    def regress(self, terms: GridTerms, shifts: np.ndarray, precisions: np.ndarray) -> np.ndarray:
        """The likeliest code, given (2, rows, columns) shifts of a grid's points and 1 over the variance of each."""
        code, pulls = self.rest(), np.zeros((7, len(terms.down), len(terms.across)), np.float32)
        pulls[:2, :, : shifts.shape[2]], pulls[[2, 4], :, : shifts.shape[2]] = shifts * precisions, precisions
        _newton_step(pulls[:5], *terms, self.spreads, self.modes, SOLVER_STEPS, code, pulls[5:])
        return code

    def improve(
        self, code: np.ndarray, terms: GridTerms, odds: np.ndarray, pixel: float, weight: float, blurs: Sequence[float]
    ) -> np.ndarray:
        """A code nearer to the likeliest one.

        `odds` is (rows, columns, side, side): for each node, how much each further shift by whole `pixel`s is
        favoured. One Newton step is taken for each of `blurs`, the variance in pixels² with which
        the odds are smoothed: wide at first, it lets the nodes agree before any commits to its nearest peak.
        """
        code = code.copy()
        _excess_odds(odds.reshape(-1, odds[0, 0].size), OUTLIERS)
        shifts = np.zeros((2, len(odds), len(terms.across)), np.float32)
        pulls = np.zeros((5, *shifts.shape[1:]), np.float32)
        for blur in blurs:
            _pulls(odds, shifts, pixel, weight, blur, pulls)
            _newton_step(pulls, *terms, self.spreads, self.modes, SOLVER_STEPS, code, shifts)
        return code


@kernel
def _excess_odds(odds: np.ndarray, outliers: float) -> None:
    """In place: by how much each node's odds exceed 1, once they have a mean of 1 and allow for an outlier."""
    for node in odds:
        mass = np.float32(0)
        for n in range(len(node)):
            mass += node[n]
        gain = np.float32((1 - outliers) * len(node) / mass)
        for n in range(len(node)):
            node[n] = node[n] * gain - np.float32(1 - outliers)


@kernel
def _pulls(odds: np.ndarray, shifts: np.ndarray, pixel: float, weight: float, blur: float, out: np.ndarray) -> None:
    """Each node's slope (x, y) and curvature (xx, xy, yy) of its blurred log odds. Beyond its reach the odds are 1."""
    rows, columns, side = odds.shape[:3]
    bell = np.empty((2, 3, side), np.float32)
    ratio = np.exp(-1 / blur)
    for i in range(rows):
        for j in range(columns):
            for axis in range(2):
                away = -(side // 2) - min(max(shifts[axis, i, j] / pixel, -side), side)
                height = np.exp(-0.5 * away * away / blur) / np.sqrt(2 * np.pi * blur)
                factor = np.exp(-(away + 0.5) / blur)
                for n in range(side):
                    bell[axis, 0, n], bell[axis, 1, n] = height, height * away
                    bell[axis, 2, n] = height * (away * away - blur)
                    height, factor, away = height * factor, factor * ratio, away + 1
            mass = x = y = xx = xy = yy = np.float32(0)
            for m in range(side):
                level = slope = bend = np.float32(0)
                for n in range(side):
                    excess = odds[i, j, m, n]
                    level += excess * bell[0, 0, n]
                    slope += excess * bell[0, 1, n]
                    bend += excess * bell[0, 2, n]
                mass, x, xx = mass + level * bell[1, 0, m], x + slope * bell[1, 0, m], xx + bend * bell[1, 0, m]
                y, xy, yy = y + level * bell[1, 1, m], xy + slope * bell[1, 1, m], yy + level * bell[1, 2, m]
            share = 1 / max(1.0 + float(mass), 1e-3)
            mean_x, mean_y = x * share, y * share
            a, b, c = mean_x * mean_x - xx * share, mean_x * mean_y - xy * share, mean_y * mean_y - yy * share
            # Away from a peak the curvature has the wrong sign; its size still tells how far the slope can be trusted.
            determinant = abs(a * c - b * b)
            gain = weight / (blur * pixel) ** 2 / np.sqrt(a * a + 2 * b * b + c * c + 2 * determinant + 1e-12)
            out[0, i, j], out[1, i, j] = weight * mean_x / (blur * pixel), weight * mean_y / (blur * pixel)
            out[2, i, j], out[4, i, j] = gain * (a * a + b * b + determinant), gain * (c * c + b * b + determinant)
            out[3, i, j] = gain * b * (a + c)


@kernel
def product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    inner, width = right.shape
    for i in range(len(left)):
        for j in range(0, width, LANES):
            sums = splat(0)
            for k in range(inner):
                sums += broadcast(left, i * inner + k) * load(right, k * width + j)
            store(out, i * width + j, sums)


@kernel
def _decode(code: np.ndarray, spreads: np.ndarray, modes: np.ndarray, field: np.ndarray) -> None:
    for n in range(0, FIELD_SIZE, LANES):
        sums = load(code, n) * load(spreads, n)
        for m in range(len(modes)):
            sums += broadcast(code, FIELD_SIZE + m) * load(modes, m * FIELD_SIZE + n)
        store(field, n, sums)


@kernel
def _encode(field: np.ndarray, spreads: np.ndarray, modes: np.ndarray, code: np.ndarray) -> None:
    """The transpose of `_decode`."""
    for n in range(FIELD_SIZE):
        code[n] = field[n] * spreads[n]
    for m in range(len(modes)):
        sums = splat(0)
        for n in range(0, FIELD_SIZE, LANES):
            sums += load(modes, m * FIELD_SIZE + n) * load(field, n)
        code[FIELD_SIZE + m] = total(sums)


@kernel
def _squares(values: np.ndarray) -> np.ndarray:
    out = np.empty(values.shape, np.float32)
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            out[i, j] = values[i, j] * values[i, j]
    return out


@kernel
def _newton_step(
    pulls: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    down_t: np.ndarray,
    across_t: np.ndarray,
    spreads: np.ndarray,
    modes: np.ndarray,
    steps: int,
    code: np.ndarray,
    shifts: np.ndarray,
) -> None:
    """Solve (I + BᵀHB)·step = Bᵀ·slope − code by conjugate gradients, and add the step to `code` and `shifts`."""
    rows, width = shifts.shape[1:]
    half, field = np.empty((rows, TERMS), np.float32), np.empty((2, TERMS, TERMS), np.float32)
    moves, forces = np.empty((2, rows, width), np.float32), np.empty((2, rows, width), np.float32)
    vectors, flat = np.empty((4, len(code)), np.float32), field.reshape(FIELD_SIZE)
    residual, direction, image, diagonal = vectors[0], vectors[1], vectors[2], vectors[3]
    for axis in range(2):
        product(pulls[2 + 2 * axis], _squares(across), half)
        product(_squares(down_t), half, field[axis])
    _encode(flat, spreads, _squares(modes), diagonal)
    for axis in range(2):
        product(pulls[axis], across, half)
        product(down_t, half, field[axis])
    _encode(flat, spreads, modes, residual)
    for n in range(len(code)):
        diagonal[n] = 1 / (1 + diagonal[n] * (spreads[n] if n < FIELD_SIZE else 1))
        residual[n] -= code[n]
        direction[n] = 0
    before = np.float32(1)
    for _ in range(steps):
        norm = curvature = np.float32(1e-20)
        for n in range(len(code)):
            norm += residual[n] * residual[n] * diagonal[n]
        for n in range(len(code)):
            direction[n] = residual[n] * diagonal[n] + norm / before * direction[n]
        before = norm
        _decode(direction, spreads, modes, flat)
        for axis in range(2):
            product(down, field[axis], half)
            product(half, across_t, moves[axis])
        plane = rows * width
        for n in range(0, plane, LANES):
            x, y, mixed = load(moves, n), load(moves, plane + n), load(pulls, 3 * plane + n)
            store(forces, n, load(pulls, 2 * plane + n) * x + mixed * y)
            store(forces, plane + n, load(pulls, 4 * plane + n) * y + mixed * x)
        for axis in range(2):
            product(forces[axis], across, half)
            product(down_t, half, field[axis])
        _encode(flat, spreads, modes, image)
        for n in range(len(code)):
            image[n] += direction[n]
            curvature += image[n] * direction[n]
        length = norm / curvature
        for n in range(len(code)):
            code[n] += length * direction[n]
            residual[n] -= length * image[n]
        for n in range(0, 2 * plane, LANES):
            store(shifts, n, load(shifts, n) + splat(length) * load(moves, n))
