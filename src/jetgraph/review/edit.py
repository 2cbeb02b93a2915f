"""An edit as the page sends it: the landmarks' names, and one picture's marks, whole."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError
from ..example import check_point_count
from .marks import RulerMarks
from .masks import Runs, runs_from_json
from .store import points_from_json

MAX_NAME = 200


class OutOfDate(Exception):
    """The edit was made on a page that had not yet seen the one before."""


@dataclass(frozen=True)
class Edit:
    token: str
    """Tells an edit that is sent again, because the reply was lost, from a new one."""
    revision: int
    """How many edits of this run the page knew of."""
    picture: int
    keys: tuple[str, ...]
    """Tell the landmarks apart while they are renamed, added and removed. They last for one run."""
    names: tuple[str, ...]
    points: np.ndarray = field(compare=False)
    manual: np.ndarray = field(compare=False)
    curves: tuple[np.ndarray, ...] = field(compare=False)
    """As a person drew or corrected them, or as they were shown when the picture was accepted."""
    manual_curves: bool
    accepted: bool
    ruler: RulerMarks | None
    strokes: Runs
    parts: Runs

    @classmethod
    def from_json(cls, value: Any) -> Edit:
        try:
            names, manual = tuple(map(str.strip, value["names"])), np.array(value["manual"], bool)
            edit = cls(
                str(value["token"]),
                int(value["revision"]),
                int(value["picture"]),
                tuple(map(str, value["keys"])),
                names,
                points_from_json(value["points"], len(names)),
                manual.reshape(len(names)),
                tuple(map(points_from_json, value["curves"])),
                bool(value["manual_curves"]),
                bool(value["accepted"]),
                RulerMarks.from_json(value.get("ruler")),
                runs_from_json(value.get("strokes")),
                runs_from_json(value.get("parts")),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"The edit is malformed ({type(error).__name__}: {error}); reload the page.") from error
        check_point_count(len(names) + sum(map(len, edit.curves)), "The review")
        if not all(0 < len(name) <= MAX_NAME for name in names) or len(set(names)) < len(names):
            raise InputError(f"Each landmark needs a name of its own, of 1 to {MAX_NAME} characters.")
        if not len(names) == len(edit.keys) == len(set(edit.keys)):
            raise InputError("The edit is malformed (each landmark needs a key of its own); reload the page.")
        if edit.accepted and not (names or edit.parts):
            raise InputError("There are no landmarks yet; click on the picture to add some.")
        return edit
