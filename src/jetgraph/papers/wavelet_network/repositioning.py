"""Moving the whole network affinely until the picture's weights are nearest to the template's."""

import numpy as np

from ...pyramid import Pyramid
from ...results import Match
from ...warp import Warp
from .marquardt import minimise
from .network import WaveletNetwork, sample_view

# (Share of the wavelets, unknowns): the coarse ones see further, and find the shift first.
STAGES = ((0.5, 2), (1.0, 6))
# In the template's pixels.
TOLERANCE = 0.01
# Six free numbers can bring unrelated pictures nearly to this cosine.
MIN_SCORE = 0.85
# A pose that stretches one axis this much more than the other has slid off the object.
MAX_STRETCH = 2.0
# Shifts, then size, turn and the two shears, each as the change of an affine matrix.
MOTIONS = np.array(
    [
        [[0, 0, 1], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 1]],
        [[1, 0, 0], [0, 1, 0]],
        [[0, 1, 0], [-1, 0, 0]],
        [[1, 0, 0], [0, -1, 0]],
        [[0, 1, 0], [1, 0, 0]],
    ],
    float,
)


def reposition(network: WaveletNetwork, picture: Pyramid, start: np.ndarray) -> Match:
    """The affine pose nearest to `start` (3×3, from the example's pixels to the picture's) that fits the network.

    It minimises (v − w)ᵀG(v − w) between the picture's weights and the template's, both scaled to unit length so that
    contrast does not count. The score is their cosine. Warping the picture in place of the wavelets keeps G fixed.
    """
    height, width = network.support.shape
    radius = np.sqrt(height * width) / 2
    # About the centre and in radii, so that a unit of any motion moves the rim by about a pixel.
    motions = MOTIONS @ np.array([[1, 0, (1 - width) / 2], [0, 1, (1 - height) / 2], [0, 0, radius]]) / radius
    y, x = np.nonzero(network.support)
    flows = motions @ np.stack([x, y, np.ones_like(x)])
    matrix = start @ network.to_example
    for share, unknowns in STAGES:
        basis = network.basis[: round(share * len(network.basis))]
        matrix, score = _descend(network, basis, picture, matrix, motions[:unknowns], flows[:unknowns])

    warp = Warp(matrix @ np.linalg.inv(network.to_example))
    kept_shape = np.linalg.cond(warp.matrix[:2, :2]) < MAX_STRETCH
    reliability = float(np.interp(score, (2 * MIN_SCORE - 1, 1), (0, 1)) * kept_shape)
    return Match(bool(score >= MIN_SCORE and kept_shape), score, reliability, warp, network.box, warps=(warp,))


def _descend(
    network: WaveletNetwork,
    basis: np.ndarray,
    picture: Pyramid,
    matrix: np.ndarray,
    motions: np.ndarray,
    flows: np.ndarray,
) -> tuple[np.ndarray, float]:
    support = network.support
    goal = basis @ network.template[support]
    goal /= np.linalg.norm(goal)

    def linearise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        view = sample_view(picture, matrix, support.shape)
        along_y, along_x = np.gradient(view)
        seen = basis @ (view - view[0, 0])[support]
        length = np.linalg.norm(seen) or 1.0
        seen /= length
        slopes = (flows[:, 0] * along_x[support] + flows[:, 1] * along_y[support]) @ basis.T / length
        # An empty view is as far from the goal as an unrelated one.
        return seen - goal if seen.any() else -np.sqrt(2) * goal, slopes - np.outer(slopes @ seen, seen)

    def advance(matrix: np.ndarray, step: np.ndarray) -> np.ndarray:
        return matrix + matrix[:, :2] @ np.tensordot(step, motions, 1)

    matrix, errors = minimise(linearise, advance, matrix, TOLERANCE)
    return matrix, float(1 - errors @ errors / 2)
