"""Work out what kind of source a user named."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kernelindex_etl.model.errors import KernelIndexError, UsageError
from kernelindex_etl.sources.git import Clone, find_working_tree, is_git_directory
from kernelindex_etl.sources.repository import Repository, github_name


class Location(NamedTuple):
    """GitHub or a bare clone has only a repository, a plain folder only a path, and a working tree both."""

    repository: Repository | None
    path: Path | None  # what to read from disk
    top: Path | None = None  # the top of the working tree
    scope: Path = Path()  # the part of the repository that was named


def absolute_source(source: str) -> str:
    """The same source for a process in another folder, and without any password that its URL held."""
    if name := github_name(source):
        return f"github:{name}"
    if not source or re.match(r"github:|\w+://|git@", source):
        raise UsageError(
            f"{re.sub(r'//[^/]*@', '//', source)!r} is not a source. Write github:OWNER/REPO or "
            "https://github.com/OWNER/REPO, with --ref for a branch. Clone any other repository first."
        )
    return os.path.abspath(Path(source).expanduser())  # noqa: PTH100 (a link's own name is the host's)


def locate(source: str, ref: str | None, downloads: Path | None, notify: Callable[[str], None]) -> Location:
    if name := github_name(source):
        from kernelindex_etl.sources.github import GitHub  # httpx is slow to import

        return Location(GitHub(name, downloads, notify), None)
    path = Path(absolute_source(source))
    if not path.exists():
        raise KernelIndexError(
            f"{source}: no such file or folder. Name a clone, a folder, a timing file or github:OWNER/REPO."
        )
    if is_git_directory(path):
        return Location(Clone(path), None)
    top = find_working_tree(path)
    if top and (clone := Clone(top)).has_commits():
        return Location(clone, None if ref else path, top, path.relative_to(top))
    if ref:
        raise KernelIndexError(f"{source} has no git history, so it has no ref {ref!r}. Leave the ref out.")
    return Location(None, path)
