"""What the commands over folders share: options, checks before any work, progress, failures and resuming."""

import functools
import hashlib
import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import typer

from .. import __version__
from ..errors import InputError
from ..files import check_outputs, output_stems, same_file
from ..runtime.claims import claimed, side_file
from . import options
from .printing import Column, Printer, complain, counted, note, progress, text_column

if TYPE_CHECKING:
    import numpy as np

    from ..batch import Output
    from ..journal import Journal, Record
    from ..model import Model
    from ..report.page import Page

SOME_FAILED = 1

OVERLAY_SUFFIX = ".overlay.jpg"


def collect_pictures(paths: Iterable[Path]) -> list[Path]:
    """The pictures that `PATH...` stands for."""
    from ..pictures import find_pictures

    return find_pictures(paths, on_skip=note)


def named_pictures(paths: Iterable[Path]) -> dict[Path, str]:
    """The pictures that `PATH...` stands for, each with its subject: the sub-folder it lies in, or else its stem."""
    names: dict[Path, str] = {}
    numbered: dict[str, Path] = {}
    for path in paths:
        for picture in collect_pictures([path]):
            folders = picture.relative_to(path).parts[:-1]
            names.setdefault(picture, folders[0] if folders else picture.stem)
            if folders or not any(map(str.isdigit, picture.stem)):
                continue
            # ann/1.jpg and bob/1.jpg are two subjects, and must not merge into one called 1.
            if not same_file((first := numbered.setdefault(picture.stem, picture)).parent, picture.parent):
                raise InputError(
                    f"{first} and {picture} would both be called {picture.stem!r}; give the folder above theirs, "
                    "which names them after their folders, or enrol each subject with --name."
                )
    return names


@dataclass
class FolderRun:
    """One run of a command over pictures: `collect`, then `prepare`, then `records`."""

    settings: dict[str, Any]
    as_json: bool
    force: bool
    resume: bool
    scheduler: str | None
    overlay: Path | None = None
    report: Path | None = None
    paths: Sequence[Path] = ()
    stems: dict[Path, str] = field(default_factory=dict)
    """Each picture, with the unique name of its outputs."""
    failures: int = 0
    journal: Journal = field(init=False)
    _earlier: dict[str, list[Path]] = field(default_factory=dict)
    _held: ExitStack = field(default_factory=ExitStack)

    def collect(self, paths: Iterable[Path]) -> list[Path]:
        self.paths = list(paths)
        pictures = collect_pictures(self.paths)
        self.stems = dict(zip(pictures, output_stems(pictures), strict=True))
        return pictures

    def prepare(
        self,
        inputs: Sequence[Path],
        outputs: Sequence[Path] = (),
        per_picture: Sequence[tuple[Path, str]] = (),
        further: Iterable[tuple[str, Path]] = (),
    ) -> None:
        """Refuse the call if it would replace a file that it may not, or if another run has its outputs.

        `inputs` are the files read besides the pictures, `outputs` those that the command writes itself, and
        `per_picture` the (folder, suffix) of those that its job may return. `further` has the stem and path of
        existing files that the job may also return, under numbered suffixes.
        """
        from ..batch import plain
        from ..journal import Journal, file_state
        from ..pictures.planes import chosen_plane
        from ..pictures.saving import is_our_output

        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{self.report}: a report is a web page; end its name in .html.")
        per_picture = [*per_picture, *([(self.overlay, OVERLAY_SUFFIX)] if self.overlay else [])]
        self._earlier = {stem: [folder / f"{stem}{end}" for folder, end in per_picture] for stem in self.stems.values()}
        for stem, file in further:
            self._earlier[stem].append(file)
        files = [*outputs, *filter(None, [self.report]), *chain(*self._earlier.values())]
        check_outputs(files, [*inputs, *self.stems], force=True)

        output = self.settings.get("output")
        folders = (folder for folder, _ in per_picture if folder.parent != output)
        places = [place for place in (output, *folders, self.report) if place]
        self._held.enter_context(claimed(places, set(files)))
        settings = {**self.settings, "inputs": list(map(file_state, inputs)), "version": __version__}
        path = None
        if len(self.stems) > 1:
            path = side_file(places[0], places[0] in files, ".resume") if places else self._cached_journal(settings)
        self.journal = Journal(path, plain([dict(sorted(settings.items())), chosen_plane()]), self.stems, self.resume)
        if self.resume and not self.journal.is_resumed:
            note("There is no interrupted run to resume; starting from the first picture.")
        ours = set(filter(is_our_output, self.journal.writers))
        check_outputs([file for file in files if file.absolute() not in ours], (), self.force)

    def adapted(self, model: Model, search: dict[str, Any]) -> Model:
        """After `prepare`: the model that has learnt from the run's pictures."""
        from ..adaptation import sample_of

        if self.journal.learn_from(sample := sample_of(map(Path.absolute, self.stems))):
            note("The pictures that the model learns from have changed; starting from the first picture.")
        return model.adapt(sample, progress=functools.partial(progress, label="Adapting"), **search)

    def records(
        self,
        job: Callable[[np.ndarray], Output],
        columns: Sequence[Column],
        shown: Callable[[Record], Record] = lambda record: {},
        amend: Callable[[list[Record]], list[Record]] = lambda records: records,
    ) -> Iterator[Record]:
        """Run `job`, which must be picklable, on each picture's pixels; print its records and yield them.

        `shown` gives values for the table alone. `amend` rewrites a picture's records, which name their `image`.
        """
        from ..batch import run_job

        if self.overlay:
            job = functools.partial(_with_overlay, job, self.overlay)
        if self.report:
            job = functools.partial(_with_drawing, job)
        print_record = Printer([text_column("image", self.stems), *columns], self.as_json)
        with options.connected(self.scheduler) as client, self._page() as page:
            outcomes = run_job(job, self.stems, self._earlier, self.journal, client)
            for outcome in progress(outcomes, len(self.stems), "Pictures"):
                if outcome.error:
                    self.fail(outcome.error)
                drawing = outcome.value[0].pop("drawing", {}) if outcome.value else {}
                records = amend(outcome.value) if outcome.value else []
                if page and outcome.error:
                    page.add_failure(outcome.picture, outcome.error)
                elif page:
                    page.add(records, drawing)
                for record in records:
                    print_record(record, shown(record))
                    yield record
            if page:
                page.write()
                note(f"Wrote the report to {self.report}.")

    def fail(self, message: str) -> None:
        self.failures += 1
        complain(message)

    def _page(self) -> AbstractContextManager[Page | None]:
        if not self.report:
            return nullcontext()
        from ..report.page import Page

        settings = {name: value for name, value in self.settings.items() if name not in ("command", *DRAWING)}
        return closing(Page(self.report, self.settings["command"].rpartition(".")[2], settings | {"paths": self.paths}))

    def _cached_journal(self, settings: dict[str, Any]) -> Path | None:
        """For a run that only prints: in the user's cache, unless there is none or the same run is under way."""
        key = hashlib.sha256(json.dumps([settings, self.paths[0].absolute()], default=str).encode()).hexdigest()
        with suppress(InputError, OSError, RuntimeError):
            path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jetgraph", f"{key[:16]}.resume")
            self._held.enter_context(claimed([path], [path]))
            return path
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        is_noted = hasattr(self, "journal") and self.journal.path
        with self._held:
            if kind is KeyboardInterrupt:
                note("Interrupted. Run the same command with --resume to go on." if is_noted else "Interrupted.")
            elif is_noted and kind in (None, BrokenPipeError):  # as when piped into head: nobody will resume
                self.journal.discard()


SHARED = {
    "as_json": (options.Json, False),
    "force": (options.Force, False),
    "resume": (options.Resume, False),
    "scheduler": (options.Scheduler, None),
}

# For the commands whose results can be drawn.
DRAWING = {"overlay": (options.Overlay, None), "report": (options.Report, None)}


def folder_command(command: Callable[..., None], draws: bool = True) -> Callable[..., None]:
    """Give a command, whose first parameter is a `FolderRun`, the shared options and the exit status for failures."""
    common: dict[str, tuple[Any, Any]] = {**(DRAWING if draws else {}), **SHARED}

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        shared = {name: arguments.pop(name) for name in common}
        # More pictures may be added to a run that is resumed, but nothing else may change.
        settings = {**arguments, "paths": None, "command": command.__module__}
        settings |= {name: shared.get(name) for name in DRAWING}
        with FolderRun(settings, **shared) as run:
            command(run, **arguments)
        finish(len(run.stems), run.failures)

    return options.with_options(run_command, list(inspect.signature(command).parameters.values())[1:], common)


def finish(pictures: int, failures: int) -> None:
    if failures:
        note(f"{failures} of {counted(pictures, 'picture')} failed.")
        raise typer.Exit(SOME_FAILED)


def _with_overlay(job: Callable[[np.ndarray], Output], folder: Path, pixels: np.ndarray) -> Output:
    from ..pictures import encode_picture
    from ..report import show

    output = job(pixels)
    drawn = encode_picture(show(output.result, pixels), ".jpg")
    return replace(output, files={**output.files, (folder, OVERLAY_SUFFIX): drawn})


def _with_drawing(job: Callable[[np.ndarray], Output], pixels: np.ndarray) -> Output:
    """The report's drawing travels in the first record, and so comes back from workers and from the journal."""
    from ..report.page import draw

    output = job(pixels)
    return replace(output, records=[{**output.records[0], "drawing": draw(output.result, pixels)}, *output.records[1:]])
