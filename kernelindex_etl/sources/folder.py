"""Timing files and modules as they lie on disk."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from kernelindex_etl.model import limits
from kernelindex_etl.model.errors import KernelIndexError
from kernelindex_etl.model.files import Blob
from kernelindex_etl.model.layout import MODULE_FOLDER, TIMING_FOLDER, is_timing_name, timing_root

_MAX_DEPTH = 8
_SKIPPED = ("node_modules", "site-packages", "__pycache__")
_FOLDERS_UP = 3


class DiskFile(NamedTuple):
    location: Path
    blob: Blob
    modified_at: datetime


def path_text(path: Path) -> str:
    """A path as text that does not depend on the locale, and that UTF-8 can hold."""
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def prefix_of(folder: Path) -> str:
    """What the paths in a folder start with: nothing for `.`, and else its text and a slash."""
    return f"{path_text(folder).removesuffix('/')}/" if folder.parts else ""


def read_file(location: Path) -> DiskFile:
    modified, blob = 0.0, Blob.unreadable("it is not a regular file")
    try:
        status = location.stat()
        modified = status.st_mtime
        if status.st_size > limits.FILE_BYTES:
            blob = Blob.oversize(status.st_size)
        elif location.is_file():
            blob = Blob.of(location.read_bytes())
    except OSError as error:
        blob = Blob.unreadable(error.strerror or "it cannot be opened")
    return DiskFile(location, blob, datetime.fromtimestamp(int(modified), UTC).replace(tzinfo=None))


def read_named_file(location: Path) -> bytes:
    """A file that a command cannot do without, such as a hosts file."""
    try:
        with location.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise KernelIndexError(f"{location}: {error.strerror}. Check the path.") from None
    if len(data) > limits.FILE_BYTES:
        raise KernelIndexError(f"{location} is over the limit of {limits.in_mib(limits.FILE_BYTES)}. Check the path.")
    return data


def find_timing_files(path: Path) -> list[Path]:
    """The file itself, the files in a checkout's timing folder, or else all that lie below a folder."""
    if not path.is_dir():
        return [path]
    start = path / TIMING_FOLDER if (path / TIMING_FOLDER).is_dir() else path
    return list(_walk(start, _MAX_DEPTH, ()))


def _walk(folder: Path, depth: int, above: tuple[str, ...]) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise KernelIndexError(f"{folder}: {error.strerror}. Make it readable, or name a folder below.") from None
    for entry in entries:
        if not entry.is_dir():
            if is_timing_name(entry.name):
                yield Path(entry.path)
        elif depth and not entry.name.startswith(".") and entry.name not in _SKIPPED:
            if not entry.is_symlink():
                yield from _walk(Path(entry.path), depth - 1, above)
            elif (target := os.path.realpath(entry)) not in above and not folder.is_relative_to(target):
                yield from _walk(Path(entry.path), depth - 1, (*above, target))


def possible_checkouts(timing_file: Path) -> Sequence[Path]:
    """The folders that may hold the modules beside a timing file, nearest first."""
    root = timing_root(timing_file.as_posix())
    return [Path(root)] if root is not None else timing_file.parents[: _FOLDERS_UP + 1]


def holds_modules(folder: Path) -> bool:
    return any(any(folder.glob(f"{level}/*.py")) for level in ("[Ll]evel*", "tk"))


def read_modules(folder: Path) -> dict[str, Blob]:
    """The modules in a folder of levels, by the path that they have in a checkout."""
    return {
        f"{MODULE_FOLDER}/{path_text(location.relative_to(folder))}": read_file(location).blob
        for location in sorted(folder.glob("*/*.py"))
    }
