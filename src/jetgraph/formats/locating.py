"""From the name that an annotation file gives a picture to the picture, and back."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath
from urllib.parse import quote, unquote

from ..errors import InputError
from ..files import canonical_path, folded, name_from, shared_length
from ..pictures import Header, Picture, describe, picture_header, read_header
from ..pictures.folders import LITTER, SUFFIXES
from ..pictures.saving import is_our_output

# Folder levels that are searched. The limit keeps a file in the home folder from starting a search of the whole disk.
SEARCH_DEPTH = 6

# A message names this many missing pictures at most.
MISSING_SHOWN = 100

# What would end a line, be trimmed from it or be illegal in XML; and =, by which TPS readers spot their keys.
UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff=]|^\s|\s$|%(?=[0-9a-fA-F]{2})")


def escape(text: str) -> str:
    """Percent-encode what a line of TPS or an XML attribute cannot hold. `unescape` undoes it."""
    return UNSAFE.sub(lambda found: quote(found[0], errors="surrogateescape"), text)


def unescape(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def reference(picture: Path, folder: Path) -> str:
    """How a file in `folder` names a picture: an absolute path stays so, a relative one starts from the file."""
    return picture.as_posix() if picture.is_absolute() else name_from(folder, picture)


def marked_size(header: Header, unrotated: bool) -> tuple[int, int]:
    """The width and height that a file's coordinates refer to."""
    return header.stored_size if unrotated else header.size


class Locator:
    """Finds pictures beside an annotation file or below it, or else in the folder that the user named."""

    needs_pixels = True
    """Whether coordinates must be those of the pictures."""

    def __init__(self, source: Path, pictures: Path | None, unrotated: bool) -> None:
        if pictures is not None and not pictures.is_dir():
            raise InputError(f"{pictures}: there is no such folder of pictures; check the path.")
        self.source, self.unrotated = source, unrotated
        self._is_named = pictures is not None
        self._root = pictures or (source if source.is_dir() else source.parent)
        self._found: dict[tuple[str, Path], Path | None] = {}
        self._claims: dict[Path, tuple[str, str, bool]] = {}
        self._missing: dict[Path, None] = {}

    def find(self, name: str, file: Path) -> Path | None:
        """The picture that `file` calls `name`. It may be a Windows path, and lack its suffix."""
        key = name, file.parent
        if key not in self._found:
            spellings = dict.fromkeys([name, name.replace("\\", "/"), unescape(name)])
            paths = ((self._root if self._is_named else file.parent) / spelling for spelling in spellings)
            inside = (path for path in paths if not self._is_named or _is_inside(path, self._root))
            exact = next(filter(is_picture_file, inside), None)
            if picture := exact or self._search(name, file):
                self._claim(picture, name, file, exact is not None)
            self._found[key] = picture
        return self._found[key]

    def path(self, name: str, file: Path) -> Path:
        """`find`, or else where the picture should be: coordinates can be read without it."""
        return self.find(name, file) or self._root / name.replace("\\", "/")

    def current_name(self, inner: str, file: Path, is_trusted: bool = True) -> str:
        """For a file of one picture: the name inside it, or the file's own name where that is stale.

        One that is not trusted is stale as soon as there is a picture with the file's name.
        """
        comes_first = is_trusted or folded(PureWindowsPath(inner).stem) == folded(file.stem)
        names = list(filter(None, [inner, file.stem] if comes_first else [file.stem, inner]))
        return next((name for name in names if self.find(name, file)), names[0])

    def current_names(self, names: list[str], file: Path) -> list[str]:
        """`current_name` for each entry of a file, if all are of one picture."""
        return [self.current_name(names[0], file)] * len(names) if len(set(names)) == 1 and names[0] else names

    def size(self, picture: Path) -> tuple[int, int] | None:
        """`marked_size`, if the picture is there."""
        return marked_size(read_header(picture, str(picture)), self.unrotated) if is_picture_file(picture) else None

    def height(self, name: str, file: Path) -> float:
        """For a format whose y points up. NaN for a missing picture, which `check_missing` then reports."""
        if size := self.size(picture := self.path(name, file)):
            return size[1]
        self.add_missing(picture)
        return math.nan

    def check_size(self, picture: Picture, stated: tuple[object, object] | None, file: Path) -> None:
        """Refuse a picture that was resized or turned after it was marked, where the file states its size."""
        if stated is None or (isinstance(picture, Path) and not is_picture_file(picture)):
            return
        width, height = marked_size(picture_header(picture), self.unrotated)
        if stated != (width, height):
            raise InputError(
                f"{file}: it was marked on {stated[0]}×{stated[1]} pixels, but {describe(picture)} has {width}×{height}"
                "; use the original picture or, if only its EXIF orientation differs, switch --unrotated."
            )

    def add_missing(self, picture: Path) -> None:
        self._missing[picture.relative_to(self._root) if picture.is_relative_to(self._root) else picture] = None

    def check_missing(self) -> None:
        """Report all the pictures that were needed and are not there."""
        names = [picture.as_posix() for picture in self._missing]
        for name in (name for name in names if re.search("[\udc80-\udcff]", name)):
            raise InputError(f"{self.source}: the picture's name {name!a} is not UTF-8; save the file as UTF-8 text.")
        if names:
            listed = ", ".join(names[:MISSING_SHOWN] + ["…"] * (len(names) > MISSING_SHOWN))
            subject = f"its picture {listed} is" if len(names) == 1 else f"{len(names)} of its pictures ({listed}) are"
            raise InputError(
                f"{self.source}: {subject} not in {self._root.absolute()} or a folder below; add what is missing, "
                "or name its folder with --pictures (pictures= in Python)."
            )

    def _search(self, name: str, file: Path) -> Path | None:
        written = Path(name.replace("\\", "/"))
        spellings = folded(written.name), folded(unescape(name)).rpartition("/")[2]
        candidates = next(filter(None, map(self._below.get, spellings)), [])
        if not candidates and not self._is_named:
            candidates = next(filter(None, map(self._beside.get, spellings)), [])
        candidates = [path for path in candidates if not is_our_output(path)] or candidates
        folder = file.parent / written.parent
        if (
            not self._is_named
            and written.parts[:-1]
            and written.parts[0] not in ("..", written.anchor)
            and _is_folder(folder)
        ):
            # The folder has not moved, so a namesake in another one is another picture.
            candidates = [path for path in candidates if canonical_path(path).is_relative_to(folder.resolve())]
        if not candidates:
            return file.parent / name if self._is_named and is_picture_file(file.parent / name) else None
        # Of several with this name, those that share the most folders with the path as it was written.
        shared = [shared_length([_folders(path), _folders(file.parent / written)]) for path in candidates]
        best, *others = (path for path, count in zip(candidates, shared, strict=True) if count == max(shared))
        if others:
            raise InputError(
                f"{file}: its picture {name} could be {best} or {others[0]}; "
                "remove one, or name the right folder with --pictures (pictures= in Python)."
            )
        return best

    def _claim(self, picture: Path, name: str, file: Path, is_exact: bool) -> None:
        """Names in two folders are two pictures, unless both lead to the same file as they are written."""
        written = file.parent / name.replace("\\", "/")
        claim = folded(os.path.normpath(written.parent)), str(written), is_exact
        first = self._claims.setdefault(picture, claim)
        if first[0] != claim[0] and not (first[2] and is_exact):
            raise InputError(f"{file}: both {first[1]} and {written} lead to {picture}; add the missing picture.")

    @cached_property
    def _below(self) -> dict[str, list[Path]]:
        return _index([self._root])

    @cached_property
    def _beside(self) -> dict[str, list[Path]]:
        """StereoMorph and others keep a folder of images beside that of the annotations."""
        return _index(list(self._root.resolve().parent.glob("[Ii]mages")))


class ShapeLocator(Locator):
    """For shapes that are only measured. No picture is looked for, and its name stays as the file has it."""

    needs_pixels = False

    def find(self, name: str, file: Path) -> None:
        return None

    def path(self, name: str, file: Path) -> Path:
        return Path(unescape(name) if file.suffix.lower() in (".tps", ".xml") else name)

    def size(self, picture: Path) -> None:
        return None

    def height(self, name: str, file: Path) -> float:
        return 0

    def check_size(self, picture: Picture, stated: tuple[object, object] | None, file: Path) -> None:
        pass


class OptionalLocator(Locator):
    """For shapes that are shown on those of their pictures that are there."""

    needs_pixels = False

    def height(self, name: str, file: Path) -> float:
        return (self.size(self.path(name, file)) or (0, 0))[1]


def _index(roots: Sequence[Path]) -> dict[str, list[Path]]:
    """The pictures below these folders, by name and by stem."""
    index = defaultdict(list)
    for root in roots:
        for folder, subfolders, files in os.walk(root, followlinks=True):
            is_deepest = len(Path(folder).parts) - len(root.parts) >= SEARCH_DEPTH
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not (is_deepest or name.startswith(".") or name in LITTER or _leads_back(Path(folder, name)))
            )
            for path in (Path(folder, name) for name in sorted(files) if not name.startswith(".")):
                if path.suffix.lower() in SUFFIXES:
                    index[folded(path.name)].append(path)
                    index[folded(path.stem)].append(path)
    return index


def _folders(path: Path) -> list[str]:
    """From the innermost outward."""
    return [folded(part) for part in path.absolute().parts[-2::-1]]


def is_picture_file(path: Path) -> bool:
    with suppress(OSError):  # a name that is too long
        return path.suffix.lower() in SUFFIXES and path.is_file()
    return False


def _is_folder(path: Path) -> bool:
    with suppress(OSError):
        return path.is_dir()
    return False


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100 (links stay as they are)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
