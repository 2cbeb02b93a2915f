"""`jetgraph track`"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from ...files import check_outputs, output_stems
from ...runtime.claims import claimed
from .. import options
from ..folders import SOME_FAILED
from ..printing import POSE, Column, Printer, complain, counted, note, progress, without_guess

if TYPE_CHECKING:
    import numpy as np

    from ...example import Example
    from ...model import Model
    from ...results import Match
    from ...tracking import Frame

COLUMNS = [Column("frame", 0), Column("time", 2, 8), Column("found"), Column("score", 3)]

PARTS_SUFFIX = ".parts.png"


def command(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", readable=False, help="A video, a stack or a folder.")],
    box: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,W,H", help="Where the object is. Repeat it for several objects.")
    ] = None,
    mark: Annotated[
        list[str] | None,
        typer.Option(metavar="FRAME,X,Y,W,H[,ID]", help="The object's box on a later frame. It may be repeated."),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Follow every object of the example's kind.")] = False,
    example: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Annotations or a picture. Without it, the first frame.")
    ] = None,
    mask: options.Mask = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The example's parts, as a picture or a LabelMe file.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A CSV file with one row a frame.")
    ] = None,
    landmarks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file with one row for each landmark of each frame.")
    ] = None,
    deeplabcut: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV file of the landmarks, as DeepLabCut writes for a video.")
    ] = None,
    parts: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each frame's parts into DIR.")] = None,
    overlay: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the results into this video.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="'elastic', or 'wavelet-network' (2002).")] = "elastic",
    label_method: Annotated[str, typer.Option(metavar="NAME", help="'elastic', or 'regions' (2002).")] = "elastic",
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Follow the example through a video: its pose, landmarks and parts in each frame."""
    from ...model import Model
    from ...pictures import find_pictures

    if not (box or mark or example or mask or labels):
        raise InputError("Nothing says what to follow; give --box X,Y,W,H on the first frame, or --example.")
    for table in output, landmarks, deeplabcut:
        if table and table.suffix.lower() != ".csv":
            raise InputError(f"{table}: a track is written as CSV; end the name in .csv, or print it with --json.")
    boxes = [options.parse_box(text) for text in box or ()] or [None]
    is_several = every or len(boxes) > 1
    if is_several and (labels or parts or method != "elastic"):
        raise InputError("--labels, --parts and --method are for one object; track each object on its own.")
    files = find_pictures(video, recursive=False) if video.is_dir() else []
    faults: list[str] = []
    frames = _frames(video, files, faults.append, needs_first=example is None)
    first = next(frames)
    given = _examples(example, first, pictures, unrotated, labels, mask) if box or example or mask or labels else []
    if len(boxes) > 1 and (every or len(given) > 1 or given[0].landmarks is not None):
        raise InputError("Each --box is another object; give one with --all or with an annotation file.")
    objects = [[*(replace(lead, **options.given(box=one)) for lead in given[:1]), *given[1:]] for one in boxes]
    _add_marks(objects, mark or [], video, files)
    if parts and all(one.parts is None for one in objects[0]):
        raise InputError("--parts needs an example with parts; give their mask as --labels.")
    if deeplabcut and not _landmark_names(objects[0]):
        raise InputError("--deeplabcut needs landmarks; give their file as --example.")

    stems = dict(zip(files, output_stems(files), strict=True))
    outputs = Outputs(video, output, landmarks, deeplabcut, parts, overlay, stems, is_several)
    inputs = [video, *files, *filter(None, (example, mask, labels)), *options.example_files(given)]
    check_outputs(outputs.files(), inputs, force)
    labelling = label_method if parts or labels else None
    records = outputs.record(list(map(Model, objects)), first, frames, method, labelling)
    print_record = Printer([*COLUMNS[:2], *[Column("id", 0)] * is_several, *COLUMNS[2:], *POSE], as_json)
    count = lost = seen = 0
    with claimed([*outputs.tables(), *filter(None, (parts, overlay))], set(outputs.files())), closing(records):
        for frame_records in progress(records, len(files) or None, "Frames"):
            count, lost = count + 1, lost + (not all(record["found"] for record in frame_records))
            seen = len(frame_records)
            for record in frame_records:
                print_record(record, without_guess(record))
    if lost:
        note(f"{'An' if is_several else 'The'} object was lost in {lost} of {counted(count, 'frame')}.")
    if not seen:
        note("No object of the example's kind was found.")
    for fault in faults:
        complain(fault)
    if faults:
        raise typer.Exit(SOME_FAILED)


def _frames(video: Path, files: list[Path], on_fault: Callable[[str], None], needs_first: bool) -> Iterator[Frame]:
    """A folder's unreadable pictures are left out, unless the example is marked on one."""
    from ...tracking.frames import load_frame, read_frames

    if not files:
        yield from read_frames(video, on_fault)
    has_any = False
    for file in files:
        try:
            frame, has_any = load_frame(file), True
        except InputError as error:
            if not has_any and (needs_first or file == files[-1]):
                raise
            on_fault(str(error))
        else:
            yield frame


def _examples(
    path: Path | None, first: Frame, pictures: Path | None, unrotated: bool, labels: Path | None, mask: Path | None
) -> list[Example]:
    from ...example import Example, accepted_examples
    from ...formats import is_annotation, read_examples, read_parts

    if path and is_annotation(path):
        examples = accepted_examples(read_examples(path, pictures, unrotated=unrotated, require_pictures=True))
    else:
        examples = [Example(path or first.picture or first.pixels)]
    marks: dict[str, Any] = {"mask": mask}
    if labels:
        drawn = read_parts(labels)
        marks |= {"parts": drawn.parts, "part_names": drawn.part_names, "palette": drawn.palette}
    return [replace(examples[0], **options.given(**marks)), *examples[1:]]


def _add_marks(objects: list[list[Example]], texts: list[str], video: Path, files: list[Path]) -> None:
    """Each becomes a further example of its object. A video is read as far as the last, ahead of the tracking."""
    from ...example import Example
    from ...tracking import read_frames

    form = "FRAME,X,Y,W,H" + ",ID" * (len(objects) > 1)
    marks = sorted(options.parse_numbers(text, "--mark", form) for text in texts)
    pictures: Iterable[Path | np.ndarray] = files or (frame.pixels for frame in read_frames(video, lambda fault: None))
    later = enumerate(pictures)
    for frame, on_frame in groupby(marks, lambda mark: mark[0]):
        if (picture := next((picture for number, picture in later if number == frame), None)) is None:
            raise InputError(f"--mark names frame {frame:g}, which {video} does not have; frames count from 0.")
        for mark in on_frame:
            if (number := [*mark, 0][5]) not in range(len(objects)):
                raise InputError(f"--mark names the id {number:g}; the boxes have the ids 0 to {len(objects) - 1}.")
            objects[int(number)].append(Example(picture, box=mark[1:5]))


@dataclass(frozen=True)
class Outputs:
    video: Path
    poses: Path | None
    landmarks: Path | None
    deeplabcut: Path | None
    parts: Path | None
    overlay: Path | None
    stems: dict[Path, str]
    """For a folder: each frame's picture, with the name of its outputs."""
    has_ids: bool

    def tables(self) -> list[Path]:
        return [*filter(None, (self.poses, self.landmarks, self.deeplabcut))]

    def files(self) -> list[Path]:
        """What may be replaced."""
        return [*self.tables(), *filter(None, [self.overlay]), *self._part_files()]

    def _part_files(self) -> list[Path]:
        """A video's length is not known beforehand, so any earlier frame's parts count."""
        if not self.parts:
            return []
        names = (file.name.removesuffix(PARTS_SUFFIX) for file in self.parts.glob(f"??????*{PARTS_SUFFIX}"))
        stems = self.stems.values() or sorted({self._stem(0), *filter(str.isdecimal, names)})
        return [self.parts / f"{stem}{PARTS_SUFFIX}" for stem in stems]

    def record(
        self, models: list[Model], first: Frame, rest: Iterator[Frame], method: str, labelling: str | None
    ) -> Generator[list[dict[str, Any]]]:
        """Track, write, and yield what is printed. Tables and the overlay appear once the last frame is done."""
        from ...formats.tracks import deeplabcut_table, landmark_table, pose_table
        from ...journal import discard_outputs
        from ...pictures import write_parts
        from ...report import show
        from ...tracking import track_together
        from ...tracking.video import video_writer

        waiting: deque[Frame] = deque()  # read by the tracker, and not yet answered

        def noted() -> Iterator[Frame]:
            for frame in chain([first], rest):
                waiting.append(frame)
                yield frame

        model = models[0]
        if self.has_ids:
            steps = track_together(models, noted(), True) if len(models) > 1 else model.track_all(noted(), True)
        else:
            steps = ([match] for match in model.track(noted(), method, labelling or False, True))
        numbering = model.parts_model.numbering if labelling else None
        parts = {part: numbering.names.get(part, f"part{part}") for part in numbering.parts[1:]} if numbering else {}
        names, ids = _landmark_names(model.examples), self.has_ids
        with ExitStack() as stack:
            tables = [stack.enter_context(pose_table(self.poses, names, parts, ids))] if self.poses else []
            tables += [stack.enter_context(landmark_table(self.landmarks, names, ids))] if self.landmarks else []
            tables += [stack.enter_context(deeplabcut_table(self.deeplabcut, names, ids))] if self.deeplabcut else []
            draw = stack.enter_context(video_writer(self.overlay, first.pixel_aspect)) if self.overlay else None
            numbers = {file: number for number, file in enumerate(self.stems)}
            for index, matches in enumerate(steps):
                if not index:
                    discard_outputs(self._part_files())
                frame = waiting.popleft()
                image = frame.picture if isinstance(frame.picture, Path) else self.video
                number = numbers.get(image, index)
                for add in tables:
                    add(image, number, matches)
                if draw:
                    draw(show(matches, frame.pixels), frame.time)
                if self.parts and numbering and (labels := matches[0].parts) is not None:
                    file = self.parts / f"{self.stems.get(image) or self._stem(number)}{PARTS_SUFFIX}"
                    write_parts(file, labels, numbering.palette, numbering.names)
                yield [_record(image, number, match, parts) for match in matches]

    @staticmethod
    def _stem(number: int) -> str:
        return f"{number:06d}"


def _landmark_names(examples: Sequence[Example]) -> tuple[str, ...]:
    count = max(0 if example.landmarks is None else len(example.landmarks) for example in examples)
    named = (example.landmark_names for example in examples if example.landmark_names)
    return next(named, tuple(str(number + 1) for number in range(count)))


def _record(image: Path, number: int, match: Match, parts: dict[int, str]) -> dict[str, Any]:
    from ...batch import plain

    record = {
        "image": image,
        "frame": number,
        "time": match.time,
        **options.given(id=match.id),
        **options.match_record(match),
    }
    if len(match.landmarks) or match.curves:
        record |= {key: getattr(match, key) for key in ("landmarks", "confidence", "landmark_names", "curves")}
    if match.parts is not None:
        record["areas"] = {part: (match.parts == part).sum() for part in parts}
    return plain(record)
