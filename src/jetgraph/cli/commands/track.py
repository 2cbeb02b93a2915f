"""`jetgraph track`"""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain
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
    from ...example import Example
    from ...model import Model
    from ...results import Match
    from ...tracking import Frame

COLUMNS = [Column("frame", 0), Column("time", 2, 8), Column("found"), Column("score", 3)]

PARTS_SUFFIX = ".parts.png"


def command(
    video: Annotated[Path, typer.Argument(metavar="VIDEO", readable=False, help="A video, a stack or a folder.")],
    box: options.BoxText = None,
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

    if not (box or example or mask or labels):
        raise InputError("Nothing says what to follow; give --box X,Y,W,H on the first frame, or --example.")
    for table in output, landmarks:
        if table and table.suffix.lower() != ".csv":
            raise InputError(f"{table}: a track is written as CSV; end the name in .csv, or print it with --json.")
    files = find_pictures(video, recursive=False) if video.is_dir() else []
    faults: list[str] = []
    frames = _frames(video, files, faults.append, needs_first=example is None)
    first = next(frames)
    examples = _examples(example, first, pictures, unrotated, labels, box=options.parse_box(box), mask=mask)
    if parts and all(one.parts is None for one in examples):
        raise InputError("--parts needs an example with parts; give their mask as --labels.")

    outputs = Outputs(video, output, landmarks, parts, overlay, dict(zip(files, output_stems(files), strict=True)))
    inputs = [video, *files, *filter(None, (example, mask, labels)), *options.example_files(examples)]
    check_outputs(outputs.files(), inputs, force)
    labelling = label_method if parts or labels else None
    records = outputs.record(Model(examples), first, frames, method, labelling)
    print_record, count, lost = Printer([*COLUMNS, *POSE], as_json), 0, 0
    with claimed(filter(None, (output, landmarks, parts, overlay)), set(outputs.files())), closing(records):
        for record in progress(records, len(files) or None, "Frames"):
            count, lost = count + 1, lost + (not record["found"])
            print_record(record, without_guess(record))
    if lost:
        note(f"The object was lost in {lost} of {counted(count, 'frame')}.")
    for fault in faults:
        complain(fault)
    if faults:
        raise typer.Exit(SOME_FAILED)


def _frames(video: Path, files: list[Path], on_fault: Callable[[str], None], needs_first: bool) -> "Iterator[Frame]":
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
    path: Path | None, first: "Frame", pictures: Path | None, unrotated: bool, labels: Path | None, **marks: Any
) -> "list[Example]":
    from ...example import Example, accepted_examples
    from ...formats import is_annotation, read_examples, read_parts

    if path and is_annotation(path):
        examples = accepted_examples(read_examples(path, pictures, unrotated=unrotated, require_pictures=True))
    else:
        examples = [Example(path or first.picture or first.pixels)]
    if labels:
        drawn = read_parts(labels)
        marks |= {"parts": drawn.parts, "part_names": drawn.part_names, "palette": drawn.palette}
    return [replace(examples[0], **options.given(**marks)), *examples[1:]]


@dataclass(frozen=True)
class Outputs:
    video: Path
    poses: Path | None
    landmarks: Path | None
    parts: Path | None
    overlay: Path | None
    stems: dict[Path, str]
    """For a folder: each frame's picture, with the name of its outputs."""

    def files(self) -> list[Path]:
        """What may be replaced."""
        return [*filter(None, (self.poses, self.landmarks, self.overlay)), *self._part_files()]

    def _part_files(self) -> list[Path]:
        """A video's length is not known beforehand, so any earlier frame's parts count."""
        if not self.parts:
            return []
        names = (file.name.removesuffix(PARTS_SUFFIX) for file in self.parts.glob(f"??????*{PARTS_SUFFIX}"))
        stems = self.stems.values() or sorted({self._stem(0), *filter(str.isdecimal, names)})
        return [self.parts / f"{stem}{PARTS_SUFFIX}" for stem in stems]

    def record(
        self, model: "Model", first: "Frame", rest: "Iterator[Frame]", method: str, labelling: str | None
    ) -> Generator[dict[str, Any], None, None]:
        """Track, write, and yield what is printed. Tables and the overlay appear once the last frame is done."""
        from ...formats.tracks import landmark_table, pose_table
        from ...journal import discard_outputs
        from ...pictures import write_parts
        from ...report import show
        from ...tracking.video import video_writer

        held = (replace(frame, picture=frame.picture or frame.pixels) for frame in chain([first], rest))
        matches = model.track(held, method, labelling or False)
        numbering = model.parts_model.numbering if labelling else None
        parts = {part: numbering.names.get(part, f"part{part}") for part in numbering.parts[1:]} if numbering else {}
        names = _landmark_names(model)
        with ExitStack() as stack:
            tables = [stack.enter_context(pose_table(self.poses, names, parts))] if self.poses else []
            tables += [stack.enter_context(landmark_table(self.landmarks, names))] if self.landmarks else []
            draw = stack.enter_context(video_writer(self.overlay, first.pixel_aspect)) if self.overlay else None
            numbers = {file: number for number, file in enumerate(self.stems)}
            for index, match in enumerate(matches):
                if not index:
                    discard_outputs(self._part_files())
                image = match.picture if isinstance(match.picture, Path) else self.video
                number = numbers.get(image, index)
                for add in tables:
                    add(image, number, match)
                if draw:
                    draw(show(match), match.time)
                if self.parts and numbering and match.parts is not None:
                    file = self.parts / f"{self.stems.get(image) or self._stem(number)}{PARTS_SUFFIX}"
                    write_parts(file, match.parts, numbering.palette, numbering.names)
                yield _record(image, number, match, parts)

    @staticmethod
    def _stem(number: int) -> str:
        return f"{number:06d}"


def _landmark_names(model: "Model") -> tuple[str, ...]:
    count = max(0 if example.landmarks is None else len(example.landmarks) for example in model.examples)
    return model.landmark_names or tuple(str(number + 1) for number in range(count))


def _record(image: Path, number: int, match: "Match", parts: dict[int, str]) -> dict[str, Any]:
    from ...batch import plain

    record = {"image": image, "frame": number, "time": match.time, **options.match_record(match)}
    if len(match.landmarks) or match.curves:
        record |= {key: getattr(match, key) for key in ("landmarks", "confidence", "landmark_names", "curves")}
    if match.parts is not None:
        record["areas"] = {part: (match.parts == part).sum() for part in parts}
    return plain(record)
