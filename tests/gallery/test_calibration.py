import numpy as np
import pytest
from PIL import Image

import jetgraph as jg
from benchmarks.identity_sets import gallery_of, rounds
from tests.cli.running import run
from tests.gallery.drawn import seen_again, thing
from tests.samples import save


def sibling(seed):
    """Objects so much alike that the default decision cannot keep them apart with one entry or two."""
    return 0.88 * thing(0) + 0.12 * thing(1000 + seed)


def test_calibration_keeps_look_alikes_out_and_is_stored(tmp_path):
    gallery = jg.Gallery(tmp_path / "g.db")
    gallery.enroll("first", sibling(0))
    strangers = [(f"stranger {seed}", sibling(seed)) for seed in range(1, 41)]
    assert gallery.identify(sibling(99)).name == "first"
    result = gallery.calibrate(0.05, strangers)
    assert result.false_accepts() <= 0.05 < result.false_accepts(0.0)
    reopened = jg.Gallery(tmp_path / "g.db")
    assert reopened.threshold == result.threshold > 0
    assert sum(reopened.identify(sibling(seed)).name is not None for seed in range(100, 120)) <= 3
    assert reopened.identify(sibling(0)).name == "first"


def test_entries_alone_can_calibrate():
    gallery = jg.Gallery()
    gallery.enroll_many(
        (str(seed), picture) for seed in range(10) for picture in (thing(seed), seen_again(thing(seed)))
    )
    result = gallery.calibrate(0.1)
    assert (len(result.stranger_margins), len(result.known_margins)) == (20, 20)
    assert result.false_accepts() <= 0.1 and result.true_accepts() == result.within_rank(1) == 1
    assert result.known_margins.max() < 0.43  # no entry was matched with itself


@pytest.mark.parametrize(("rate", "message"), [(0.01, "needs 99 pictures"), (0, "between"), (5, "between")])
def test_a_rate_that_the_data_cannot_support_is_refused(rate, message):
    gallery = jg.Gallery()
    gallery.enroll_many((str(seed), thing(seed)) for seed in range(5))
    with pytest.raises(jg.InputError, match=message):
        gallery.calibrate(rate)
    assert gallery.threshold == 0


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(6):
        save(tmp_path / f"things/t{seed}/1.png", thing(seed))
    assert run("enroll", "g.db", "things").status == 0
    for seed in range(6):
        save(tmp_path / f"things/t{seed}/2.png", seen_again(thing(seed)).astype(np.uint8))
    (tmp_path / "things/t0/broken.png").write_bytes(b"\x89PNG")

    result = run("gallery", "calibrate", "g.db", "things", "--false-accepts", 0.1, "--plot", "roc.png", "--json")
    [record] = result.records
    assert result.status == 1 and "broken.png" in result.err
    assert (record["strangers"], record["known"], record["true_accepts"]) == (
        12,
        6,
        1,
    )  # enrolled pictures do not count
    assert Image.open("roc.png").width > 500
    assert run("gallery", "calibrate", "g.db", "--false-accepts", 0.5, "--plot", "roc.png").status == 2
    assert run("gallery", "calibrate", "g.db", "--false-accepts", 0.001).status == 2

    assert run("gallery", "remove", "g.db", "t1", "t2").status == 0
    assert run("gallery", "remove", "g.db", "t1").status == 2
    listed = run("gallery", "list", "g.db", "--json").records
    assert listed == [{"name": name, "entries": 1} for name in ("t0", "t3", "t4", "t5")]
    assert run("gallery", "list", "typo.db").status == 2 and not (tmp_path / "typo.db").exists()


@pytest.mark.data
def test_the_default_decision_on_real_faces(data):
    one = rounds(data, "orl")[0]
    gallery = gallery_of(one.entries[:20])
    names = [(truth, gallery.identify(picture).name) for truth, picture in one.probes]
    assert np.mean([name == truth for truth, name in names[:180]]) >= 0.7
    assert np.mean([name is not None for _, name in names[180:]]) <= 0.025
