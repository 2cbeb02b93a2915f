"""Opens a study and edits it as the page would."""

import uuid

import numpy as np

from jetgraph.formats.annotation import numbered
from jetgraph.pictures import find_pictures
from jetgraph.review.edit import Edit
from jetgraph.review.placer import Placer
from jetgraph.review.store import FILE_NAME, ReviewFile, as_json
from jetgraph.review.study import Study
from tests.samples import FACE_NAMES, FACE_POINTS


def truth(number):
    return np.add(FACE_POINTS, (10 * number, 0))


def opened(folder, adapt=False, **search):
    names = [picture.relative_to(folder).as_posix() for picture in find_pictures(folder)]
    return Study(folder, names, ReviewFile(folder / FILE_NAME), search, adapt)


def edit_json(study, picture, points, manual=None, accepted=False, names=FACE_NAMES, keys=None):
    """`manual` lists the points that a person set; by default, all. The curves are those that the page would show."""
    marks = study.specimens[picture].marks
    is_drawn = bool(marks and marks.provenance.manual_curves)
    shown = marks if is_drawn else study.specimens[picture].guess
    return {
        "token": uuid.uuid4().hex,
        "revision": study.changes(0)["revision"],
        "picture": picture,
        "keys": keys or numbered(len(names)),
        "names": names,
        "points": as_json(np.array(points, float).reshape(-1, 2)),
        "manual": [manual is None or number in manual for number in range(len(points))],
        "curves": list(map(as_json, shown.curves if shown else ())),
        "manual_curves": is_drawn,
        "accepted": accepted,
    }


def edit(study, *arguments, **keywords):
    study.apply(Edit.from_json(edit_json(study, *arguments, **keywords)))


def place(study):
    """The pictures that were placed, in order."""
    return list(Placer(study).place_waiting())
