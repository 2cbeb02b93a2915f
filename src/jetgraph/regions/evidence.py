"""What one example says about each cell of a picture: its warped parts as a prior, times their appearance."""

import numpy as np

from ..pyramid import Pyramid
from .appearance import Appearance, features
from .atlas import Atlas

# How far a border may stray from where the warp puts it, in shares of the parts' size. The first holds where nothing
# shows the border or a piece is small, the second between large pieces that look nothing alike.
TIGHT, LOOSE = 0.004, 0.2
# A piece is large from this share of the parts' extent. Small ones, like eyes, keep their shape and are matched well.
LARGE = 0.2
# The prior's tails: its cost grows as TAIL · log(1 + z / TAIL) + DRIFT · z at z times the leeway.
TAIL, DRIFT = 3.0, 0.3

# No look speaks against a piece by more than e⁻⁶: every part has highlights and shadows.
ODD_LOOK = float(np.exp(-6))

# Appearance is adapted on every so many cells each way.
STRIDE = 3


class Witness:
    """An example, ready to be compared with pictures in grey or in colour."""

    def __init__(self, atlas: Atlas, is_grey: bool) -> None:
        self.atlas = atlas
        self._features = features(atlas.colours, is_grey)
        values, pieces = self._features.reshape(len(self._features), -1), atlas.pieces.ravel()
        self._appearance = Appearance.of_pieces(values, pieces)
        areas = np.bincount(pieces[pieces >= 0]) * (atlas.window.step / atlas.size) ** 2
        bulk = np.minimum(np.minimum.outer(areas, areas) / LARGE, 1)
        distinctness = _distinctness(self._appearance.likelihoods(values), pieces)
        self._stiffness = (1 / (TIGHT + (LOOSE - TIGHT) * distinctness**2 * bulk)).astype(np.float32)

    def costs(self, seen: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, Appearance]:
        """(pieces, cells): −log of each piece's odds. Also the appearance that was found.

        `seen` are the picture's features, and `places` where its cells lie in the atlas.
        """
        prior = self._prior_costs(self.atlas.distances_at(places))
        expected = np.array([Pyramid(channel).sample_at(places[::STRIDE, ::STRIDE], 1) for channel in self._features])
        samples = (_flat(seen[:, ::STRIDE, ::STRIDE]), _flat(expected), _flat(prior[:, ::STRIDE, ::STRIDE]))
        appearance = self._appearance.adapted(*samples)
        return _flat(prior) - np.log(appearance.likelihoods(_flat(seen)) + ODD_LOOK), appearance

    def _prior_costs(self, distances: np.ndarray) -> np.ndarray:
        # One piece's distance rises as fast as the other's falls, so half their difference is the way to the border.
        strayed = (distances - distances.min(axis=0)) * self._stiffness.take(distances.argmin(axis=0), axis=1) / 2
        return TAIL * np.log(1 + strayed / TAIL) + DRIFT * strayed


def _distinctness(likelihoods: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """For each pair of pieces, from 0 if the example's own looks cannot tell them apart to 1 if they always do."""
    confusion = np.empty((len(likelihoods), len(likelihoods)))
    for piece in range(len(likelihoods)):
        own = likelihoods[:, pieces == piece]
        confusion[piece] = (own / (own + own[piece])).mean(axis=1)
    return np.clip(1 - confusion - confusion.T, 0, 1)


def _flat(maps: np.ndarray) -> np.ndarray:
    return maps.reshape(len(maps), -1)
