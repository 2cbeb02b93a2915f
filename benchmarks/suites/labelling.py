"""The CPU time of `label` on faces: beside ECC + DIS, and with fifty examples."""

import time

import numpy as np

import jetgraph as jg

from ..harness import Row, time_row
from ..part_sets import labelled_pictures
from ..peers.registration import carry_mask


def run(data):
    faces = labelled_pictures(data, "fasseg")
    first, pictures = faces[0], [face.picture for face in faces[1:]]
    ways = (
        jg.Model(first).label,
        jg.Model([jg.Example(face.picture[:, ::-1], parts=face.parts[:, ::-1]) for face in faces]).label,  # no copies
        lambda picture: carry_mask(first.picture, picture, first.parts.astype(np.uint8)),
    )
    for _ in range(2):  # the first pass prepares every example
        one, fifty, peer = np.median([[_milliseconds(way, picture) for way in ways] for picture in pictures], axis=0)
    yield time_row("`label`, a face", one, "ECC + DIS", peer)
    yield Row("With fifty examples", f"{fifty:.3g} ms ({fifty / one:.1f} times one's)")


def _milliseconds(function, picture):
    start = time.process_time()
    function(picture)
    return 1000 * (time.process_time() - start)
