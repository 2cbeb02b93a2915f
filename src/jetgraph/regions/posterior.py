"""What one example says about each cell of a picture: its warped parts as a prior, times their appearance."""

import math
from dataclasses import dataclass

import numpy as np

from .appearance import Mixtures, features
from .atlas import Atlas, sample_maps

# How far a border may stray from where the warp puts it: by a share of the whole object's size where nothing shows the
# border or a piece is small, and by a further share of the parts' size between large pieces that look nothing alike.
TIGHT, LOOSE = 0.003, 0.16
# A piece is large from this share of the object. Small ones, like eyes, keep their shape and are matched well.
LARGE = 0.17
# The prior's tails: its cost grows as TAIL · log(1 + z / TAIL) + DRIFT · z at z times the leeway.
TAIL, DRIFT = 3.0, 0.3

# Looks that are right four times in five leave a border a third of its leeway.
CLARITY_POWER = 2
# In the example itself, the prior gives the right piece at least this lead over any other, whatever the looks say.
LEAD = 1.0
# In cells: how far around a place those two are judged.
NEARBY = 3.0

# Over these differences in looks, an outline goes from invisible to visible, if it does so for this share of the size.
FAINT_STEPS, SHORTEST_STRETCH = (0.02, 0.06), 0.2

# No look speaks against a piece by more than e⁻⁶: every part has highlights and shadows.
ODD_LOOK = float(np.exp(-6))

# The mixtures are adapted on every so many cells each way.
STRIDE = 4


@dataclass(frozen=True, eq=False)
class Posterior:
    shares: np.ndarray
    """(pieces, rows, columns), adding up to 1 in each cell."""
    distances: np.ndarray
    """From where the warp puts the parts, in shares of their size; below 0 inside them."""
    visibility: np.ndarray
    """From 0 to 1: how far the nearest stretch of the outline shows in the example."""
    appearance: Mixtures
    """As adapted to the picture."""


class CellClassifier:
    """An example, ready to be compared with pictures in grey or in colour."""

    def __init__(self, atlas: Atlas, is_grey: bool) -> None:
        self.atlas = atlas
        self._features = features(atlas.colours, is_grey)
        self._appearance = Mixtures.of_pieces(_flat(self._features), atlas.pieces.ravel())
        prior = _prior_costs(atlas, self._appearance.likelihoods(_flat(self._features)) + ODD_LOOK)
        self._maps = np.concatenate([prior, [atlas.object_distances, _visibility(atlas, self._features)]])

    def posterior(self, seen: np.ndarray, places: np.ndarray) -> Posterior:
        """`seen` are the picture's features, and `places` where its cells lie in the atlas."""
        maps, expected = sample_maps(self._maps, places), sample_maps(self._features, places[::STRIDE, ::STRIDE])
        values, some = (_flat(one[:, ::STRIDE, ::STRIDE]) for one in (seen, maps))
        appearance = self._appearance.adapted(values, _flat(expected), some[:-2], some[-2] < 0)
        shares = appearance.posterior(_flat(seen), _flat(maps[:-2]), ODD_LOOK)
        return Posterior(shares.reshape(maps[:-2].shape), maps[-2], maps[-1], appearance)


def _prior_costs(atlas: Atlas, likelihoods: np.ndarray) -> np.ndarray:
    """(pieces, rows, columns): what it costs to give each of the example's cells to each piece.

    The example shows where looks can be trusted: wherever they would label the example itself wrongly, the warp rules.
    """
    pieces, distances = atlas.pieces.ravel(), atlas.distances
    owners = distances.argmin(axis=0)
    whole = max(1, math.sqrt(atlas.box[2] * atlas.box[3]) / atlas.size)
    areas = np.bincount(pieces[pieces >= 0]) * (atlas.window.step / atlas.size / whole) ** 2
    areas[atlas.parts == 0] = LARGE  # the background is small only by the way that the example was cropped
    freedom = _distinctness(likelihoods, pieces) * np.minimum(np.minimum.outer(areas, areas) / LARGE, 1)
    likelihoods = likelihoods.reshape(distances.shape)
    own, nearest = np.take_along_axis(likelihoods, owners[None], 0)[0], distances.min(axis=0)
    costs = np.empty_like(distances)
    for piece, (rival, distance) in enumerate(zip(likelihoods, distances, strict=True)):
        elsewhere = owners != piece
        clarity = _local_mean((own - rival) / (own + rival), elsewhere).clip(0) ** CLARITY_POWER
        leeway = TIGHT * whole + LOOSE * freedom[piece, owners] * clarity
        # One piece's distance rises as fast as the other's falls, so half their difference is the way to the border.
        strayed = (distance - nearest) / 2 / leeway
        lure = _local_mean((np.log(rival / own) + LEAD).clip(0), elsewhere)
        costs[piece] = TAIL * np.log1p(strayed / TAIL) + DRIFT * strayed + lure
    return costs


def _visibility(atlas: Atlas, looks: np.ndarray) -> np.ndarray:
    """For each cell, from the difference in looks between the two sides of the nearest outline."""
    from scipy.ndimage import distance_transform_edt, grey_opening

    inside = atlas.object_distances < 0
    if inside.all():
        return np.zeros(inside.shape, np.float32)
    means = np.array([_local_mean(look, inside) + _local_mean(look, ~inside) for look in looks[:3]])
    to_own, to_ground = (distance_transform_edt(~side, None, False, True) for side in (inside, ~inside))
    steps = np.linalg.norm(means[:, *to_own] - means[:, *to_ground], axis=0)
    steps = np.where(inside, steps[*to_ground], steps[*to_own])
    steps = grey_opening(steps, math.ceil(SHORTEST_STRETCH * atlas.size / atlas.window.step))
    return np.interp(steps, FAINT_STEPS, (0, 1)).astype(np.float32)


def _local_mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Over nearby cells of `where` alone, and 0 in the others."""
    from scipy.ndimage import gaussian_filter

    sums, weights = (gaussian_filter(np.asarray(field, np.float32), NEARBY) for field in (values * where, where))
    return np.divide(sums, weights, out=np.zeros_like(sums), where=where)


def _distinctness(likelihoods: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """For each pair of pieces, from 0 if the example's own looks cannot tell them apart to 1 if they always do."""
    confusion = np.empty((len(likelihoods), len(likelihoods)))
    for piece in range(len(likelihoods)):
        own = likelihoods[:, pieces == piece]
        confusion[piece] = (own / (own + own[piece])).mean(axis=1)
    return np.clip(1 - confusion - confusion.T, 0, 1)


def _flat(maps: np.ndarray) -> np.ndarray:
    return maps.reshape(len(maps), -1)
