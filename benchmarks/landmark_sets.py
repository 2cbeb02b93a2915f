"""The sets of marked pictures, and their figure."""

import csv
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

import jetgraph as jg

from .trials import read_picture

WORST = 25.0  # the error in % that a picture counts for at most, and when nothing is found


@dataclass(frozen=True)
class MarkedSet:
    name: str
    files: list[str]
    pictures: list[np.ndarray]
    points: list[np.ndarray]
    """NaN where a point is missing."""

    @classmethod
    @lru_cache(maxsize=1)
    def read(cls, data, name):
        points = {}
        with (data / name / "points.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                points.setdefault(row["image"], []).append([float(row[axis] or "nan") for axis in "xy"])
        files = sorted(points)
        pictures = [read_picture(data / name / file) for file in files]
        return cls(name, files, pictures, [np.array(points[file]) for file in files])

    def rounds(self, count):
        return example_rounds(len(self.files), count)

    def others(self, examples):
        """The pictures to test on. Of the faces, every fifth one of other people."""
        if self.name != "imm":
            return [n for n in range(len(self.files)) if n not in examples]
        people = [file.split("-")[0] for file in self.files]
        return [n for n, person in enumerate(people) if person not in {people[k] for k in examples}][::5]

    def examples(self, numbers):
        return tuple(jg.Example(self.pictures[n], self.points[n]) for n in numbers)

    def model(self, numbers):
        return jg.Model(self.examples(numbers))


def example_rounds(total, count):
    """Which of `total` pictures are each round's examples, for one example or five."""
    return [[k * total // 3] for k in range(3)] if count == 1 else [[k * total // 5 for k in range(5)]]


def error(predicted, true, found=True, taught=True):
    """The mean distance in % of the diagonal of the true points' box, over the true points that are `taught`."""
    if not found:
        return WORST
    visible = ~np.isnan(true[:, 0])
    distance = np.linalg.norm(predicted - true, axis=1)[visible & taught].mean()
    return float(np.fmin(100 * distance / np.linalg.norm(np.ptp(true[visible], axis=0)), WORST))
