"""The tracker's memory: the examples and the views that it has learnt, relaxed together on a frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..elastic.frame import on_picture
from ..elastic.jets import JetRecipe
from ..elastic.relax import NODE_STEP, lattice_side, relax
from ..elastic.view import Scene, View, lattice_points
from ..gabor.filters import ORIENTATIONS
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES
from ..warp import transform_points

RECIPE = JetRecipe(wavelengths=(4.0, 8.0), stride=2, sigma=2.8, surround=2, damping=0.5, centring=0.25)
# Lattice steps across the object, and how many of them a node may move.
STEPS = 24
REACH = 3
ON_NODES = slice(REACH, -REACH, NODE_STEP)
# Stiffer than between two objects, since a frame differs little from some view.
STIFFNESS = 0.03
# A node's weight falls by this exponent towards the box's sides, where background shows.
RIM = 0.5
# A view that scores this much less than another has 1/e of its say in the pose.
SHARPNESS = 0.05
# The examples' least say in the pose grows from 0 to ANCHOR_SAY over these scores. It undoes drift.
ANCHOR_SCORES = (0.25, 0.7)
ANCHOR_SAY = 0.5
# A node's say falls by this exponent as its jets differ, so that whatever covers it does not drag the pose.
OUTLIER = 3.0
# Nodes whose jets change by less than this a step (squared) count less; above it all count alike.
FAINT_SLOPE = 0.1
# Holds what the nodes leave open, such as a disc's angle, as a share of what they fix.
POSE_PRIOR = 0.002
# As the score falls over this range, size and angle are held back by up to this factor: a half-seen object shrinks.
DOUBTFUL_SCORES, DOUBT = (0.4, 0.75), 3.0
# A part of the object that agrees less than this with the best view is taken to be covered, if it is this large.
COVERED, COVERED_SHARE = 0.35, 0.1
# A frame is not learnt while this share of it agrees this well with a view.
FAMILIAR, FAMILIAR_SHARE = 0.88, 0.25
# Relaxation is repeated at the pose that it gave, until that moves less than this in the object's units.
SETTLED, MAX_ROUNDS = 0.02, 3
# Edge weight of the smooth deformation, against a node's at most 1.
SMOOTHING = 0.1


@dataclass(frozen=True, eq=False)
class Sighting:
    """The bunch relaxed near one pose."""

    pose: np.ndarray
    """The similarity that the nodes agree on."""
    moved: float
    """How far that is from the pose tried, in the object's units."""
    scores: np.ndarray
    """For each view: 1 for equal jets and no strain, about 0 for unrelated ones."""
    example_score: float
    """The best of the examples' scores."""
    says: np.ndarray
    agreement: np.ndarray
    """(rows, columns): the like of the score for the surroundings of each node of the best view."""
    evidence: np.ndarray
    """(rows, columns, 2, 3): each node's equations H·shift = b for the shift that `pose` leaves, in lattice steps."""

    @property
    def score(self) -> float:
        return float(self.scores.max())


class Bunch:
    """Up to sixteen views of one grid graph. The first ones are the examples, which are never forgotten."""

    def __init__(self, examples: Sequence[View]) -> None:
        first = examples[0]
        columns, rows = (max(2, math.ceil(side * STEPS / NODE_STEP - 0.25)) for side in first.extent)
        self.nodes = lattice_points(rows, columns, NODE_STEP / STEPS)
        weights = first.coverage(self.nodes, NODE_STEP / STEPS) + 1e-6
        self.on_object = weights > weights.max() / 4
        weights *= np.exp(-RIM * ((2 * self.nodes / first.extent) ** 2).sum(axis=-1))
        self.weights = weights / weights.max()
        self._weights_around = _blurred(self.weights)
        x, y = self.nodes.reshape(-1, 2).T
        one, zero = np.ones_like(x), np.zeros_like(x)
        self._motions = STEPS * np.array([[one, zero, x, -y], [zero, one, y, x]]).transpose(2, 0, 1)

        features = ORIENTATIONS * len(RECIPE.wavelengths)
        self._jets = np.zeros((LANES, rows, columns, features), np.float32)
        self._packed = np.zeros((1, rows, columns, features + 1, LANES), np.float32)
        self._energies, self._idle = np.zeros(LANES), np.zeros(LANES)
        self.size, self._anchors = 0, len(examples)
        for slot, view in enumerate(examples):
            self._store(slot, self._lattice(view.scene, view.pose)[ON_NODES, ON_NODES, :-1])

    def sight(self, scene: Scene, pose: np.ndarray) -> Sighting:
        """Relax every view near this pose, and pool what they say."""
        lattice = self._lattice(scene, pose)
        relaxed = relax(self._packed, lattice, STIFFNESS)
        stored, seen = self._energies[: self.size], -2 * (lattice[ON_NODES, ON_NODES, -1] * self.weights).sum()
        scores = 1 + (2 * relaxed.energy[: self.size] - stored) / (stored + seen)
        says = np.exp((scores - scores.max()) / SHARPNESS)
        says /= says.sum()
        anchor = scores[: self._anchors].argmax()
        floor = np.interp(scores[anchor], ANCHOR_SCORES, (0, ANCHOR_SAY))
        says *= 1 - floor
        says[anchor] += floor

        evidence, agreement = np.zeros((*self.weights.shape, 2, 3)), np.zeros((self.size, *self.weights.shape))
        shifts = np.ascontiguousarray(relaxed.shifts)
        _gather(self._jets, lattice, shifts, says, OUTLIER, FAINT_SLOPE, evidence, agreement)
        evidence *= (self.weights * on_picture(transform_points(pose, self.nodes), scene.shape))[..., None, None]
        equations, design = evidence.reshape(-1, 2, 3), self._motions.reshape(-1, 4).T
        effects = equations[..., :2] @ self._motions
        normal = design @ effects.reshape(-1, 4)
        normal += (POSE_PRIOR * normal.trace() + 1e-9) * np.eye(4)
        normal[2:, 2:] *= 1 + np.eye(2) * np.interp(scores.max(), DOUBTFUL_SCORES, (DOUBT, 0))
        x, y, grow, turn = motion = np.linalg.solve(normal, design @ equations[..., 2].ravel())
        equations[..., 2] -= effects @ motion
        change = np.array([[1 + grow, -turn, x], [turn, 1 + grow, y], [0, 0, 1]])
        moved = math.hypot(x, y) + math.hypot(grow, turn) / 2
        best = _blurred(agreement[scores.argmax()] * self.weights) / self._weights_around
        return Sighting(pose @ change, moved, scores, float(scores[anchor]), says, best, evidence)

    def settle(self, scene: Scene, poses: Sequence[np.ndarray]) -> Sighting:
        """Start from the best of these poses, and relax again wherever that leads."""
        sighting = max((self.sight(scene, pose) for pose in poses), key=lambda sighting: sighting.score)
        for _ in range(MAX_ROUNDS - 1):
            if sighting.moved < SETTLED:
                break
            sighting = self.sight(scene, sighting.pose)
        return sighting

    def is_partly_covered(self, sighting: Sighting) -> bool:
        """Light and pose change the whole object. A change to one side alone is something that moves in front."""
        return self._is_familiar(sighting) and self._share(sighting.agreement < COVERED) > COVERED_SHARE

    def forget(self) -> None:
        """Keep the examples alone."""
        self.size = self._anchors

    def learn(self, scene: Scene, sighting: Sighting) -> None:
        """Keep this frame in place of the longest unused view, if it is new. Covered nodes stay as known."""
        self._idle += 1
        self._idle[: self.size][sighting.says > 0.2] = 0
        if self._is_familiar(sighting):
            return
        visible = sighting.agreement > COVERED
        jets = self._lattice(scene, sighting.pose)[ON_NODES, ON_NODES, :-1]
        slot = self.size if self.size < LANES else self._anchors + int(self._idle[self._anchors :].argmax())
        self._store(slot, np.where(visible[..., None], jets, self._jets[sighting.scores.argmax()]))

    def _is_familiar(self, sighting: Sighting) -> bool:
        return self._share(sighting.agreement > FAMILIAR) > FAMILIAR_SHARE

    def _share(self, nodes: np.ndarray) -> float:
        return float(self.weights[nodes].sum() / self.weights.sum())

    def deformation(self, sighting: Sighting) -> np.ndarray:
        """(rows, columns, 2): a smooth estimate of how the nodes lie off the pose, in the object's units."""
        pooled = _blurred(sighting.evidence)
        return np.linalg.solve(pooled[..., :2] + SMOOTHING * np.eye(2), pooled[..., 2:])[..., 0] / STEPS

    def _store(self, slot: int, jets: np.ndarray) -> None:
        self._jets[slot] = jets
        self._packed[0, :, :, :-1, slot] = jets * self.weights[..., None]
        self._packed[0, :, :, -1, slot] = self.weights
        self._energies[slot], self._idle[slot] = ((jets**2).sum(axis=-1) * self.weights).sum(), 0
        self.size = max(self.size, slot + 1)

    def _lattice(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        """Jets, then −½ of their energy: a node's product with that is highest where the jets differ least."""
        rows, columns = (lattice_side(side, REACH) for side in self.weights.shape)
        lattice = np.empty((rows, columns, self._packed.shape[3]), np.float32)
        jets = lattice[..., :-1]
        for band, values in enumerate(RECIPE.jets(scene, pose, rows, columns, 1 / STEPS)):
            jets[..., ORIENTATIONS * band : ORIENTATIONS * (band + 1)] = values
        lattice[..., -1] = np.einsum("ijk,ijk->ij", jets, jets) / -2
        return lattice


def _blurred(values: np.ndarray) -> np.ndarray:
    """Sums over 3 × 3 nodes."""
    for _ in range(2):
        total = values.copy()
        total[1:] += values[:-1]
        total[:-1] += values[1:]
        values = total.swapaxes(0, 1)
    return values


@kernel
def _gather(
    jets: np.ndarray,
    lattice: np.ndarray,
    shifts: np.ndarray,
    says: np.ndarray,
    outlier: float,
    faint_slope: float,
    evidence: np.ndarray,
    agreement: np.ndarray,
) -> None:
    """Sum the views' equations for each node's shift, linearised where relaxation left it, which is a whole step."""
    rows, columns, features = jets.shape[1:]
    for view in range(len(says)):
        if says[view] < 0.01:
            continue
        for i in range(rows):
            for j in range(columns):
                dx = min(max(int(shifts[view, i, j, 0]), 1 - REACH), REACH - 1)
                dy = min(max(int(shifts[view, i, j, 1]), 1 - REACH), REACH - 1)
                x, y = REACH + NODE_STEP * j + dx, REACH + NODE_STEP * i + dy
                xx = xy = yy = pull_x = pull_y = misfit = energy = np.float32(0)
                for k in range(features):
                    jet, here = jets[view, i, j, k], lattice[y, x, k]
                    right, left = lattice[y, x + 1, k] - here, here - lattice[y, x - 1, k]
                    down, up = lattice[y + 1, x, k] - here, here - lattice[y - 1, x, k]
                    xx += right * right + left * left
                    yy += down * down + up * up
                    xy += (right + left) * (down + up) / np.float32(2)
                    pull_x += (right + left) * (jet - here)
                    pull_y += (down + up) * (jet - here)
                    misfit += (jet - here) * (jet - here)
                    energy += jet * jet + here * here
                unlike = misfit / (energy + 1e-6)
                agreement[view, i, j] = 1 - unlike
                weight = says[view] * math.exp(-outlier * unlike) / (xx + yy + faint_slope)
                evidence[i, j, 0, 0] += weight * xx
                evidence[i, j, 0, 1] += weight * xy
                evidence[i, j, 1, 0] += weight * xy
                evidence[i, j, 1, 1] += weight * yy
                evidence[i, j, 0, 2] += weight * (xx * dx + xy * dy + pull_x)
                evidence[i, j, 1, 2] += weight * (xy * dx + yy * dy + pull_y)
