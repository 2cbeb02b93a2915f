"""What the scoreboard's jobs are made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

import jetgraph as jg

RELIABLE = 0.5  # a result is confident from this reliability on


@dataclass(frozen=True)
class Protocol:
    """One row of the scoreboard. Rows of one variant share a mean."""

    set: str
    variant: str = ""

    def __str__(self):
        return ", ".join(filter(None, (self.set, self.variant)))


@dataclass(frozen=True, eq=False)
class Trial:
    """One picture to solve. Trials that share a model or gallery follow each other, with equal `examples`."""

    name: str
    examples: tuple
    """What `jg.Model` or `Gallery.enroll_many` takes."""
    picture: Any
    truth: Any
    options: dict = field(default_factory=dict)
    """Keywords for the call."""
    unmarked: tuple = ()
    """The pictures that the model adapts to first."""
    settings: dict = field(default_factory=dict)
    """Keywords for the model or gallery."""

    def model(self):
        model = jg.Model(self.examples, **self.settings)
        return model.adapt(self.unmarked) if self.unmarked else model


@dataclass(frozen=True)
class Column:
    """A figure that `measure` computes from a row's judgements."""

    title: str
    format: str
    measure: Callable
    pooled: bool = False
    """Whether the mean row is over all pictures together, and not over the sets."""
    of_peer: bool = True


def read_picture(path):
    """uint8, RGB if the file has colour."""
    with Image.open(path) as image:
        return np.array(image.convert("L" if image.mode in ("1", "L") else "RGB"))


def sample(items, count, seed=0):
    """At most `count` of the items (all for None) in their order, the same ones in every run."""
    items = list(items)
    return [items[n] for n in sorted(np.random.RandomState(seed).permutation(len(items))[:count])]


def overlap(box, other):
    """Intersection over union of two boxes."""
    low, high = np.maximum(box[:2], other[:2]), np.minimum(np.add(box[:2], box[2:]), np.add(other[:2], other[2:]))
    shared = np.prod(np.maximum(high - low, 0))
    return float(shared / (box[2] * box[3] + other[2] * other[3] - shared))


def column(judgements, key):
    """One value of every judgement, with lists joined."""
    return np.concatenate([np.ravel(judgement[key]) for judgement in judgements])


def percent(flags):
    return 100 * np.mean(flags) if len(flags) else np.nan
