"""The identity sets, as rounds of enrolled pictures and probes."""

import csv
from dataclasses import dataclass

import jetgraph as jg

from .trials import read_picture

FACES = ("orl", "yaleb", "caltech")
THINGS = ("groceries", "cows", "nyala")
SETS = (*FACES, "omniglot", *THINGS)


@dataclass(frozen=True)
class Round:
    """One gallery: (name, picture, box or None) to enrol, (name, picture) to identify, and the files of both."""

    entries: list
    probes: list
    entry_files: list
    probe_files: list


def named_examples(entries):
    return tuple((name, jg.Example(picture, box=box)) for name, picture, box in entries)


def gallery_of(entries, path=None):
    gallery = jg.Gallery(path)
    gallery.enroll_many(named_examples(entries))
    return gallery


def rounds(data, name):
    """Each subject's first picture is enrolled (on orl each of the ten in turn), and all others are probes."""
    folder, boxes = data / name, {}
    if (folder / "boxes.csv").exists():
        with (folder / "boxes.csv").open() as file:
            boxes = {folder / image: tuple(map(float, box)) for image, *box in list(csv.reader(file))[1:]}
    splits = list(_omniglot_runs(folder) if name == "omniglot" else _turns(folder, 10 if name == "orl" else 1))
    pictures = {path: read_picture(path) for path in {path for split in splits for side in split for _, path in side}}
    return [
        Round(
            [(subject, pictures[path], boxes.get(path)) for subject, path in entries],
            [(subject, pictures[path]) for subject, path in probes],
            *([path.relative_to(folder).as_posix() for _, path in side] for side in (entries, probes)),
        )
        for entries, probes in splits
    ]


def _turns(folder, count):
    subjects = {path.name: sorted(path.iterdir()) for path in sorted(folder.iterdir()) if path.is_dir()}
    for turn in range(count):
        yield (
            [(subject, paths[turn]) for subject, paths in subjects.items()],
            [(subject, path) for subject, paths in subjects.items() for path in paths if path != paths[turn]],
        )


def _omniglot_runs(folder):
    for run in sorted(folder.glob("run*")):
        pairs = [line.split() for line in (run / "class_labels.txt").read_text().splitlines()]
        yield sorted((name, folder / name) for _, name in pairs), [(name, folder / probe) for probe, name in pairs]
