import json
import shutil
import sqlite3
from contextlib import closing
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from jetgraph import InputError, Model
from jetgraph.review import bunch
from jetgraph.review.edit import Edit, OutOfDate
from jetgraph.review.placer import Placer
from jetgraph.review.scale_reader import read_waiting
from jetgraph.review.store import FILE_NAME, ReviewFile, as_json
from jetgraph.review.study import NotSaved
from jetgraph.review.watching import NewPictures
from tests.review.studies import edit, edit_json, opened, place, truth
from tests.rulers import BOX, scene
from tests.samples import FACE_NAMES, portrait, save


def test_each_acceptance_places_the_open_pictures_again(study):
    edit(study, 0, truth(0))
    assert place(study) == []
    edit(study, 0, truth(0), accepted=True)
    study.focus = 2
    assert place(study) == [2, 1, 3]
    for number in 1, 2, 3:
        assert study.specimens[number].guess.points == pytest.approx(truth(number), abs=0.5)
    before = study.specimens[3].guess.points
    corrected = truth(1)
    corrected[5, 1] += 4
    edit(study, 1, corrected, manual=[5], accepted=True)
    assert sorted(place(study)) == [2, 3]
    assert 0.5 < (study.specimens[3].guess.points - before)[5, 1] < 4.5
    edit(study, 1, corrected, manual=[5])
    place(study)
    assert np.array_equal(study.specimens[3].guess.points, before)


def test_a_guess_beyond_the_edge_is_accepted_as_missing(study):
    edit(study, 0, [*truth(0)[:5], (60, 140)], manual=[], accepted=True)
    assert np.isnan(study.specimens[0].marks.points[:, 0]).tolist() == [False] * 5 + [True]


def test_guesses_of_an_outdated_bunch_are_dropped(study):
    edit(study, 0, truth(0), accepted=True)
    placing = Placer(study).place_waiting()
    next(placing)
    edit(study, 0, truth(0))
    list(placing)
    assert [one.guess for one in study.specimens] == [None] * 4


def test_everything_survives_a_restart_in_another_place(study, faces):
    points = truth(0) + 1 / 3
    points[2] = np.nan
    edit(study, 0, points, accepted=True)
    edit(study, 1, truth(1) + 2, manual=[4])
    place(study)
    study.close()
    with closing(opened(shutil.move(faces, faces.with_name("moved")))) as again:
        assert (again.names, again.waiting()) == (FACE_NAMES, [])
        np.testing.assert_equal(again.specimens[0].marks.points, points)
        assert again.specimens[1].marks.provenance.manual.tolist() == [False] * 4 + [True, False]
        np.testing.assert_equal(again.specimens[3].guess.points, study.specimens[3].guess.points)


def test_changed_and_absent_pictures_keep_their_marks(study, faces):
    for number in 0, 1, 2:
        edit(study, number, truth(number), accepted=True)
    place(study)
    study.close()
    save(faces / "0.png", portrait()[:100])
    (faces / "1.png").rename(faces / "1.bak")
    save(faces / "3.png", portrait(45))
    with closing(opened(faces)) as again:
        assert [one.name for one in again.lost()] == ["0.png", "1.png"]
        assert again.specimens[2].guess is None and place(again) == [0, 2]
    save(faces / "0.png", portrait())
    (faces / "1.bak").rename(faces / "1.png")
    with closing(opened(faces)) as again:
        assert len(again.bunch.members) == 3


def test_a_picture_joins_when_it_has_arrived_and_brings_its_marks(study, faces):
    edit(study, 1, truth(1), accepted=True)
    study.close()
    (faces / "1.png").rename(faces / "1.bak")
    with closing(opened(faces)) as again:
        watcher = NewPictures(again)
        (faces / "1.bak").rename(faces / "1.png")
        (faces / "link.png").symlink_to(save(faces.parent / "private.png", portrait()))
        for shift in 40, 45:
            save(faces / "4.png", portrait(shift))
            watcher.look()
        assert list(again.indices) == ["0.png", "2.png", "3.png", "1.png"]
        watcher.look()
        assert again.specimens[3].is_accepted and not again.lost() and sorted(place(again)) == [0, 1, 2, 4]


def test_rulers_that_disagree_or_cannot_be_used_give_no_scale(tmp_path):
    for number, size in enumerate([1, 1, 1.25]):
        save(tmp_path / f"{number}.png", scene("numbered", size))

    def scales(picture, length, box=BOX):
        ruler = {"ticks": [[0, 0], [400, 0]], "length": length, "box": box}
        study.apply(Edit.from_json(edit_json(study, picture, [], names=()) | {"ruler": ruler}))
        list(read_waiting(study))
        return list(map(study.rulers.scale_of, study.specimens))

    with closing(opened(tmp_path.resolve())) as study:
        assert scales(0, 80, (0, 0, 5, 5)) == [0.2, None, None] and "0.png" in study.ruler_faults[0]
        assert scales(0, 80) == pytest.approx([0.2, 0.2, 0.16], rel=0.003) and not study.ruler_faults
        assert scales(1, 8) == [0.2, 0.02, None]


def test_the_next_picture_does_not_wait_for_the_adapting_and_an_acceptance_ends_it(faces, monkeypatch):
    adapt, seen = Model.adapt, []

    def interrupted(*arguments, **keywords):
        seen.append([one.guess is not None for one in study.specimens])
        if len(seen) == 1:
            edit(study, 1, study.specimens[1].guess.points, manual=[], accepted=True)
        adapted = adapt(*arguments, **keywords)
        seen.append("finished")
        return adapted

    monkeypatch.setattr(Model, "adapt", interrupted)
    with closing(opened(faces, adapt=True)) as study:
        edit(study, 0, truth(0), accepted=True)
        assert (place(study), sorted(place(study)), study.faults) == ([], [2, 3], [])
    assert seen == [[False, True, False, False], [False, True, True, False], "finished"]


def test_a_replaced_picture_is_open_and_each_keeps_its_own_marks(study, faces):
    edit(study, 0, truth(0), accepted=True)
    edit(study, 1, truth(1), accepted=True)
    study.close()
    save(faces / "0.png", portrait(), compress_level=0)  # another file of the same pixels
    save(faces / "1.png", portrait(45))
    with closing(opened(faces)) as again:
        assert [one.is_accepted for one in again.specimens] == [True, False, False, False]
        assert "not the picture that was marked" in again.lost()[0].problem and len(again.bunch.members) == 1
        edit(again, 1, [*truth(4.5), (9, 9)], accepted=True, names=(*FACE_NAMES, "new"))
        save(faces / "2.png", portrait(1))
        with pytest.raises(InputError, match="has changed since"):
            edit(again, 2, truth(2))
    for shift, last in (10, (np.nan, np.nan)), (45, (9, 9)):
        save(faces / "1.png", portrait(shift))
        with closing(opened(faces)) as again:
            np.testing.assert_equal(again.specimens[1].marks.points, [*truth(shift / 10), last])


def test_two_points_lead_the_model_to_an_object_that_it_missed(faces):
    save(faces / "1.png", np.rot90(portrait(), 2))
    turned = (143, 119) - truth(0)
    with closing(opened(faces, angle=(-10, 10))) as study:
        edit(study, 0, truth(0), accepted=True)
        place(study)
        assert np.abs(study.specimens[1].guess.points - turned).max() > 10
        edit(study, 1, turned + 0.7, manual=[0, 5])
        assert place(study) == [1]
        assert study.specimens[1].guess.points == pytest.approx(turned, abs=1)
        edit(study, 2, truth(2) + 2, manual=[0, 5])
        assert place(study) == []


def test_bad_pictures_and_bad_examples_stop_nothing(faces):
    (faces / "1.png").write_bytes((faces / "1.png").read_bytes()[:2000])
    save(faces / "4.png", np.zeros((120, 144), np.uint8))
    (faces / "5.png").write_text("no picture")
    with closing(opened(faces)) as study:
        edit(study, 4, truth(0), accepted=True)
        assert (place(study), study.waiting()) == ([], []) and "4.png is flat" in study.faults[0]
        edit(study, 0, truth(0), accepted=True)
        edit(study, 3, np.full((6, 2), np.nan), accepted=True)
        assert place(study) == [1, 2] and study.specimens[2].guess.found and len(study.faults) == 1
        assert "cut short" in study.specimens[1].problem and "not a picture" in study.specimens[5].problem


@pytest.mark.parametrize("order", list(permutations(range(4)))[::5], ids=str)
def test_the_bunch_is_the_most_complete_and_the_most_corrected_in_whatever_order(study, monkeypatch, order):
    monkeypatch.setattr(bunch, "MAX_MEMBERS", 3)
    points = [[*truth(0)[:5], (np.nan, np.nan)], truth(1), truth(2), truth(3)]
    for number in order:
        edit(study, number, points[number], [None, [], [0], [0, 1]][number], accepted=True)
    assert [one.name for one, _ in study.bunch.members] == ["0.png", "2.png", "3.png"]
    assert [example.picture.name for example in study.bunch.model(None)[0].examples] == ["2.png", "3.png", "0.png"]


def test_reopening_and_accepting_again_moves_nothing(study):
    for number in 0, 1:
        edit(study, number, truth(number) + number, accepted=True)
    place(study)
    edit(study, 0, truth(0))
    edit(study, 0, truth(0), accepted=True)
    assert study.waiting() == []


def test_landmarks_can_be_renamed_added_removed_and_brought_back(study):
    edit(study, 0, truth(0), accepted=True)
    place(study)
    edit(study, 1, truth(1), manual=[], names=("eye", *FACE_NAMES[1:]))
    assert study.waiting() == []
    edit(study, 1, [*truth(1), (72, 40)], manual=[6], accepted=True, names=(*study.names, "brow"))
    place(study)
    assert study.specimens[2].guess.points[6] == pytest.approx((82, 40), abs=1)
    names, keys = study.names, study.keys
    edit(study, 1, [*truth(1)[1:], (72, 40)], manual=[5], accepted=True, names=names[1:], keys=keys[1:])
    np.testing.assert_equal(study.store.read()[1]["0.png", 0][0].points, [*truth(0)[1:], (np.nan, np.nan)])
    with pytest.raises(InputError, match="need a landmark"):
        edit(study, 2, [], names=())
    edit(study, 1, [*truth(1), (72, 40)], manual=[6], accepted=True, names=names, keys=keys)
    [marks] = study.store.read()[1]["0.png", 0]
    np.testing.assert_equal(marks.points, [*truth(0), (np.nan, np.nan)])
    assert marks.provenance.manual.tolist() == [True] * 6 + [False]


def test_an_edit_may_be_sent_twice_but_not_from_a_stale_page(study):
    first, second = (Edit.from_json(edit_json(study, 0, truth(number))) for number in (0, 1))
    study.apply(first)
    study.apply(first)
    with pytest.raises(OutOfDate):
        study.apply(second)
    assert np.array_equal(study.specimens[0].marks.points, truth(0))


def test_an_edit_that_cannot_be_written_does_not_show(study):
    study.store._connection.execute("PRAGMA max_page_count = 1")
    names = tuple(f"{name:-<200}" for name in range(60))
    with pytest.raises(NotSaved, match="full"):
        edit(study, 0, np.tile(truth(0), (10, 1)), names=names)
    assert (study.names, study.specimens[0].marks, study.store.read()[1]) == ((), None, {})
    study.store.path.unlink()
    with pytest.raises(NotSaved, match="moved or replaced"):
        edit(study, 0, truth(0))


def test_format_1_opens_with_every_mark_and_ties_them_to_their_pictures(faces):
    """The first release wrote this file. Never change it: add one for each later format."""
    save(faces / "é/4.png", portrait(40))
    save(faces.parent / "old/5.png", portrait(50))
    with closing(sqlite3.connect(shutil.copy(Path(__file__).with_name("format-1.db"), faces / FILE_NAME))) as old:
        rows = {name.decode(): json.loads(value) for name, value in old.execute("SELECT * FROM marks")}
    with closing(opened(faces)) as study:
        marked = {one.name: one.marks for one in (*study.specimens, *study.unlisted) if one.marks}
        assert (study.names, len(rows), len(study.bunch.members), study.lost()) == (FACE_NAMES, 5, 3, [])
    for name, row in rows.items():
        kept = json.loads(json.dumps(marked[name], default=as_json))
        assert {key: kept[key] for key in row} == row | {"accepted": row["accepted"] > 0}
    save(faces / "1.png", portrait(45))
    with closing(opened(faces)) as study:
        assert [one.name for one in study.lost()] == ["1.png"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE mine (a)", "not a jetgraph review"),
        (f"PRAGMA application_id = {ReviewFile.APPLICATION_ID}; PRAGMA user_version = 3", "a newer jetgraph"),
        (None, "not a jetgraph review"),
    ],
)
def test_other_files_are_left_alone(tmp_path, script, message):
    path = tmp_path / FILE_NAME
    if script:
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
    else:
        path.write_text("my notes " * 50)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        ReviewFile(path)
    assert path.read_bytes() == before


def test_only_one_review_has_a_folder(study, faces):
    with pytest.raises(InputError, match="another review"):
        opened(faces)
