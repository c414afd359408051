"""A local clone, read through git's plumbing commands. Nothing is fetched, checked out or written."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from kernelindex_etl.model.errors import KernelIndexError
from kernelindex_etl.model.files import Blob
from kernelindex_etl.model.layout import is_relevant
from kernelindex_etl.model.release import UPSTREAM
from kernelindex_etl.sources.git_objects import MissingObjectError, Objects
from kernelindex_etl.sources.repository import RECENT_COMMITS, LogEntry, github_name

# A git hook or alias that runs this program sets these for a different repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
# A partial clone would otherwise fetch what it lacks from its remote.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}


def is_git_directory(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir() and (folder / "refs").is_dir()


def find_working_tree(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


class Clone:
    is_metered = False

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._command = ["git", "--literal-pathspecs", "--no-replace-objects", "-C", str(folder)]
        self._environment = {name: value for name, value in os.environ.items() if name not in _INHERITED} | _OFFLINE
        self._objects: Objects | None = None
        self._files: dict[str, dict[str, str]] = {}  # by commit, the object id at each path seen
        self.name = github_name(self._try("config", "--get", "remote.origin.url") or "") or UPSTREAM

    def has_commits(self) -> bool:
        return self._resolve("HEAD") is not None

    def recent(self, ref: str | None) -> list[LogEntry]:
        wanted = ref or "HEAD"
        # A fresh clone knows most branches only as origin's.
        commit = self._resolve(wanted) or self._resolve(f"origin/{wanted}")
        if commit is None:
            raise KernelIndexError(
                f"{self.folder}: no branch, tag or commit is named {wanted!r}. "
                "Check the spelling with `git branch --all`, or fetch it first."
            )
        return self._rev_list(f"--max-count={RECENT_COMMITS}", commit, "--")

    def log(self, commit: str, path: str) -> list[LogEntry]:
        return self._rev_list(commit, "--", path)

    def paths(self, commit: str, folder: str = "") -> list[str]:
        with self._reading(commit) as objects:
            found = {path: name for path, name in objects.files(commit, folder).items() if is_relevant(path)}
        self._files.setdefault(commit, {}).update(found)
        return sorted(found)

    def read(self, commit: str, paths: Sequence[str]) -> list[Blob]:
        if not self._files.get(commit, {}).keys() >= set(paths):
            self.paths(commit)
        with self._reading(commit) as objects:
            return [objects.blob(self._files[commit][path]) for path in paths]

    def close(self) -> None:
        if self._objects:
            self._objects.close()
            self._objects = None

    @contextmanager
    def _reading(self, commit: str) -> Iterator[Objects]:
        self._objects = self._objects or Objects(self._command, self._environment)
        try:
            yield self._objects
        except MissingObjectError:
            raise KernelIndexError(
                f"{self.folder}: files of commit {commit:.7} are missing, as in a partial or damaged clone. "
                "Clone it again without --filter."
            ) from None

    def _resolve(self, ref: str) -> str | None:
        if ref.startswith(("-", "^")) or "\0" in ref:
            return None
        return self._try("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def _rev_list(self, *arguments: str) -> list[LogEntry]:
        lines = (line.split() for line in self._git("rev-list", "--timestamp", *arguments).decode().splitlines())
        return [
            LogEntry(commit, datetime.fromtimestamp(int(time), UTC).replace(tzinfo=None), commit in self._cuts)
            for time, commit in lines
        ]

    @cached_property
    def _cuts(self) -> set[str]:
        shallow = self.folder / os.fsdecode(self._git("rev-parse", "--git-path", "shallow").removesuffix(b"\n"))
        commits = shallow.read_text(encoding="ascii").split() if shallow.is_file() else []
        # A clone exactly as deep as the history lists the first commit too, which hides nothing.
        headers = {commit: self._git("cat-file", "commit", commit).partition(b"\n\n")[0] for commit in commits}
        return {commit for commit, header in headers.items() if b"\nparent " in header}

    def _try(self, *arguments: str) -> str | None:
        """The output, or None where git's answer is a plain no."""
        return self._git(*arguments, may_say_no=True).decode(errors="replace").strip() or None

    def _git(self, *arguments: str, may_say_no: bool = False) -> bytes:
        command = [*self._command, *arguments]
        try:
            done = subprocess.run(command, input=b"", capture_output=True, env=self._environment, check=False)
        except FileNotFoundError:
            raise KernelIndexError(f"{self.folder} is a git clone, but git is not on PATH. Install it.") from None
        if done.returncode and not (may_say_no and done.returncode == 1):
            cause = " ".join(done.stderr.decode(errors="replace").split())[:500]
            raise KernelIndexError(
                f"{self.folder}: git could not read this clone ({cause}). Repair it, or clone it again in full."
            )
        return done.stdout
