"""Reading and writing video files, through PyAV."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import InputError
from ..extras import import_extra
from ..files import PathLike, open_input, replacing
from ..pictures import check_matchable
from ..pictures.pages import check_pixel_count
from ..pictures.planes import chosen_colour

# A playlist names other files and addresses. With no protocol allowed, only the given file is read.
ONLY_THIS_FILE = {"protocol_whitelist": "none"}
# A video may end this many of frames or sound packets before its stated length: codecs delay, and containers round.
SLACK = 2.5
MICROSECONDS = 1e6
# Seconds. Files with reordered frames may repeat a time stamp, and speeds need times that rise.
NUDGE = 1e-5
# These containers stamp packets in the order of decoding, and store no time at which a frame is shown.
DECODING_ORDER = ("avi", "asf")
# For frames without a time.
FRAME_RATE = 25
CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
# What players expect of H.264's clock.
TICK = Fraction(1, 90_000)


def read_video(path: PathLike, on_damage: Callable[[str], None]) -> Iterator[tuple[np.ndarray, float | None, Fraction]]:
    """Each frame's upright pixels, its seconds since the first, and a pixel's width over its height.

    `on_damage` is told, at the end, of missing frames.
    """
    av = import_extra("av", "video", "Reading a video")
    with open_input(path) as file:
        try:
            container = av.open(file, container_options=ONLY_THIS_FILE)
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
            check_pixel_count(stream.codec_context.width, stream.codec_context.height, str(path))
            decoder = _Decoder(av, container, stream)
            count, first, time = 0, None, None
            for frame, stamp in decoder.frames():
                first = stamp if first is None else first
                earliest = 0.0 if time is None else time + NUDGE
                time = (
                    None if stamp is None or first is None else max(float((stamp - first) * stream.time_base), earliest)
                )
                pixels, aspect = _upright(frame, Fraction(stream.sample_aspect_ratio or 1))
                check_matchable(pixels, str(path))
                count += 1
                yield chosen_colour(pixels, str(path)), time, aspect
            if not count:
                raise InputError(f"{path}: none of its frames can be decoded; copy it again.")
            if decoder.is_damaged or decoder.ended_early():
                reach = "" if time is None else f", up to {time:.2f} s,"
                on_damage(f"{path}: it is cut short or damaged; {count} frames{reach} were read. Copy it again.")


class _Decoder:
    """Gets every frame that can be had, and notes whether anything stood in the way of others."""

    def __init__(self, av: Any, container: Any, stream: Any) -> None:
        self._error, self._container, self._stream = av.FFmpegError, container, stream
        self.is_damaged = False
        self._end: float | None = None
        self._longest = 0.0

    def frames(self) -> Iterator[tuple[Any, int | None]]:
        """Each frame with its time stamp."""
        codec, is_unstamped = self._stream.codec_context, self._container.format.name in DECODING_ORDER
        waiting: deque[int] = deque()  # the stamps of the frames that the codec holds back, which come out in order
        for packet in self._packets():
            if packet is not None:
                waiting = deque([*waiting, packet.dts], codec.reorder_depth + 1)
            try:
                frames = codec.decode(packet)
            except self._error:
                frames, self.is_damaged = [], True
            for frame in frames:
                self.is_damaged |= frame.is_corrupt
                yield frame, waiting.popleft() if is_unstamped and waiting else frame.best_effort_timestamp

    def ended_early(self) -> bool:
        """Whether all streams, sound included, stopped before the length that the file states."""
        rate, stated = self._stream.average_rate or FRAME_RATE, (self._container.duration or 0) / MICROSECONDS
        if self._container.format.name == "avi":  # its duration is scaled to what is left of the file
            stated = max(stated, self._stream.frames / rate)
        return self._end is not None and self._end < stated - SLACK * max(1 / rate, self._longest)

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    length = float((packet.duration or 0) * packet.time_base)
                    self._end = max(self._end or 0, float(stamp * packet.time_base) + length)
                    self._longest = max(self._longest, length * (packet.stream.type == "audio"))
                if packet.size and packet.stream.index == self._stream.index:
                    self.is_damaged |= packet.is_corrupt
                    yield packet
        except self._error:
            self.is_damaged = True
        yield None  # brings out the frames that the codec holds back


@contextmanager
def video_writer(
    path: PathLike, pixel_aspect: Fraction = Fraction(1)
) -> Iterator[Callable[[Image.Image, float | None], None]]:
    """Yield a function that adds an image at its time to an H.264 video. The file appears when the block ends."""
    av = import_extra("av", "video", "Writing a video")
    if (kind := CONTAINERS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"{path}: its suffix names no video format; end it in {', '.join(CONTAINERS)}.")
    with replacing(path) as draft, av.open(str(draft), "w", kind) as container:
        stream = container.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "crf": "20"})
        codec, last = stream.codec_context, None
        codec.pix_fmt, codec.time_base, codec.sample_aspect_ratio = "yuv420p", TICK, pixel_aspect

        def add(image: Image.Image, time: float | None) -> None:
            nonlocal last
            if last is None:
                codec.width, codec.height = (side + side % 2 for side in image.size)  # as the codec needs
            stamp = 0 if last is None else last + round(1 / TICK / FRAME_RATE)
            if time is not None and last is not None and round(time / TICK) > last:
                stamp = round(time / TICK)
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base, last = stamp, TICK, stamp
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())


def _upright(frame: Any, aspect: Fraction) -> tuple[np.ndarray, Fraction]:
    is_deep, is_grey = frame.format.components[0].bits > 8, frame.format.name.startswith("gray")
    layout = ("gray16le" if is_deep else "gray") if is_grey else ("rgb48le" if is_deep else "rgb24")
    pixels = frame.to_ndarray(format=layout)
    if (tag := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored pixel (x, y) is shown at (a·x + c·y, b·x + d·y).
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            pixels, aspect, a, d = pixels.swapaxes(0, 1), 1 / aspect, c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels), aspect
