"""Reading files with clear messages, and writing them so that nothing is lost."""

import os
import secrets
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]

# Above the largest public keypoint file (COCO's, 240 MB).
MAX_TEXT_BYTES = 256 * 2**20


def open_input(path: PathLike) -> BinaryIO:
    """Open an ordinary file for reading. A pipe or a device, which could block for ever, is refused."""
    try:
        if stat.S_ISREG(Path(path).stat().st_mode):
            return Path(path).open("rb")
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file; check the path.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: it cannot be read ({_cause(error)}); check the path and its rights.") from error
    raise InputError(f"{path}: it is a folder or a device; name a file.")


def read_bytes(path: PathLike) -> bytes:
    """The contents of an annotation file or other text, within the size limit."""
    with open_input(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: it is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB; split it.")
        contents = file.read()
    if not contents.strip():
        raise InputError(f"{path}: the file is empty; save it again.")
    return contents


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, which takes the place of `path` once the block ends without error."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".jetgraph-{secrets.token_hex(6)}{target.suffix}")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: it is a folder or a device; name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR if target.exists() else 0o666)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise write_error(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: PathLike, contents: bytes) -> None:
    """Write a file atomically: a reader, or a crash, finds the old contents or the new."""
    with replacing(path) as draft:
        draft.write_bytes(contents)


def write_text(path: PathLike, text: str) -> None:
    """`write_bytes` for text, as UTF-8."""
    write_bytes(path, text.encode(errors="surrogateescape"))


def write_error(path: PathLike, error: OSError) -> InputError:
    return InputError(f"{path}: it cannot be written ({_cause(error)}); free some space or choose another place.")


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike], force: bool = False) -> None:
    """Refuse, before any work, outputs that would replace an input, each other or (without `force`) any file."""
    outputs = [Path(output) for output in outputs]
    existing = {identity: output for output in outputs if (identity := _identity(output))}
    for source in inputs if existing else ():
        if (identity := _identity(source)) in existing:
            raise InputError(f"{existing[identity]}: the output would replace the input {source}; choose another name.")
    for output in existing.values():
        if not output.is_file():
            raise InputError(f"{output}: it is a folder or a device; name a file.")
        if not force:
            raise InputError(f"{output}: the file exists; choose another name, or pass --force to replace it.")
    for twice in (name for name, count in Counter(map(os.path.abspath, outputs)).items() if count > 1):
        raise InputError(f"{twice}: two outputs would have this name; choose another for one of them.")
    for folder in {output.absolute().parent for output in outputs}:
        nearest = next(parent for parent in (folder, *folder.parents) if _identity(parent))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest}: it is not a folder that can be written to; choose another place.")


def output_stems(sources: Sequence[PathLike]) -> list[str]:
    """A relative name without suffix for each source's results: its stem, if all of them differ.

    Otherwise folders are kept (`a/1`, `b/1`), and suffixes where needed (`1.jpg`, `1.png`). No two are equal, even on
    a disk that ignores letter case.
    """
    paths = [Path(os.path.abspath(source)) for source in sources]  # noqa: PTH100 (resolve would follow links)
    if len({folded(path.stem) for path in paths}) == len(paths):
        return [path.stem for path in paths]
    shared = shared_length(path.parent.parts for path in paths)
    relative = [Path(*path.parts[max(shared, 1) :]) for path in paths]
    uses = Counter(folded(path.with_suffix("").as_posix()) for path in relative)
    stems: dict[str, str] = {}
    for path in relative:
        stem = path.with_suffix("").as_posix()
        stem = first = stem if uses[folded(stem)] == 1 else path.as_posix()
        while folded(stem) in stems:
            uses[folded(first)] += 1
            stem = f"{first}~{uses[folded(first)]}"
        stems[folded(stem)] = stem
    return list(stems.values())


def shared_length(sequences: Iterable[Sequence[str]]) -> int:
    """How many leading items all the sequences have in common."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))


def folded(name: str) -> str:
    """A file name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
