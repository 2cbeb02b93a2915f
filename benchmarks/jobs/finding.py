"""Instances of an example, and pictures without one. A result is a list of matches, best first."""

import csv
from dataclasses import dataclass
from functools import cache

import numpy as np

import jetgraph as jg

from ..trials import Column, Protocol, Trial, column, read_picture

SETS = ("icons", "glyphs", "factory", "views")
SAMPLED_STEP = {"icons": 2, "glyphs": 3, "factory": 1, "views": 2}
AVERAGE = np.mean


@dataclass(frozen=True)
class Instance:
    """The truth is a list of these, empty where the example is absent."""

    centre: tuple[float, float]
    reach: float
    optional: bool = False


def protocols(data, sampled=False):
    return [Protocol(name) for name in SETS]


def trials(data, protocol, sampled=False):
    """The option `all` asks for `find_all` in place of `match`."""
    folder, searches = data / "finding" / protocol.set, {}
    with (folder / "truth.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            box = tuple(float(row[key]) for key in ("x", "y", "width", "height")) if row["x"] else None
            instances = searches.setdefault((row["example"], box, row["image"]), [])
            if row["cx"]:
                centre = float(row["cx"]), float(row["cy"])
                instances.append(Instance(centre, float(row["reach"]), bool(row["optional"])))
    picture = cache(lambda file: read_picture(folder / file))
    example = cache(lambda file, box: jg.Example(picture(file), box=box))
    options = {"glyphs": {"all": True}, "factory": {"all": True, "angle": (-180, 180)}}.get(protocol.set, {})
    for (file, box, image), instances in list(searches.items())[:: SAMPLED_STEP[protocol.set] if sampled else 1]:
        name = f"{file}{' at {:g},{:g}'.format(*box) if box else ''} > {image}"
        yield Trial(name, (example(file, box),), picture(image), instances, options)


def prepare(trial):
    model, ranges = trial.model(), dict(trial.options)
    if ranges.pop("all", False):
        return lambda picture: model.find_all(picture, **ranges)
    return lambda picture: [model.match(picture, **ranges)]


def box_of(example):
    return example.box or (0, 0, *example.picture.shape[1::-1])


def judge(matches, trial):
    """Each instance counts once, so a second find of it is false. `verdicts` has a word for each match."""
    x, y, width, height = box_of(trial.examples[0])
    middle = np.array([(x + (width - 1) / 2, y + (height - 1) / 2)])
    free, verdicts = list(trial.truth), []
    for match in matches or ():
        centre = match.warp(middle)[0]
        near = [one for one in free if np.linalg.norm(centre - one.centre) <= one.reach]
        nearest = min(near, key=lambda one: np.linalg.norm(centre - one.centre), default=None)
        if not match.found:
            verdicts.append("missed" if nearest else "rejected")
        elif nearest:
            free.remove(nearest)
            verdicts.append("optional" if nearest.optional else "right")
        else:
            verdicts.append("false")
    return {
        "instances": sum(not one.optional for one in trial.truth),
        "absent": not trial.truth,
        "right": verdicts.count("right"),
        "false": verdicts.count("false"),
        "verdicts": verdicts,
        "reliability": [match.reliability for match in matches or ()],
    }


def _per_hundred(key, *bases):
    return lambda row: 100 * column(row, key).sum() / sum(column(row, base).sum() for base in bases)


COLUMNS = (
    Column("Found, %", ".1f", _per_hundred("right", "instances")),
    Column("False finds per hundred", ".1f", _per_hundred("false", "instances", "absent")),
)
