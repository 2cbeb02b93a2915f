"""What to expect of a set of examples, and which pictures to mark next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

import numpy as np

from .adaptation import most_telling
from .engine.ranges import Range
from .errors import InputError
from .example import Example
from .model import Model, as_examples
from .results import Match
from .runtime.parallel import parallel_map
from .shapes import component_correlations, shape_variance

# With more examples than this, they are left out in this many groups, which bounds the models to be built.
MAX_FOLDS = 20
# An example is missed from this relative error on. If more than this share are, the model fails.
FAR_OFF, FAILING_SHARE = 0.1, 1 / 3
# What a fully reliable picture still counts for in advice, beside 1 more for a hopeless one.
SETTLED_NEED = 0.2
# Advice picks among this many of the least reliable pictures, so that its cost grows only with their number.
MAX_CANDIDATES = 500


@dataclass(frozen=True, eq=False)
class Check:
    """Each example's landmarks as the other examples place them, against the marked ones.

    Attributes
    ----------
    matches
        The predictions.
    errors
        (examples, landmarks) in pixels; NaN where a point is missing. The best guess counts where none was found.
    relative_errors
        Each example's mean error, as a share of the diagonal of its points' box.
    missed
        For each example, whether it was not found or is more than 10% off.
    fails
        Whether more than a third of the examples were missed. Shapes are then not compared.
    variance_ratio
        Predicted over true shape variance, without those missed. Below 1, predictions understate differences. NaN if
        the model fails, and under three examples.
    correlations
        Of predicted with true scores on the first three principal components of shape. Empty if the model fails, and
        under five examples.
    """

    matches: tuple[Match, ...] = field(repr=False)
    errors: np.ndarray = field(repr=False)
    relative_errors: np.ndarray
    variance_ratio: float
    missed: np.ndarray = field(repr=False)
    fails: bool
    correlations: np.ndarray


def check_examples(
    examples: Iterable[Example],
    scale: Range | None = None,
    angle: Range | None = None,
    mirror: bool = False,
    method: str = "elastic",
    features: str = "jets",
) -> Check:
    """Leave each example out in turn, and place its landmarks from the others.

    Parameters
    ----------
    examples
        Two or more with the same landmarks. Those that are not `accepted` are passed over.
    scale, angle, mirror
        The search ranges, as for `Model.match`: (low, high) as factors and in degrees.
    method, features
        As for `Model`.

    Returns
    -------
    Check
        With an entry for each accepted example, in the order given.
    """
    marked = as_examples(examples)
    truths = [example.landmarks for example in marked if example.landmarks is not None and len(example.landmarks)]
    if len(marked) < 2 or len(truths) < len(marked):
        raise InputError("A check leaves one example out at a time; give two or more, each with landmarks.")
    folds, whole = min(len(marked), MAX_FOLDS), Model(marked, method, features=features)

    def predict(fold: int) -> list[Match]:
        others = [example for n, example in enumerate(marked) if n % folds != fold]
        model = Model(others, method, reuse=whole, features=features)
        return [model.match(example.picture, scale, angle, mirror) for example in marked[fold::folds]]

    by_fold = parallel_map(predict, range(folds))
    matches = tuple(by_fold[n % folds][n // folds] for n in range(len(marked)))
    true, predicted = np.array(truths), np.array([match.landmarks for match in matches])
    errors = np.linalg.norm(predicted - true, axis=-1)
    relative = np.array([_relative_error(*pair) for pair in zip(errors, true, strict=True)])
    missed = np.array([not match.found for match in matches]) | (relative > FAR_OFF)
    fails = bool(missed.mean() > FAILING_SHARE)
    found = ~missed & (not fails)
    both = np.where(np.isnan(errors), np.nan, 0)[..., None]  # the same points count on both sides
    variances = [shape_variance((shapes + both)[found]) for shapes in (predicted, true)]
    ratio = variances[0] / variances[1] if variances[1] > 1e-12 else np.nan
    correlations = component_correlations(predicted[found], true[found]) if ratio > 0 else np.empty(0)
    return Check(matches, errors, relative, ratio, missed, fails, correlations)


def _relative_error(errors: np.ndarray, true: np.ndarray) -> float:
    diagonal = np.linalg.norm(np.ptp(true[~np.isnan(true[:, 0])], axis=0))
    return float(np.nanmean(errors) / diagonal) if diagonal and not np.isnan(errors).all() else np.nan


class Judged(Protocol):
    """What advice needs of a match."""

    @property
    def reliability(self) -> float: ...
    @property
    def appearance(self) -> np.ndarray | Sequence[float]: ...


def advise(matches: Sequence[Judged], count: int = 5) -> list[int]:
    """Choose the pictures to mark next.

    Each is the one that brings an example nearest to the most pictures that are still poorly explained. So the chosen
    ones are unlike the examples and each other, and a group of odd pictures comes before a single one.

    Parameters
    ----------
    matches
        One model's matches in the pictures that are not yet marked.
    count
        How many to choose.

    Returns
    -------
    list of int
        Indices into `matches`, most useful first.
    """
    if not matches or count < 1:
        return []
    need = np.array([1 + SETTLED_NEED - match.reliability for match in matches])
    looks = np.array([match.appearance for match in matches], np.float32)
    candidates = np.argsort(-need, kind="stable")[: max(count, MAX_CANDIDATES)]
    return list(islice(most_telling(looks, candidates, need), count))
