"""A second view of a photograph, made so that the truth is known."""

from dataclasses import dataclass

import numpy as np
from skimage.transform import warp

from ..warp import similarity_matrix, transform_points

# Width and height of every view.
SIZE = (640, 480)


@dataclass(frozen=True)
class Alteration:
    """Brings `centre` to the middle of the view, scaled and turned; then ripples it, and dims one side."""

    centre: tuple[float, float]
    scale: float = 1
    angle: float = 0
    ripple: float = 0
    """Its height in the view's pixels."""
    wavelength: float = 420
    shade: float = 0

    def source(self, points: np.ndarray) -> np.ndarray:
        """Where N×2 points of the view lie in the photograph."""
        rippled = points + self.ripple * np.sin(2 * np.pi * points[:, ::-1] / self.wavelength)
        pose = similarity_matrix(np.array(self.centre), np.divide(SIZE, 2), self.scale, self.angle)
        return transform_points(np.linalg.inv(pose), rippled)

    def __call__(self, photograph: np.ndarray) -> np.ndarray:
        places = self.source(np.indices(SIZE[::-1], float)[::-1].reshape(2, -1).T).T[::-1].reshape(2, *SIZE[::-1])
        channels = np.moveaxis(np.atleast_3d(photograph), 2, 0)
        order = 3 if self.scale > 2 else 1  # cubic is slow, and shows only in a close-up
        view = np.dstack([warp(one, places, order=order, mode="reflect", preserve_range=True) for one in channels])
        return (view * np.linspace(1, 1 - self.shade, SIZE[0])[:, None]).astype(np.uint8).squeeze()
