"""Places the open pictures, again after every change of the bunch."""

import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..batch import Outcome, attempt
from ..example import Example
from ..model import Model
from ..morphometrics.curves import have_curves
from ..morphometrics.tracing import CurveTracer
from ..runtime.parallel import imap
from .bunch import ExampleSet
from .guessing import Guesser
from .marks import Guess, Specimen
from .study import Study

# Seconds between two writes of the guesses.
SAVE_INTERVAL = 2
# Seconds that the end of a review waits for the picture in hand.
PATIENCE = 10

Slots = tuple[Specimen, ...]


class Placer:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._digest = ""
        self._model: Model | None = None
        self._adapted: Model | None = None
        self._tracer: CurveTracer | None = None
        self._faults: list[str] = []

    def place_waiting(self) -> Iterator[int]:
        """Place the waiting pictures, yielding each one's index, until none is left or the bunch changes."""
        study = self._study
        if not study.waiting() or (model := self._model_of(bunch := study.bunch)) is None:
            return
        saved = time.monotonic()
        guesser = Guesser(model, self._tracer, bunch.digest, study.search, study.every)
        if bunch.sample:
            self._adapted = self._adapted or self._adapt(bunch, guesser)
            if self._adapted is None:
                return
            guesser = replace(guesser, model=self._adapted)
        for index, slots, outcome in imap(partial(_attempt, guesser), self._queue(bunch)):
            if outcome.value:
                study.record_guesses(slots, outcome.value)
            else:
                study.record_problem(index, outcome.error or "")
            if time.monotonic() > saved + SAVE_INTERVAL:
                study.save_guesses()
                saved = time.monotonic()
            yield index
        study.save_guesses()

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Keep placing while the block runs. It closes the study."""
        thread = threading.Thread(target=self._run, name="jetgraph placer", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._study.close()
            thread.join(PATIENCE)

    def _run(self) -> None:
        study = self._study
        if not study.waiting():
            attempt(lambda _: _warm_up(), study.folder)
        while True:
            with study.changed:
                study.changed.wait_for(lambda: study.is_closed or study.waiting())
            if study.is_closed:
                return
            for _ in self.place_waiting():
                pass

    def _model_of(self, bunch: ExampleSet) -> Model | None:
        if not bunch.members:
            return None
        if bunch.digest != self._digest:
            built = attempt(lambda _: bunch.model(self._model), self._study.folder)
            self._model, self._faults = built.value or (None, [built.error or ""])
            self._digest, self._tracer, self._adapted = bunch.digest, None, None
            if self._model and have_curves(examples := self._model.examples):
                traced = attempt(lambda _: CurveTracer(examples), self._study.folder)
                self._tracer, self._faults = traced.value, [*self._faults, *filter(None, [traced.error])]
        self._study.record_faults(bunch, self._faults, self._model is not None)
        return self._model

    def _adapt(self, bunch: ExampleSet, plain: Guesser) -> Model | None:
        """None if the bunch changes meanwhile. It takes seconds, so a next picture without a guess gets one before."""
        study = self._study

        def while_wanted(items: Iterable[Any], *_: Any) -> Iterator[Any]:
            for item in items:
                if study.bunch.digest != bunch.digest or study.is_closed:
                    raise CancelledError
                yield item

        for index, slots in islice(self._queue(bunch), 1):
            if not study.specimens[index].guess and (guesses := _attempt(plain, (index, slots))[2].value):
                study.record_guesses(slots, guesses, is_final=False)
        try:
            return bunch.adapted(plain.model, study.search, while_wanted)
        except CancelledError:
            return None
        except Exception as error:  # the examples alone still make a model
            study.record_faults(bunch, [*self._faults, f"the unmarked pictures ({error})."], True)
            return plain.model

    def _queue(self, bunch: ExampleSet) -> Iterator[tuple[int, Slots]]:
        """The picture on the page, then the worst first: the user will come to them in that order."""
        study, started = self._study, set()
        queue = sorted(study.waiting(), key=lambda index: (study.specimens[index].urgency, index), reverse=True)
        while queue and study.bunch.digest == bunch.digest and not study.is_closed:
            focus = study.focus
            is_urgent = study.is_waiting(focus) and study.slots(focus) not in started
            index = focus if is_urgent else queue.pop()
            if study.is_waiting(index) and (slots := study.slots(index)) not in started:
                started.add(slots)
                yield index, slots


def _attempt(guesser: Guesser, job: tuple[int, Slots]) -> tuple[int, Slots, Outcome[list[Guess]]]:
    index, slots = job
    return index, slots, attempt(lambda _: guesser(slots), slots[0].path)


def _warm_up() -> None:
    """Load or compile the kernels while the user marks her first picture."""
    blocks = np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8)
    pixels = blocks.repeat(8, axis=0).repeat(8, axis=1)
    example = Example(pixels, [(24, 24), (72, 24), (48, 72)])
    for count in (1, 2):
        Model([example] * count).match(pixels)
