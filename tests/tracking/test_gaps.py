import numpy as np
import pytest

import jetgraph as jg
from jetgraph.tracking import gaps
from tests.videos import box_about, cut_outs, overlap

PLACES = [(60 + 3 * time, 60) if time < 5 else (280 - 3 * time, 180) for time in range(14)]
# It jumps and changes beyond recognition, so that nothing but a mark can tell that it is the same.
FRAMES = [cut_outs([place], ["astronaut" if time < 5 else "cat"], seed=time) for time, place in enumerate(PLACES)]


def example(time, frames=FRAMES, places=PLACES):
    return jg.Example(frames[time], box=box_about(places[time]))


def are_on(matches, places=PLACES):
    return [m.found and overlap(m.box, box_about(place)) > 0.7 for m, place in zip(matches, places, strict=True)]


def test_a_later_mark_is_a_further_example():
    assert are_on(jg.Model(example(0)).track(FRAMES)) == [True] * 5 + [False] * 9
    matches = list(jg.Model([example(0), example(11)]).track(FRAMES))
    assert all(are_on(matches))
    assert matches[11].box == pytest.approx(example(11).box, abs=0.1)


def twins():
    """An object beside its twin, and its centres. Its first place is not where the mark is."""
    places = [(60 + 9 * time, 60) for time in range(12)]
    return [cut_outs([place, (160, 150)], ["cat", "cat"], seed=time) for time, place in enumerate(places)], places


def test_the_frames_before_the_only_mark_are_tracked_backwards():
    frames, places = twins()
    model = jg.Model(jg.Example(frames[-1], box=box_about(places[-1])))
    frames[0] = cut_outs([(160, 150)], ["cat"])  # the twin alone, which the forward pass takes
    assert all(are_on(model.track(frames), places)[1:])
    assert are_on(model.track(iter(frames)), places) == [False] * 11 + [True]


def test_a_gap_is_closed_from_where_the_object_is_found_again():
    places = [(30, 30)] * 2 + [(290 - time, 210) for time in range(14)]  # small, so that whole searches are rare
    frames = [cut_outs([place], ["astronaut"], size=18, seed=time) for time, place in enumerate(places)]
    model = jg.Model(jg.Example(frames[0], box=box_about(places[0], 18)))
    assert not all(match.found for match in model.track(frames, both_ways=False))
    assert (
        min(m.found * overlap(m.box, box_about(p, 18)) for m, p in zip(model.track(frames), places, strict=True)) > 0.7
    )


def test_few_frames_are_held_back(monkeypatch):
    monkeypatch.setattr(gaps, "HELD_BYTES", 3 * FRAMES[0].nbytes)
    read = []
    frames = (read.append(frame) or frame for frame in [FRAMES[0], *[np.zeros_like(FRAMES[0])] * 9])
    lags = [len(read) - count for count, _ in enumerate(jg.Model(example(0)).track(frames, both_ways=True), 1)]
    assert (lags[0], max(lags), len(lags)) == (0, 3, 10)
