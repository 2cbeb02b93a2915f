"""The scoreboard's judges and protocols, on planted truth."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import jetgraph as jg
from benchmarks.jobs import finding, identity, landmarks, parts, strangers, tracking
from benchmarks.measuring import figures, mean_figures, run_trials
from benchmarks.scoreboard import choose
from benchmarks.trials import Protocol, Trial

PICTURE = np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8)
CORNERS = np.array([(10, 10), (50, 10), (50, 40), (10, 40)], float)  # their diagonal is 50


def match(found=True, reliability=0.9, **attributes):
    return SimpleNamespace(found=found, reliability=reliability, **attributes)


def judged(job, *pairs):
    """The judgements of these (trial, result)."""
    results = iter([pairs[0][1], *(result for _, result in pairs)])  # the first call is the warm-up
    return run_trials(lambda _: lambda _: next(results), job.judge, [trial for trial, _ in pairs])


def columns(job, judgements):
    return [figures(job, judgements)[one.title] for one in job.COLUMNS]


def answered(truth, first, name=None, score=0.5, entries=1):
    answer = SimpleNamespace(name=name, ranking=[(first, score)], match=None)
    return Trial("", (None,) * entries, PICTURE, truth), answer


def test_identity_counts_the_first_rank_whatever_the_status():
    pairs = answered("a", "a"), answered("a", "a", "a"), answered("a", "b", "b"), answered("a", "a", "a")
    assert columns(identity, judged(identity, *pairs)) == [75, 50, 25]


def test_strangers_are_counted_apart_for_each_size():
    ones = answered("a", "a", "a"), answered("a", "a"), answered(None, "a", "a")
    threes = [answered(None, "a", name, entries=3) for name in ("a", None, None, None)]
    figures = columns(strangers, judged(strangers, *ones, *threes))
    np.testing.assert_equal(figures, [[50, np.nan, np.nan, np.nan], [100, 25, np.nan, np.nan]])


def test_a_peers_threshold_lets_one_stranger_in_a_hundred_through():
    others = [answered(None, "a", "a", score) for score in range(200)]
    known = [answered("a", "a", "a", score) for score in (100, 197, 197.5, 300)]
    named, accepted = columns(strangers, strangers.with_best_thresholds(judged(strangers, *others, *known)))
    assert (named[0], accepted[0]) == (50, 1)


def test_every_picture_but_the_enrolled_ones_probes_every_group(tmp_path):
    for subject in "abcd":
        (tmp_path / "cows" / subject).mkdir(parents=True)
        for number in 1, 2:
            Image.fromarray(PICTURE).save(tmp_path / f"cows/{subject}/{number}.png")
    trials = list(strangers.trials(tmp_path, Protocol("cows")))
    assert len(trials) == 4 * 7 + 5
    assert [(trial.name.split()[-1], trial.truth) for trial in trials if len(trial.examples) == 3] == [
        ("d/1.png", None),
        *((f"{subject}/2.png", subject) for subject in "abc"),
        ("d/2.png", None),
    ]


def test_an_instance_counts_once_and_an_optional_one_neither_way():
    def moved(x, found=True):
        return match(found, warp=lambda points: np.add(points, (x, 0)))

    examples = (jg.Example(PICTURE, box=(10, 10, 21, 21)),)
    instances = [finding.Instance((20 + x, 20), 3, optional=x >= 300) for x in (0, 100, 200, 300, 400)]
    finds = [moved(3), moved(0), moved(103.5), moved(200, found=False), moved(300)]
    row = judged(
        finding, (Trial("", examples, PICTURE, instances), finds), (Trial("", examples, PICTURE, []), finds[:1])
    )
    assert row[0]["verdicts"] == ["right", "false", "false", "missed", "optional"]
    assert columns(finding, row) == pytest.approx([100 / 3, 75])


def test_landmark_errors_are_capped_and_sorted_by_confidence():
    trial = Trial("", (jg.Example(PICTURE, CORNERS),), PICTURE, CORNERS)
    cases = (1, True, 0.9), (1, True, 0.4), (0, False, 0.9), (100, True, 0.5)
    row = judged(landmarks, *((trial, match(*verdict, landmarks=CORNERS + np.array([x, 0]))) for x, *verdict in cases))
    assert columns(landmarks, row) == pytest.approx([(2 + 2 + 25 + 25) / 4, 25, 50, 50, 50])


def test_only_points_that_nobody_marked_may_be_missing():
    def without(number):
        return np.where(np.arange(4)[:, None] == number, np.nan, CORNERS)

    trial = Trial("", (jg.Example(PICTURE, without(0)),), PICTURE, without(1))
    errors = [landmarks.judge(match(landmarks=without(n) + np.array([0, 2])), trial)["error"] for n in (0, 2)]
    assert errors == pytest.approx([4, 25])


def test_turned_points_stay_on_their_pixels():
    picture = np.zeros((60, 80, 3), np.uint8)
    picture[39:42, 49:52] = 255
    moved, points = landmarks.turned(picture, CORNERS, 1.3, 2.0)
    assert np.argwhere(moved[..., 0] > 127).mean(axis=0)[::-1] == pytest.approx(points[2], abs=0.5)


def test_parts_are_averaged_without_the_background():
    labeling = SimpleNamespace(parts=np.array([[0, 1, 1, 2, 2]]), match=match(found=False))
    assert parts.judge(labeling, Trial("", (), PICTURE, np.array([[0, 0, 1, 2, 2]])))["iou"] == 0.75


def test_clips_weigh_alike_in_the_overlap_and_frames_in_the_rest():
    def clip(*frames):
        trial = Trial("", (), [PICTURE] * len(frames), np.tile((0, 0, 30, 10), (len(frames), 1)))
        return judged(tracking, (trial, [match(*verdict, box=(x, 0, 30, 10)) for x, *verdict in frames]))

    long, short = clip((10, True, 0.9), (0, False, 0.1), (50, True, 0.5), (50, True, 0.4)), clip((0, True, 1))
    assert columns(tracking, long) == [0.125, 25, 25]
    assert list(mean_figures(tracking, [long, short]).values())[:3] == [0.5625, 20, 20]


def test_a_refused_example_fails_all_its_pictures():
    trial = Trial("", (), [PICTURE] * 2, np.tile((500, 0, 30, 10), (2, 1)))
    (judgement,) = run_trials(tracking.prepare, tracking.judge, [trial])
    assert (judgement["refused"], judgement["iou"]) == (True, [0, 0])


@pytest.mark.parametrize(
    ("only", "rows"),
    [
        (["orl"], {"identity": ["orl"], "strangers": ["orl"]}),
        (["landmarks", "wings", "fish", "one"], {"landmarks": ["wings, one", "fish, one"]}),
        (["clips", "david"], {"tracking": ["bag, clips", "david"]}),
    ],
)
def test_rows_are_chosen_by_job_set_and_variant(tmp_path, only, rows):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/bag.csv").touch()
    assert {job: list(map(str, protocols)) for job, protocols in choose(tmp_path, only).items()} == rows


def test_a_saved_run_is_printed_beside_the_next(tmp_path):
    folder, saved = tmp_path / "finding/icons", tmp_path / "run.json"
    folder.mkdir(parents=True)
    Image.fromarray(PICTURE).resize((160, 120), Image.Resampling.BICUBIC).save(folder / "a.png")

    def run(centre, *options):
        heading = "example,x,y,width,height,image,cx,cy,reach,optional"
        (folder / "truth.csv").write_text(f"{heading}\na.png,40,30,61,61,a.png,{centre},1,\n")
        command = sys.executable, "-m", "benchmarks", tmp_path, "--no-peers", "--only", "icons", *options
        return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=True).stdout

    run("70,60", "--json", saved)
    assert json.loads(saved.read_text())["jobs"]["finding"]["icons"]["trials"][0]["verdicts"] == ["right"]
    assert "| icons | 0.0 (100.0) | 100.0 (0.0) |" in run("75,60", "--against", saved)


def test_the_quick_form_keeps_every_job_and_set(tmp_path):
    full, quick = (
        {(job, one.set, one.variant) for job, protocols in choose(tmp_path, form=form).items() for one in protocols}
        for form in ("full", "quick")
    )
    assert quick < full
    assert {row[:2] for row in quick} == {row[:2] for row in full}
