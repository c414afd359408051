"""Trees and blobs from one long-lived `git cat-file`. Commits share most trees, so each is read once."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from kernelindex_etl.model import limits
from kernelindex_etl.model.files import Blob

_FOLDER, _FILE = b"40", b"100"  # how modes start; links and submodules have others
_MAX_DEPTH = 32


class MissingObjectError(Exception):
    pass


class Objects:
    def __init__(self, git: Sequence[str], environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [*git, "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
        )
        self._trees: dict[str, list[tuple[bytes, str, str]]] = {}
        self._blobs: dict[str, Blob] = {}

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def files(self, commit: str, folder: str) -> dict[str, str]:
        """The object id of each regular file below `folder`, by path."""
        found, pending = {}, [("", self._read(commit)[0].split(maxsplit=2)[1].decode())]
        while pending:
            prefix, tree = pending.pop()
            for mode, name, child in self._entries(tree):
                path = prefix + name
                if mode.startswith(_FILE) and path.startswith(folder):
                    found[path] = child
                elif mode.lstrip(b"0").startswith(_FOLDER) and path.count("/") < _MAX_DEPTH:
                    path += "/"
                    if path.startswith(folder) or folder.startswith(path):
                        pending.append((path, child))
        return found

    def blob(self, name: str) -> Blob:
        if name not in self._blobs:
            data, size = self._read(name, limits.FILE_BYTES)
            self._blobs[name] = Blob.of(data) if len(data) == size else Blob.oversize(size)
        return self._blobs[name]

    def _entries(self, tree: str) -> list[tuple[bytes, str, str]]:
        if tree not in self._trees:
            entries = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), self._read(tree)[0])
            self._trees[tree] = [
                (mode, name.decode(errors="backslashreplace"), raw.hex()) for mode, name, raw in entries
            ]
        return self._trees[tree]

    def _read(self, name: str, most: int | None = None) -> tuple[bytes, int]:
        """An object's bytes and size. One of more than `most` bytes is passed over."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with suppress(BrokenPipeError):
            requests.write(f"{name}\n".encode())
            requests.flush()
        header = replies.readline().split()
        if len(header) != 3:
            raise MissingObjectError
        size, data = int(header[2]), b""
        if most is None or size <= most:
            data = replies.read(size)
        else:
            for start in range(0, size, most):
                replies.read(min(most, size - start))
        if replies.read(1) != b"\n":
            raise MissingObjectError
        return data, size
