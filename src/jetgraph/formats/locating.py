"""From the name that an annotation file gives a picture to the picture, and back."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from ..errors import InputError
from ..files import folded, name_from, shared_length
from ..pictures import Header, Picture, describe, picture_header, read_header
from ..pictures.folders import LITTER, SUFFIXES
from ..pictures.saving import is_our_output

# Folder levels that are searched. The limit keeps a file in the home folder from starting a search of the whole disk.
SEARCH_DEPTH = 6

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


class Locator:
    """Finds pictures beside an annotation file or below it, or else in the folder that the user named."""

    def __init__(self, source: Path, pictures: Path | None, unrotated: bool) -> None:
        if pictures is not None and not pictures.is_dir():
            raise InputError(f"{pictures}: there is no such folder of pictures; check the path.")
        self.source, self.unrotated = source, unrotated
        self._is_named = pictures is not None
        self._root = pictures or (source if source.is_dir() else source.parent)
        self._found: dict[tuple[str, Path], Path | None] = {}
        self._names: dict[Path, str] = {}

    def find(self, name: str, file: Path) -> Path | None:
        """The picture that `file` calls `name`. It may be a Windows path, and lack its suffix."""
        key = name, file.parent
        if key not in self._found:
            spellings = dict.fromkeys([name, name.replace("\\", "/"), unescape(name)])
            exact = ((self._root if self._is_named else file.parent) / spelling for spelling in spellings)
            inside = (path for path in exact if not self._is_named or _is_inside(path, self._root))
            self._found[key] = next(filter(is_picture_file, inside), None) or self._search(name, file)
        return self._found[key]

    def path(self, name: str, file: Path) -> Path:
        """`find`, or else where the picture should be: coordinates can be read without it."""
        return self.find(name, file) or self._root / name.replace("\\", "/")

    def header(self, name: str, file: Path) -> Header:
        path = self.find(name, file)
        if path is None:
            raise self.missing(name, file)
        return read_header(path, str(path))

    def check_size(self, picture: Picture, stated: tuple[object, object] | None, file: Path) -> None:
        """Refuse a picture that was resized or turned after it was marked, where the file states its size."""
        if stated is None or (isinstance(picture, Path) and not is_picture_file(picture)):
            return
        header = picture_header(picture)
        width, height = header.stored_size if self.unrotated else header.size
        if stated != (width, height):
            raise InputError(
                f"{file}: it was marked on {stated[0]}×{stated[1]} pixels, but {describe(picture)} has {width}×{height}"
                "; use the original picture or, if only its EXIF orientation differs, switch --unrotated."
            )

    def missing(self, name: str, file: Path) -> InputError:
        if re.search("[\udc80-\udcff]", name):
            return InputError(f"{file}: the picture's name {name!a} is not UTF-8; save the file as UTF-8 text.")
        return InputError(
            f"{file}: its picture {name} is not in {self._root.absolute()} or a folder below; put it there, "
            "or name its folder with --pictures (pictures= in Python)."
        )

    def _search(self, name: str, file: Path) -> Path | None:
        wanted = PurePosixPath(folded(name.replace("\\", "/")))
        candidates = self._index.get(wanted.name) or self._index.get(folded(unescape(name)).rpartition("/")[2], [])
        candidates = [path for path in candidates if not is_our_output(path)] or candidates
        if not candidates:
            return file.parent / name if self._is_named and is_picture_file(file.parent / name) else None
        # Of several with this name, those that share the most folders with the path as it was written.
        shared = [
            shared_length([Path(folded(str(path.absolute()))).parts[-2::-1], wanted.parts[-2::-1]])
            for path in candidates
        ]
        best, *others = (path for path, count in zip(candidates, shared, strict=True) if count == max(shared))
        if others:
            raise InputError(
                f"{file}: its picture {name} could be {best} or {others[0]}; "
                "remove one, or name the right folder with --pictures (pictures= in Python)."
            )
        if self._names.setdefault(best, str(wanted)) != str(wanted):
            raise InputError(f"{file}: both {self._names[best]} and {name} lead to {best}; add the missing picture.")
        return best

    @cached_property
    def _index(self) -> dict[str, list[Path]]:
        """The pictures below the root, by name and by stem."""
        index = defaultdict(list)
        for folder, subfolders, files in os.walk(self._root, followlinks=True):
            is_deepest = len(Path(folder).parts) - len(self._root.parts) >= SEARCH_DEPTH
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


def is_picture_file(path: Path) -> bool:
    with suppress(OSError):  # a name that is too long
        return path.suffix.lower() in SUFFIXES and path.is_file()
    return False


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100 (links stay as they are)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
