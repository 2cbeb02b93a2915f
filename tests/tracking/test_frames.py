import numpy as np
import pytest
from PIL import Image

import jetgraph as jg
from jetgraph.tracking.video import video_writer
from tests.samples import portrait
from tests.videos import Stage, write_video

pytestmark = pytest.mark.filterwarnings("error")

NOISE = list(np.random.default_rng(0).integers(0, 255, (40, 48, 64), np.uint8))


def test_a_folder_is_read_in_natural_order_without_its_subfolders(tmp_path):
    (tmp_path / "masks").mkdir()
    for name in "10.png", "2.png", "1.png", "masks/3.png":
        Image.fromarray(NOISE[0]).save(tmp_path / name)
    assert [frame.picture.name for frame in jg.read_frames(tmp_path)] == ["1.png", "2.png", "10.png"]


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_rotation_tag_is_applied(tmp_path, degrees, mirrored):
    stored = Stage().frame()
    [frame] = jg.read_frames(write_video(tmp_path / "phone.mp4", [stored], turn=(degrees, mirrored)))
    shown = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    assert abs(frame.pixels[..., 1].astype(int) - shown).mean() < 4


def test_deep_grey_keeps_its_values(tmp_path):
    frames = [frame.astype(np.uint16) * 16 + 3 for frame in NOISE[:2]]
    read = jg.read_frames(write_video(tmp_path / "microscope.mkv", frames, "ffv1", "gray16le"))
    assert np.array_equal([frame.pixels for frame in read], frames)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", {}),
        ("a.mkv", {"sound": 3}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_a_video_that_is_cut_short_gives_its_frames_and_says_so(tmp_path, name, options):
    path = write_video(tmp_path / name, NOISE, **options)
    assert [frame.time for frame in jg.read_frames(path)] == pytest.approx(np.arange(40) / 25)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(UserWarning, match=f"{name}: it is cut short"):
        assert 12 < len(list(jg.read_frames(path))) < 30


@pytest.mark.parametrize("name", ["a.avi", "a.asf", "a.mp4"])
@pytest.mark.parametrize(("codec", "options"), [("libx264", {}), ("mpeg4", {"bf": "2"}), ("mpeg4", {})])
def test_reordered_frames_have_the_times_at_which_they_are_shown(tmp_path, name, codec, options):
    import av

    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, options, width=64, height=48, pix_fmt="yuv420p")
        for shift in range(20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(portrait(shift)[:48, :64].copy(), "rgb24")))
        container.mux(stream.encode())
    assert [frame.time for frame in jg.read_frames(tmp_path / name)] == pytest.approx(np.arange(20) / 25)


def test_a_video_without_its_index_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(jg.InputError, match=r"a\.mp4.*cut short"):
        list(jg.read_frames(path))


def test_a_playlist_does_not_open_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.mp4", NOISE)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(jg.InputError, match=r"list\.mp4"):
        list(jg.read_frames("list.mp4"))


@pytest.mark.parametrize("contents", [None, b"", b"words, not frames"])
def test_what_is_no_video_is_refused_by_name(tmp_path, contents):
    if contents is not None:
        (tmp_path / "clip.mp4").write_bytes(contents)
    with pytest.raises(jg.InputError, match=r"clip\.mp4"):
        list(jg.read_frames(tmp_path / "clip.mp4"))


@pytest.mark.parametrize("frames", [NOISE[0], np.dstack(NOISE[:3]), Image.fromarray(NOISE[0]), 7])
def test_one_picture_is_not_a_video(frames):
    with pytest.raises(jg.InputError, match="not a sequence"):
        jg.read_frames(frames)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_written_video_keeps_uneven_times_and_takes_odd_sizes(tmp_path, suffix):
    times = [0, 0.02, 0.1, None, 0.5]
    with video_writer(tmp_path / f"out{suffix}") as add:
        for time in times:
            add(Image.new("RGB", (65, 49), "red"), time)
    frames = list(jg.read_frames(tmp_path / f"out{suffix}"))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.02, 0.1, 0.14, 0.5])
    assert frames[-1].pixels[20, 20] == pytest.approx((255, 0, 0), abs=6)
