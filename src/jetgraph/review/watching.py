"""What goes on beside the placing while the page is open: looking for new pictures, odd shapes and rulers."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ..errors import InputError
from ..morphometrics.outliers import OUTLYING, find_outliers
from ..pictures.folders import SUFFIXES, walk
from ..pictures.saving import is_our_output
from .folder import file_stamp, is_inside
from .scale_reader import read_waiting
from .study import Study

# Seconds between two looks at the folder, and at the study.
FOLDER_PAUSE, STUDY_PAUSE = 1.0, 0.2
# In a large study, a pause is this many times as long as the look before it.
REST = 10


def keep_watching(study: Study) -> None:
    """Until the study is closed."""

    def repeat(look: Callable[[], object], pause: float, rest: float) -> None:
        while not study.is_closed:
            start = time.monotonic()
            look()
            time.sleep(max(pause, rest * (time.monotonic() - start)))

    for job in (
        (NewPictures(study).look, FOLDER_PAUSE, REST),
        (OddShapes(study).look, STUDY_PAUSE, REST),
        (lambda: list(read_waiting(study)), STUDY_PAUSE, 0),
    ):
        threading.Thread(target=repeat, args=job, name="jetgraph watcher", daemon=True).start()


class NewPictures:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._seen: dict[str, str] = {}
        self._passed_over: set[tuple[str, str]] = set()

    def look(self) -> None:
        """A file is taken once it is the same in two looks, since it may still be on its way from the camera."""
        study, seen = self._study, {}
        with suppress(InputError):  # a folder that is being moved
            for path in walk(study.folder, SUFFIXES):
                name = path.relative_to(study.folder).as_posix()
                known = study.specimens[study.indices[name][0]] if name in study.indices else None
                if known and not known.problem:
                    continue
                seen[name] = stamp = file_stamp(path)
                if self._seen.get(name) != stamp or (name, stamp) in self._passed_over:
                    continue
                if (known and known.stamp == stamp) or not is_inside(path, study.folder) or is_our_output(path):
                    self._passed_over.add((name, stamp))
                else:
                    study.add_picture(name)
        self._seen = seen


class OddShapes:
    def __init__(self, study: Study) -> None:
        self._study, self._version = study, 0

    def look(self) -> None:
        study = self._study
        with study.changed:
            if self._version == study.version:
                return
            self._version, keys, specimens = study.version, study.keys, list(study.specimens)
        shapes = {n: shape for n, one in enumerate(specimens) if not one.problem and (shape := one.shape) is not None}
        odd = {}
        if shapes:
            found = find_outliers(np.array(list(shapes.values())))
            judged = zip(shapes, found.scores, found.landmarks.tolist(), strict=True)
            odd = {index: landmark for index, score, landmark in judged if score >= OUTLYING}
        with study.changed:
            if study.keys == keys:
                study.outliers = odd
