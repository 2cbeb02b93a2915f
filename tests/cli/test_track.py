import csv
import resource
import signal
import subprocess
import sys
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest
import tifffile
from PIL import Image

import jetgraph as jg
from tests.cli.running import run
from tests.videos import Stage, box_about, covered_video, crossing_video, overlap, write_video

STAGE = Stage()
BOX = ",".join(map(str, STAGE.box))


@cache
def planted():
    """Ten frames, of which 2 and 3 are covered."""
    return covered_video(STAGE, hidden=range(2, 4))


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "clip.mp4", planted()[0], movflags="faststart")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "frames").mkdir()
    for number, frame in enumerate(planted()[0], 1):
        Image.fromarray(frame).save(tmp_path / "frames" / f"{number}.png")
    return tmp_path / "frames"


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_every_page_of_a_stack_is_tracked_in_the_chosen_channel(folder):
    stack = np.array([(0 * frame, frame) for frame in planted()[0]])
    tifffile.imwrite("stack.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    stacked, apart = (run("track", path, "--box", BOX, "--channel", 2, "--json") for path in ("stack.tif", folder))
    assert len(stacked.records) == 10
    assert [record["box"] for record in stacked.records] == [record["box"] for record in apart.records]


@pytest.mark.parametrize(("turn", "shown"), [(None, Fraction(4, 3)), ((90, False), Fraction(3, 4))])
def test_the_overlay_keeps_the_pixel_aspect(tmp_path, turn, shown):
    write_video(tmp_path / "wide.mp4", planted()[0][:2], turn=turn, aspect=Fraction(4, 3))
    assert run("track", "wide.mp4", "--box", "40,40,60,60", "--overlay", "drawn.mp4").status == 0
    assert [frame.pixel_aspect for frame in jg.read_frames("drawn.mp4")] == [shown] * 2


def test_a_video_gives_a_table_with_times_and_an_overlay(video, tmp_path):
    result = run("track", video, "--box", BOX, "-o", "out.csv", "--overlay", "drawn.mp4")
    table = rows(tmp_path / "out.csv")
    assert result.status == 0
    assert "lost in 2 of 10 frames" in result.err
    assert len(result.out.splitlines()) == 11
    assert [float(row["time"]) for row in table] == pytest.approx(np.arange(10) / 25)
    assert [(row["found"], row["x"] == "") for row in table[1:3]] == [("TRUE", False), ("FALSE", True)]
    assert overlap([float(table[-1][key]) for key in ("x", "y", "width", "height")], planted()[1]) > 0.9
    drawn = list(jg.read_frames("drawn.mp4"))
    assert len(drawn) == 10
    assert np.ptp(drawn[0].pixels, axis=-1).max() > 100  # coloured marks on a grey video


def test_the_box_counts_in_the_upright_frame(tmp_path):
    video = write_video(tmp_path / "phone.mov", [np.rot90(frame) for frame in planted()[0]], turn=(-90, False))
    assert overlap(run("track", video, "--box", BOX, "--json").records[-1]["box"], planted()[1]) > 0.9


def test_annotations_bring_landmarks(folder, tmp_path):
    points = {"=left": (146, 104), "right": (174, 106), "chin": (159, 152), "brow": (162, 80)}
    lines = [f"frames/1.png,{name},{x},{y}\n" for name, (x, y) in points.items()]
    (tmp_path / "marks.csv").write_text("image,landmark,x,y\n" + "".join(lines))
    result = run("track", "frames", "--example", "marks.csv", "-o", "out.csv", "--landmarks", "long.csv", "--json")
    assert [record["image"] for record in result.records] == [f"frames/{number}.png" for number in range(1, 11)]
    assert np.array(result.records[1]["landmarks"]) == pytest.approx(np.add([*points.values()], (1, 0)), abs=0.5)
    assert float(rows(tmp_path / "out.csv")[1]["'=left_x"]) == pytest.approx(147, abs=0.5)
    read_back = jg.read_examples("long.csv")
    assert len(read_back) == 8
    assert read_back[1].landmarks == pytest.approx(np.array(result.records[1]["landmarks"]), abs=1e-3)


def test_each_box_is_an_object_with_its_id(tmp_path):
    frames, places = crossing_video(count=4)
    boxes = [f"--box={','.join(map(str, box_about(place)))}" for place in places[0]]
    video = write_video(tmp_path / "two.mp4", frames)
    assert (
        run("track", video, *boxes, "--mark", "2,30,40,50,60,1", "-o", "out.csv", "--overlay", "drawn.mp4").status == 0
    )
    table = rows(tmp_path / "out.csv")
    assert [row["frame"] + row["id"] for row in table] == ["00", "01", "10", "11", "20", "21", "30", "31"]
    assert [float(row["x"]) for row in table[4:6]] == pytest.approx([box_about(places[2, 0])[0], 30], abs=1)


def test_a_mark_alone_is_followed_both_ways(video):
    records = run("track", video, "--mark", "7," + ",".join(map(str, planted()[1])), "--json").records
    assert [record["found"] for record in records] == [True] * 2 + [False] * 2 + [True] * 6
    assert overlap(records[0]["box"], STAGE.box) > 0.8


def test_all_instances_go_into_deeplabcuts_table(tmp_path):
    frames, places = crossing_video(count=3)
    Image.fromarray(frames[0]).save("first.png")
    offsets = {"left": (-15, -15), "right": (15, -15), "chin": (0, 17)}
    lines = [f"first.png,{name},{70 + x},{120 + y}\n" for name, (x, y) in offsets.items()]
    (tmp_path / "marks.csv").write_text("image,landmark,x,y\n" + "".join(lines))
    call = "track", write_video(tmp_path / "two.mp4", frames), "--example", "marks.csv"
    assert run(*call, "--all", "--deeplabcut", "all.csv").status == run(*call, "--deeplabcut", "one.csv").status == 0
    one, both = (list(csv.reader((tmp_path / name).read_text().splitlines())) for name in ("one.csv", "all.csv"))
    assert [row[0] for row in one] == ["scorer", "bodyparts", "coords", "0", "1", "2"]
    assert [row[10] for row in both[:4]] == ["jetgraph", "id1", "left", "x"]
    values = np.array(both[-1][1:], float).reshape(2, 3, 3)
    assert values[..., :2] == pytest.approx(places[2][:, None] + [*offsets.values()], abs=1)
    assert np.array(one[-1][1:], float) == pytest.approx(values[0].ravel(), abs=0.3)


def test_parts_give_masks_and_areas(video, tmp_path):
    parts = np.zeros((240, 320), np.uint8)
    parts[90:150, 135:185] = 1
    Image.fromarray(parts).save("parts.png")
    call = "track", video, "--box", BOX, "--labels", "parts.png", "--parts", "masks"
    assert run(*call, "-o", "out.csv").status == 0
    areas = [np.count_nonzero(Image.open(f"masks/{number:06d}.parts.png")) for number in range(10)]
    assert [int(row["part1_area"] or 0) for row in rows(tmp_path / "out.csv")] == areas
    assert areas[1] == pytest.approx(3000, rel=0.25)
    assert areas[2] == 0
    (tmp_path / "masks" / "000000.parts.png").unlink()
    assert "--force" in run(*call).err


def test_a_truncated_video_keeps_its_frames(video, tmp_path):
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 6 // 10])
    result = run("track", video, "--box", BOX, "-o", "out.csv")
    assert result.status == 1
    assert 2 < len(rows(tmp_path / "out.csv")) < 10
    assert f"cut short or damaged; {len(rows(tmp_path / 'out.csv'))} frames" in result.err


def test_a_broken_frame_is_left_out_unless_the_box_is_on_it(folder):
    (folder / "6.png").write_bytes(b"broken")
    result = run("track", folder, "--box", BOX, "--json")
    assert (result.status, [record["frame"] for record in result.records]) == (1, [0, 1, 2, 3, 4, 6, 7, 8, 9])
    assert "6.png" in result.err
    (folder / "1.png").write_bytes(b"broken")
    assert run("track", folder, "--box", BOX).status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "--box"),
        (("--box", "300,200,80,80"), "outside"),
        (("--box", BOX, "-o", "out.tps"), ".csv"),
        (("--box", BOX, "-o", "old.csv"), "--force"),
        (("--box", BOX, "--overlay", "clip.mp4", "--force"), "replace the input"),
        (("--box", BOX, "--overlay", "out.gif", "-o", "out.csv"), ".mp4"),
        (("--box", BOX, "--method", "csrt", "-o", "out.csv"), "wavelet-network"),
        (("--box", BOX, "--parts", "masks"), "--labels"),
        (("--box", BOX, "--deeplabcut", "out.csv"), "needs landmarks"),
        (("--box", BOX, "--mark", "10," + BOX), "frame 10"),
        (("--box", BOX, "--box", BOX, "--mark", "3," + BOX), "ID"),
        (("--box", BOX, "--box", BOX, "--mark", f"3,{BOX},2"), "ids 0 to 1"),
        (("--box", BOX, "--box", BOX, "--all"), "another object"),
    ],
)
def test_bad_calls_write_nothing(video, tmp_path, arguments, message):
    (tmp_path / "old.csv").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run("track", video, *arguments)
    assert result.status == 2
    assert message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_force_leaves_no_parts_of_a_longer_video(video, tmp_path):
    Image.fromarray(np.pad(np.ones((60, 50), np.uint8), ((90, 90), (135, 135)))).save("parts.png")
    call = "--labels", "parts.png", "--parts", "masks", "--force"
    run("track", write_video(tmp_path / "long.mp4", planted()[0][:1] * 3), *call)
    run("track", write_video(tmp_path / "short.mp4", planted()[0][:1] * 2), *call)
    assert sorted(path.name for path in (tmp_path / "masks").iterdir()) == ["000000.parts.png", "000001.parts.png"]


def started(*arguments, **options):
    command = [sys.executable, "-m", "jetgraph", "track", *arguments, "--box", BOX]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_leaves_no_drafts_for_good(video, tmp_path, stop):
    outputs = "-o", "out[1].csv", "--overlay", "drawn.mp4"
    with started(write_video(tmp_path / "long.mp4", planted()[0] * 30), *outputs) as process:
        process.stdout.readline()
        assert len(list(tmp_path.glob(".jetgraph-*"))) == 2
        process.send_signal(stop)
        process.communicate()
    if stop == signal.SIGKILL:
        assert run("track", video, "--box", BOX, *outputs).status == 0
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(("name", "room"), [("drawn.mp4", 20), ("drawn.mp4", 9000), ("drawn.mkv", 2000)])
def test_a_full_disk_under_the_overlay_is_a_message(folder, tmp_path, name, room):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    process = started(folder, "--overlay", name, preexec_fn=limit)
    message = process.communicate()[1]
    assert (process.returncode, list(tmp_path.iterdir())) == (2, [folder]), message
    assert f"{name}: it cannot be written" in message and "Traceback" not in message
