"""The first frame's box is the example. A trial's picture is a list of frames, and its truth has a box for each."""

import csv
from itertools import islice

import av
import numpy as np

import jetgraph as jg

from ..trials import RELIABLE, Column, Protocol, Trial, column, overlap, percent, read_picture

SAMPLED_FRAMES = 150  # the first ones, since skipping frames would change the motion
OFF = 0.1  # an IoU
AVERAGE = np.mean


def protocols(data, sampled=False):
    return [*(Protocol(path.stem, "clips") for path in sorted((data / "clips").glob("*.csv"))), Protocol("david")]


def trials(data, protocol, sampled=False):
    table = data / (f"clips/{protocol.set}.csv" if protocol.variant == "clips" else f"{protocol.set}/boxes.csv")
    with table.open(newline="") as file:
        rows = list(csv.reader(file))[1:][: SAMPLED_FRAMES if sampled else None]
    if protocol.variant == "clips":
        with av.open(table.with_suffix(".mp4")) as video:
            frames = [frame.to_ndarray(format="rgb24") for frame in islice(video.decode(video=0), len(rows))]
    else:
        frames = [read_picture(table.parent / row[0]) for row in rows]
    # The example is made in `prepare`, where a refusal of its box counts as a lost clip.
    yield Trial(protocol.set, (), frames, np.array([row[1:] for row in rows], float))


def prepare(trial):
    model = jg.Model(jg.Example(trial.picture[0], box=trial.truth[0]))
    return lambda frames: list(model.track(frames, **trial.options))


def judge(matches, trial):
    """Lists with a value for each frame. `guess_iou` is that of the best guess, found or not."""
    frames = list(zip(matches or [None] * len(trial.truth), trial.truth, strict=True))
    found = [bool(match and match.found) for match, _ in frames]
    guesses = [overlap(match.box, box) if match else 0.0 for match, box in frames]
    return {
        "iou": np.multiply(guesses, found).tolist(),
        "guess_iou": guesses,
        "found": found,
        "reliability": [match.reliability if match else 0.0 for match, _ in frames],
    }


def _confidently_off(row):
    return percent((column(row, "reliability") >= RELIABLE) & (column(row, "iou") < OFF))


COLUMNS = (
    Column("IoU", ".3f", lambda row: column(row, "iou").mean()),
    Column("Confidently off, %", ".1f", _confidently_off, pooled=True),
    Column("Lost", ".0f", lambda row: percent(~column(row, "found")), pooled=True),
)
