"""The sets of marked pictures, and their protocol."""

import csv
from dataclasses import dataclass

import numpy as np
from PIL import Image

import jetgraph as jg

WORST = 25.0  # the error in % that a picture counts for at most, and when nothing is found


@dataclass(frozen=True)
class MarkedSet:
    name: str
    files: list[str]
    pictures: list[np.ndarray]
    points: list[np.ndarray]

    @classmethod
    def read(cls, data, name):
        points = {}
        with (data / name / "points.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                points.setdefault(row["image"], []).append((float(row["x"]), float(row["y"])))
        files = sorted(points)
        pictures = [np.array(Image.open(data / name / file)) for file in files]
        return cls(name, files, pictures, [np.array(points[file]) for file in files])

    def rounds(self, count):
        """Each round's examples, for one example or five."""
        total = len(self.files)
        return [[k * total // 3] for k in range(3)] if count == 1 else [[k * total // 5 for k in range(5)]]

    def others(self, examples):
        """The pictures to test on. Of the faces, every fifth one of other people."""
        if self.name != "imm":
            return [n for n in range(len(self.files)) if n not in examples]
        people = [file.split("-")[0] for file in self.files]
        return [n for n, person in enumerate(people) if person not in {people[k] for k in examples}][::5]

    def model(self, examples):
        return jg.Model([jg.Example(self.pictures[n], self.points[n]) for n in examples])


def error(predicted, true, found=True):
    """The mean distance in % of the diagonal of the true points' box."""
    relative = 100 * np.linalg.norm(predicted - true, axis=1).mean() / np.linalg.norm(np.ptp(true, axis=0))
    return min(relative, WORST) if found else WORST
