"""What a run over pictures has done so far, so that it can go on after a kill."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .errors import InputError
from .files import write_bytes, write_error
from .pictures.saving import is_our_output

Record = dict[str, Any]


class Journal:
    """A file of JSON lines, of which the first holds the run's settings. Without a path, nothing is noted.

    A picture's files are listed before they are written, and its records after. It is done again if its line was cut
    short, if it or the stem of its outputs has changed, or if one of its files is gone or went to another picture.
    """

    def __init__(self, path: Path | None, settings: object, stems: Mapping[Path, str], resume: bool) -> None:
        self.path, self._settings = path, settings
        self._sample: list[list[object]] = []
        self._stems = {str(picture.absolute()): stem for picture, stem in stems.items()}
        self._places: dict[str, int] = {}
        self.writers: dict[Path, str] = {}
        """Each file of the interrupted run, with the picture that wrote it last."""
        self.is_resumed = bool(resume and path and path.is_file())
        if path and self.is_resumed:
            self._read(path)

    def __contains__(self, picture: Path) -> bool:
        return str(picture.absolute()) in self._places

    def records(self, picture: Path) -> list[Record]:
        assert self.path
        with self.path.open("rb") as file:
            file.seek(self._places[str(picture.absolute())])
            return json.loads(file.readline())["records"]

    def learn_from(self, sample: Iterable[Path]) -> bool:
        """Note the pictures that the model adapts to. If they are not as before, what was done is void: then true."""
        before, self._sample = self._sample, sorted(map(file_state, sample), key=str)
        if is_void := bool(self._places) and before != self._sample:
            self._places.clear()
        return is_void

    def start(self) -> None:
        if not self.is_resumed:
            self.discard()
        self._append("" if self.is_resumed else json.dumps(self._settings))  # an empty line ends one that was cut
        if self._sample:
            self._append(json.dumps({"sample": self._sample}))
        again = self._stems.keys() - self._places.keys()
        discard_outputs(file for file, picture in self.writers.items() if picture in again)

    def add(self, picture: Path, records: list[Record], files: Mapping[Path, bytes] = {}) -> None:
        """Write a picture's files, and note it as done."""
        entry = {"picture": file_state(picture), "files": [str(file.absolute()) for file in files]}
        if files:
            self._append(json.dumps(entry))
        for file, contents in files.items():
            write_bytes(file, contents)
        self._append(json.dumps({**entry, "stem": self._stems[str(picture.absolute())], "records": records}))

    def discard(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)

    def _read(self, path: Path) -> None:
        latest: dict[str, tuple[int, list[object], list[Path]]] = {}
        with path.open("rb") as file:
            if file.readline().decode(errors="replace").strip() != json.dumps(self._settings):
                raise InputError(
                    f"{path}: the interrupted run had other examples or options; use the same, or leave out --resume."
                )
            for line in file:
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    entry = json.loads(line)
                    if entry.get("sample", self._sample) != self._sample:
                        self._sample, latest = entry["sample"], {}
                    picture, files = entry["picture"][0], list(map(Path, entry["files"]))
                    self.writers |= dict.fromkeys(files, picture)
                    latest[picture] = file.tell() - len(line), [entry["picture"], entry.get("stem", "")], files
        for picture, (place, state, files) in latest.items():
            is_whole = all(self.writers[file] == picture and file.exists() for file in files)
            if is_whole and state == [file_state(picture), self._stems.get(picture)]:
                self._places[picture] = place

    def _append(self, line: str) -> None:
        if not self.path:
            return
        try:
            with open(self.path, "ab", opener=partial(os.open, mode=0o600)) as file:  # it may hold people's names
                file.write(f"{line}\n".encode())
        except OSError as error:
            raise write_error(self.path, error) from error


def file_state(path: Path | str) -> list[object]:
    """What changes when a file is replaced or edited."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return [str(Path(path).absolute()), status.st_size, status.st_mtime_ns]
    return [str(path)]


def discard_outputs(files: Iterable[Path]) -> None:
    """Remove those of these files that are pictures which jetgraph wrote."""
    for file in filter(is_our_output, files):
        file.unlink()
