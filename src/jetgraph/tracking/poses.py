"""Changes of a tracked pose, which has a place, a width, a height and an angle, but no shear."""

import math

import numpy as np

# A step's entries: a shift in the object's units, the logs of the changes of size and of proportions, and radians.
X, Y, SIZE, STRETCH, TURN = range(5)


def stepped(pose: np.ndarray, step: np.ndarray | tuple) -> np.ndarray:
    (a, b, left), (c, d, top) = pose[:2].tolist()
    x, y, size, stretch, turn = step
    width, height = math.hypot(a, c) * math.exp(size + stretch), math.hypot(b, d) * math.exp(size - stretch)
    cos, sin = math.cos(angle := math.atan2(c, a) + turn), math.sin(angle)
    return np.array(
        [
            [cos * width, -sin * height, left + a * x + b * y],
            [sin * width, cos * height, top + c * x + d * y],
            [0, 0, 1],
        ]
    )


def step_between(pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The step that takes a pose nearest to another affine map."""
    (a, b, x), (c, d, y) = np.linalg.solve(pose, other)[:2].tolist()
    width, height = math.log(math.hypot(a, c) + 1e-9), math.log(math.hypot(b, d) + 1e-9)
    (a, b), (c, d) = (other[:2, :2] @ pose[:2, :2].T).tolist()
    return np.array([x, y, (width + height) / 2, (width - height) / 2, math.atan2(c - b, a + d)])


def distance(pose: np.ndarray, other: np.ndarray) -> float:
    """Between the centres, in the first pose's units."""
    return math.dist(pose[:2, 2], other[:2, 2]) / math.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]))


def upright_sides(matrix: np.ndarray, sides: tuple[float, float]) -> tuple[float, float]:
    """Width and height of the upright box around the ellipse that fills these sides, after an affine map."""
    (a, b), (c, d) = (matrix[:2, :2] * sides).tolist()
    return math.hypot(a, b), math.hypot(c, d)


def vertex(before: float, here: float, after: float) -> float:
    """From −1 to 1: where a parabola through three values is highest."""
    return float(min(max((after - before) / max(4 * here - 2 * before - 2 * after, 1e-30), -1), 1))


def peak(values: np.ndarray, allowed: np.ndarray | bool = True) -> tuple[float, float]:
    """The shift (x, y) at which a circular correlation is highest, to a fraction of an entry."""
    (rows, columns), (i, j) = values.shape, divmod(int(np.where(allowed, values, -np.inf).argmax()), values.shape[1])
    x = j + vertex(values[i, j - 1], values[i, j], values[i, (j + 1) % columns])
    y = i + vertex(values[i - 1, j], values[i, j], values[(i + 1) % rows, j])
    return x - columns * (2 * j >= columns), y - rows * (2 * i >= rows)
