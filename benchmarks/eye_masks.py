"""Eight parts around one eye, outlined by IMM's points: the model and the truth of the 2002 paper's experiment."""

import csv

import numpy as np
from skimage.measure import points_in_poly

import jetgraph as jg
from jetgraph.pictures import load_pixels

NAMES = dict(enumerate(("brow", "eye", "forehead", "lid", "temple", "nose side", "outer cheek", "inner cheek"), 1))
EYE, OTHER_EYE, BROW = slice(13, 21), slice(21, 29), slice(29, 34)
EYE_WIDTH = 0.45  # of the distance between the eyes
# In eye widths. IMM gives a brow as a line along its upper edge.
BROW_DEPTH, HALF_WIDTH, ABOVE_BROW, BELOW_EYE = 0.22, 1.0, 0.4, 0.65


def eye_examples(data):
    """The 40 neutral frontal faces: an example with the face's box and the eye area's parts, the truth, the points.

    In the truth, the outer pieces of skin go on beyond the area, whose own edge is nothing that a picture shows.
    """
    points = {}
    with (data / "imm/points.csv").open() as file:
        for row in csv.DictReader(file):
            if "-1" in row["image"]:
                points.setdefault(row["image"], []).append((float(row["x"]), float(row["y"])))
    for name, face in sorted(points.items()):
        pixels, face = load_pixels(data / "imm" / name), np.array(face)
        box = jg.Example(pixels, landmarks=face).locate(pixels)[0]
        truth, inside = eye_parts(face, pixels.shape[:2])
        yield jg.Example(pixels, box=box, parts=truth * inside, part_names=NAMES), truth, face


def eye_parts(face, shape):
    """Every pixel's part, and which pixels the eye area holds."""
    # The eye's frame, with x towards the temple and y towards the brow. Its own corners are too close to give an axis.
    centre = face[EYE].mean(axis=0)
    along = EYE_WIDTH * (centre - face[OTHER_EYE].mean(axis=0))
    up = np.array([along[1], -along[0]]) * np.sign(along[0])
    to_eye = np.column_stack([along, up]) / (along @ along)
    eye, brow = (face[EYE] - centre) @ to_eye, (face[BROW] - centre) @ to_eye
    brow = brow[brow[:, 0].argsort()]
    x, y = ((np.indices(shape)[::-1].reshape(2, -1).T - centre) @ to_eye).T
    inside = (abs(x) < HALF_WIDTH) & (y > -BELOW_EYE) & (y < brow[:, 1].mean() + ABOVE_BROW)
    over_brow = y - np.interp(x, *brow.T)
    in_eye = inside.copy()
    in_eye[inside] = points_in_poly(np.column_stack([x[inside], y[inside]]), eye)
    parts = np.select(
        [
            (over_brow < 0) & (over_brow > -BROW_DEPTH) & (x > brow[0, 0]) & (x < brow[-1, 0]),
            in_eye,
            over_brow > 0,
            (y > 0) & (abs(x) < 0.5),
            (y > 0) & (x > 0),
            y > 0,
            x > 0,
        ],
        range(1, 8),
        8,
    )
    return parts.reshape(shape).astype(np.uint8), inside.reshape(shape)
