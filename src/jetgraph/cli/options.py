"""Arguments and options that several commands share."""

import inspect
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..extras import import_extra
from .printing import note

if TYPE_CHECKING:
    from ..example import Box, Example
    from ..results import Match

# Seconds to wait for a scheduler to answer.
CONNECT_TIMEOUT = 10
# From so many doubtful results on, and this share of all, the pretrained network is worth its download.
FEW_DOUBTS, DOUBTFUL_SHARE = 3, 0.25

Paths = Annotated[list[Path], typer.Argument(metavar="PATH", readable=False, help="Pictures, or folders of them.")]
GalleryPath = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Force = Annotated[bool, typer.Option("--force", help="Replace existing outputs. Inputs are never replaced.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from where the same command was interrupted.")]
Overlay = Annotated[Path | None, typer.Option(metavar="DIR", help="Draw each result on its picture, into DIR.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page of all results, worst first.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler.")]
BoxText = Annotated[str | None, typer.Option("--box", metavar="X,Y,W,H", help="Where the object is in the example.")]
Mask = Annotated[Path | None, typer.Option(metavar="FILE", help="A picture that is not 0 on the example's object.")]
Scale = Annotated[str | None, typer.Option(metavar="LOW,HIGH", help="Search only these multiples of its size.")]
Angle = Annotated[str | None, typer.Option(metavar="LOW,HIGH", help="Search only these degrees, counter-clockwise.")]
Mirror = Annotated[bool, typer.Option("--mirror", help="Search for the mirror image too.")]
Adapt = Annotated[bool, typer.Option("--adapt/--no-adapt", help="Learn from a sample of the pictures first.")]
Method = Annotated[str | None, typer.Option(metavar="NAME", help="'elastic' (the default), or 'diffusion' (1990).")]
Features = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="'jets' (the default); 'dinov2' or 'dinov2:FOLDER' adds a pretrained network."),
]
Device = Annotated[str | None, typer.Option(metavar="NAME", help="'cpu' (the default), or 'cuda' for an NVIDIA GPU.")]
Pictures = Annotated[Path | None, typer.Option(metavar="DIR", help="Where the annotations' pictures are.")]
Semilandmarks = Annotated[
    str | None, typer.Option(metavar="N[,N...]", help="Turn each curve into this many evenly spaced landmarks.")
]
Unrotated = Annotated[
    bool, typer.Option("--unrotated", help="Annotation files count in the stored pixels, ignoring EXIF orientation.")
]


def with_options(
    command: Any, own: Iterable[inspect.Parameter], added: dict[str, tuple[Any, Any]]
) -> Callable[..., None]:
    """Show Typer a wrapper with the wrapped command's `own` parameters, and `added` ones as (annotation, default)."""
    parameters = list(own)
    for name, (kind, default) in added.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind))
    command.__signature__ = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def parse_numbers(text: str, option: str, form: str) -> list[float]:
    try:
        values = [float(piece) for piece in text.strip("()[] ").split(",")]
    except ValueError:
        values = []
    if len(values) != len(form.split(",")) or not all(map(math.isfinite, values)):
        raise InputError(f"{option} is {text!r}; write it as {form}, with a point as the decimal mark.")
    return values


def parse_box(text: str | None, option: str = "--box") -> Box | None:
    if text is None:
        return None
    x, y, width, height = parse_numbers(text, option, "X,Y,W,H")
    if min(width, height) <= 0:
        raise InputError(f"{option} is {text!r}; its width and height must be above 0.")
    return x, y, width, height


def parse_counts(text: str) -> list[int]:
    pieces = [piece.strip() for piece in text.split(",")]
    if not all(piece.isdecimal() and len(piece) < 10 for piece in pieces):
        raise InputError(f"--semilandmarks is {text!r}; give the number of points on each curve, as 10 or 10,8,6.")
    return list(map(int, pieces))


def search_options(scale: str | None, angle: str | None, mirror: bool) -> dict[str, Any]:
    """`--scale`, `--angle` and `--mirror` as the keywords of `Model.match`."""
    from ..engine.ranges import checked_range

    options: dict[str, Any] = {"mirror": True} if mirror else {}
    if scale is not None:
        low, high = parse_numbers(scale, "--scale", "LOW,HIGH")
        options["scale"] = checked_range("--scale", (low, high), above=0)
    if angle is not None:
        low, high = parse_numbers(angle, "--angle", "LOW,HIGH")
        options["angle"] = checked_range("--angle", (low, high))
    return options


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the API's own defaults stand for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def example_files(examples: list[Example]) -> list[Path]:
    return [Path(example.picture) for example in examples if isinstance(example.picture, str | Path)]


def examples_by_file(examples: list[Example]) -> dict[Path, list[Example]]:
    """The examples in each picture file, under its resolved path."""
    marked = defaultdict(list)
    for example in examples:
        if isinstance(example.picture, str | Path):
            marked[Path(example.picture).resolve()].append(example)
    return marked


def match_record(match: Match) -> dict[str, Any]:
    """The attributes of a match that every command prints."""
    keys = ("found", "score", "reliability", "box", "scale", "angle", "mirrored", "corners")
    return {key: getattr(match, key) for key in keys}


def suggest_features(features: str, doubtful: int, count: int) -> None:
    """For the closing message, if jets left many of so many results in doubt."""
    if features == "jets" and doubtful >= max(FEW_DOUBTS, DOUBTFUL_SHARE * count):
        note(
            f"{doubtful} of {count} results are in doubt. If the specimens differ in pattern, colour or posture, try "
            "--features dinov2, which needs the extra 'pretrained'."
        )


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A client of the scheduler at this address, or None without one."""
    if scheduler is None:
        yield None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # a lost scheduler has a message of its own
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there ({error}); check the address.") from error
    with client:
        if not client.nthreads():
            note(f"{scheduler} has no workers yet; waiting for one.")
        yield client
