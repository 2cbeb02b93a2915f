"""Reading files with clear messages, and writing them so that nothing is lost."""

import math
import os
import secrets
import stat
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path, PureWindowsPath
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
    draft = target.with_name(f".jetgraph-{secrets.token_hex(6)}{hidden_name(target.name)}")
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


def discard_drafts(folder: Path, pattern: str) -> None:
    """Remove what `replacing` left when it was killed, for the files whose `hidden_name` fits a glob pattern."""
    for draft in folder.glob(f".jetgraph-{'?' * 12}{pattern}"):
        with suppress(OSError):
            draft.unlink()


def hidden_name(name: str) -> str:
    """The name behind a dot, cut so that a few more letters still fit in a file name."""
    return "." + name.encode(errors="surrogateescape")[-200:].decode(errors="ignore")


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
    for twice in (name for name, count in Counter(map(os.path.realpath, outputs)).items() if count > 1):
        raise InputError(f"{twice}: two outputs would have this name; choose another for one of them.")
    for folder in {output.absolute().parent for output in outputs}:
        nearest = next(parent for parent in (folder, *folder.parents) if _identity(parent))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest}: it is not a folder that can be written to; choose another place.")


def canonical_path(path: PathLike) -> Path:
    """Where a picture is, however the path is spelt: absolute, with links among its folders followed.

    The file's own name stays, since two links to one file are two pictures with results of their own.
    """
    path = Path(path)
    return Path(os.path.realpath(path.parent), path.name)


def same_file(first: PathLike, second: PathLike) -> bool:
    """Whether writing to one path would change the other, through any link or letter case. They need not exist."""
    return _file_key(first) == _file_key(second)


def name_from(folder: PathLike, picture: PathLike) -> str:
    """The name by which a file in `folder` refers to a picture: `folder / name` leads to it, with `/` on any system.

    A name that stays below `folder` is kept as it is spelt. Any other starts from where the folder really is, as the
    system reads `..`, and is absolute only on another drive.
    """
    with suppress(ValueError):
        if ".." not in (below := Path(picture).absolute().relative_to(Path(folder).absolute())).parts:
            return below.as_posix()
    with suppress(ValueError):
        return Path(os.path.relpath(canonical_path(picture), os.path.realpath(folder))).as_posix()
    return canonical_path(picture).as_posix()


def distinct_names(pictures: Iterable[PathLike]) -> dict[Path, str]:
    """`output_stems` by picture, for IDs: a picture that is listed several times, in any spelling, has one name."""
    places = {Path(picture): canonical_path(picture) for picture in pictures}
    spellings = {place: picture for picture, place in places.items()}
    stems = dict(zip(spellings, output_stems(list(spellings.values())), strict=True))
    return {picture: stems[place] for picture, place in places.items()}


def match_names(names: Iterable[str], folder: Path, pictures: Iterable[Path]) -> dict[str, list[Path]]:
    """Which of these pictures each name in a file in `folder` stands for. Several are a tie, for the caller to refuse.

    A name may lack its suffix, and differ in letter case or slashes. If it leads from `folder` to one of the pictures,
    it is that one. Any other relative name must be the whole end of a path: `siteA/1.jpg` is never `siteB/1.jpg`.
    An absolute one that leads nowhere is another machine's, and goes to the picture whose folders end most like it.
    """
    namesakes: dict[str, dict[Path, Path]] = defaultdict(dict)
    for picture in pictures:
        for name in picture.name, picture.stem:
            namesakes[folded(name)].setdefault(canonical_path(picture), picture)
    fits = {name: _fits(name, folder, namesakes[folded(PureWindowsPath(name).name)]) for name in names}
    rivals: dict[Path, list[float]] = defaultdict(list)
    for picture, fit in (item for found in fits.values() for item in found.items()):
        rivals[picture].append(fit)
    return {
        name: [picture for picture, fit in found.items() if fit == max(*found.values(), *rivals[picture])]
        for name, found in fits.items()
    }


def _fits(name: str, folder: Path, namesakes: dict[Path, Path]) -> dict[Path, float]:
    """The pictures that a name may mean, each with the number of folders that agree, or infinity if all do."""
    written, target = PureWindowsPath(name), folder / name.replace("\\", "/")
    if namesakes and _identity(target):
        place = canonical_path(target)
        if place in namesakes or len(written.parts) > 1:
            return {namesakes[place]: math.inf} if place in namesakes else {}
    wanted = [folded(part) for part in written.parts[-2::-1] if part != ".."]
    fits: dict[Path, float] = {}
    for place, picture in namesakes.items():
        shared = max(shared_length([map(folded, path.parts[-2::-1]), wanted]) for path in (place, picture.absolute()))
        if shared == len(wanted):
            fits[picture] = math.inf
        elif written.anchor and (shared or len(namesakes) == 1):
            fits[picture] = shared
    return fits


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


def shared_length(sequences: Iterable[Iterable[str]]) -> int:
    """How many leading items all the sequences have in common."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False)))


def folded(name: str) -> str:
    """A file name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino


def _file_key(path: PathLike) -> object:
    return _identity(path) or os.path.normcase(os.path.realpath(path))


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
