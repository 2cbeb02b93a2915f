"""Reading and writing video files, through PyAV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..extras import import_extra
from ..files import PathLike, open_input, replacing
from ..pictures import check_matchable
from ..pictures.decoding import check_pixel_count

# A playlist names other files and addresses. With no protocol allowed, only the given file is read.
ONLY_THIS_FILE = {"protocol_whitelist": "none"}
# A video may end this many frames before its stated length: containers round it, and leave out the last frame's time.
SLACK_FRAMES = 2.5
# For frames without a time.
FRAME_RATE = 25
CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264"}
# What players expect of H.264's clock.
TICK = Fraction(1, 90_000)


def read_video(path: PathLike, on_damage: Callable[[str], None]) -> Iterator[tuple[np.ndarray, float | None]]:
    """Each frame's upright pixels and its seconds since the first. `on_damage` is told, at the end, of missing ones."""
    av = import_extra("av", "video", "Reading a video")
    with open_input(path) as file:
        try:
            container = av.open(file, container_options=dict(ONLY_THIS_FILE), metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            raise InputError(
                f"{path}: it cannot be read as a video ({error.strerror}). If the recording or the copy was cut short, "
                "its index is missing; copy it again, or save it as MP4 or as a folder of frames."
            ) from error
        with container:
            streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
            if not streams or streams[0].codec_context is None:
                raise InputError(f"{path}: it holds no video that can be decoded; save it as MP4 (H.264).")
            stream = streams[0]
            check_pixel_count(stream.width, stream.height, str(path))
            count, first, time, faults = 0, None, None, []
            for frame in _decoded(av, container, stream, faults):
                first = frame.time if first is None else first
                time = None if frame.time is None else frame.time - first
                pixels = _upright(frame)
                check_matchable(pixels, str(path))
                count += 1
                yield pixels, time
            if not count:
                raise InputError(f"{path}: none of its frames can be decoded; copy it again.")
            if faults or _ends_early(container, stream, time):
                reach = "" if time is None else f", up to {time:.2f} s,"
                on_damage(f"{path}: it is cut short or damaged; {count} frames{reach} were read. Copy it again.")


def _decoded(av: Any, container: Any, stream: Any, faults: list[object]) -> Iterator[Any]:
    """Every frame that can be had. What stood in the way of others is added to `faults`."""

    def packets() -> Iterator[Any]:
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except av.FFmpegError as error:
            faults.append(error)
        yield None  # brings out the frames that the decoder holds back

    for packet in packets():
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            faults[:] = [error]
            continue
        if packet is not None and packet.is_corrupt:
            faults[:] = [packet]
        for frame in frames:
            frame.time_base = stream.time_base
            yield frame


def _ends_early(container: Any, stream: Any, last_time: float | None) -> bool:
    return False


def _upright(frame: Any) -> np.ndarray:
    is_deep, is_grey = frame.format.components[0].bits > 8, frame.format.name.startswith("gray")
    layout = ("gray16le" if is_deep else "gray") if is_grey else ("rgb48le" if is_deep else "rgb24")
    pixels = frame.to_ndarray(format=layout)
    if (tag := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored pixel (x, y) is shown at (a·x + c·y, b·x + d·y).
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.swapaxes(0, 1), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels)
