"""What moves against the ground, even when the camera moves too."""

import numpy as np
from scipy import fft

from ..engine.scene import Scene
from ..gabor.filters import box_blur
from .poses import peak

# A change counts half if it is this many times the ground's mean one, plus this share of the picture's contrast.
GROUND_CHANGES, NOISE = 2.0, 0.05


def moving(scene: Scene, before: Scene, matrix: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """From 0 to 1, for the lattice that `matrix` puts on both frames: the change that the ground's shift leaves.

    `ground` says what each point counts for in that shift, which is found by phase correlation.
    """
    now, then = (one.sample(matrix, ground.shape) for one in (scene, before))
    first, second = fft.rfft2([(pixels - np.vdot(pixels, ground)) * ground for pixels in (now, then)])
    product = second * first.conj()
    x, y = peak(fft.irfft2(product / np.sqrt(abs(product) + 1e-30), ground.shape))
    change = box_blur(abs(now - before.sample(matrix @ [[1, 0, x], [0, 1, y], [0, 0, 1]], ground.shape))[None], 1)[0]
    return change / (change + GROUND_CHANGES * np.vdot(change, ground) + NOISE * scene.contrast)
