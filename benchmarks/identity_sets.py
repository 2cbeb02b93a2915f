"""The identity sets, as rounds of enrolled pictures and probes."""

import csv
from dataclasses import dataclass

import numpy as np
from PIL import Image

import jetgraph as jg

SETS = ("orl", "yaleb", "caltech", "omniglot")


@dataclass(frozen=True)
class Round:
    """One gallery: (name, grey, box or None) to enrol, and (name, grey) to identify."""

    entries: list
    probes: list


def grey(path):
    return np.array(Image.open(path).convert("L"))


def gallery_of(entries, path=None):
    gallery = jg.Gallery(path)
    gallery.enroll_many((name, jg.Example(picture, box=box)) for name, picture, box in entries)
    return gallery


def rounds(data, name):
    """Each subject's first picture is enrolled (on orl each of the ten in turn), and all others are probes."""
    folder = data / name
    if name == "omniglot":
        return [_omniglot_run(run) for run in sorted(folder.glob("run*"))]
    subjects = {path.name: sorted(path.iterdir()) for path in sorted(folder.iterdir()) if path.is_dir()}
    pictures = {path: grey(path) for paths in subjects.values() for path in paths}
    boxes = {}
    if name == "caltech":
        with (folder / "boxes.csv").open() as file:
            boxes = {folder / image: tuple(map(float, box)) for image, *box in list(csv.reader(file))[1:]}
    return [
        Round(
            [(subject, pictures[paths[turn]], boxes.get(paths[turn])) for subject, paths in subjects.items()],
            [(subject, pictures[path]) for subject, paths in subjects.items() for path in paths if path != paths[turn]],
        )
        for turn in range(10 if name == "orl" else 1)
    ]


def _omniglot_run(run):
    pairs = [line.split() for line in (run / "class_labels.txt").read_text().splitlines()]
    return Round(
        [(name, grey(run.parent / name), None) for name in sorted(name for _, name in pairs)],
        [(name, grey(run.parent / probe)) for probe, name in pairs],
    )
