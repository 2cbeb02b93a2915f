import numpy as np
import pytest

import jetgraph as jg
from tests.videos import box_about, crossing_video, cut_outs, overlap


def models(frames, places):
    return [jg.Model(jg.Example(frames[0], box=box_about(place))) for place in places[0]]


@pytest.mark.parametrize(
    ("names", "speed", "apart"), [(("astronaut", "cat"), 5, 0), (("cat", "cat"), 5, 4), (("cup", "cup"), 4, 15)]
)
def test_ids_hold_when_two_cross(names, speed, apart):
    frames, places = crossing_video(names, 180 // speed, speed, apart)
    steps = list(jg.track_together(models(frames, places), frames))
    assert [(match.id, match.found) for match in steps[-1]] == [(0, True), (1, True)]
    for matches, pair in zip(steps, places, strict=True):
        assert all(overlap(m.box, box_about(place)) > 0.5 for m, place in zip(matches, pair, strict=True) if m.found)


def test_every_instance_is_followed_and_a_newcomer_gets_the_next_id():
    places = [[(50 + 2 * time, 50), (250, 60 + 2 * time), (100, 180), (200 - time, 190)] for time in range(28)]
    names = "astronaut", "astronaut", "rocket", "astronaut"
    frames = [cut_outs(now[: 3 + (time > 5)], names[: 3 + (time > 5)], seed=time) for time, now in enumerate(places)]
    steps = list(jg.Model(jg.Example(frames[0], box=box_about(places[0][0]))).track_all(frames))
    assert (len(steps[0]), len(steps[-1])) == (2, 3)
    for match, place in zip(steps[-1], np.array(places[-1])[[0, 1, 3]], strict=True):
        assert overlap(match.box, box_about(place)) > 0.8


def test_an_object_within_another_is_no_rival():
    frames = [cut_outs([(120 + 3 * time, 120)], ["astronaut"], size=120, seed=time) for time in range(5)]
    whole, part = (jg.Model(jg.Example(frames[0], box=box_about((120, 120), size))) for size in (120, 50))
    assert all(match.found for matches in jg.track_together([whole, part], frames) for match in matches)
