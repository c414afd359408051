"""What a load needs from a git repository, wherever it is."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from kernelindex_etl.model.files import Blob
from kernelindex_etl.model.release import UPSTREAM

RECENT_COMMITS = 100

_GITHUB = re.compile(
    r"(?:github:|(?:(?:https?|ssh|git)://)?(?:[^@/]+@)?(?:www\.|ssh\.)?github\.com(?::\d+/|[:/]))"
    r"([\w-]+)/(?!\.\.?(?:\.git)?/?\Z)([\w.-]+?)(?:\.git)?/?",
    re.ASCII | re.IGNORECASE,
)


class LogEntry(NamedTuple):
    commit_id: str
    committed_at: datetime
    is_cut: bool = False  # a shallow clone lacks its parents


class Repository(Protocol):
    name: str  # OWNER/REPO
    is_metered: bool  # whether each commit read costs a rate-limited call

    def recent(self, ref: str | None) -> list[LogEntry]:
        """The commit that `ref` names, and then its nearest ancestors."""

    def log(self, commit: str, path: str) -> list[LogEntry]:
        """What `git log COMMIT -- PATH` lists."""

    def paths(self, commit: str, folder: str = "") -> list[str]:
        """The timing files, modules and licences in a commit, or below a folder of it that ends in a slash."""

    def read(self, commit: str, paths: Sequence[str]) -> list[Blob]:
        """The files at these paths, which the commit must have."""

    def close(self) -> None: ...


def github_name(text: str) -> str | None:
    """OWNER/REPO, if `text` is `github:OWNER/REPO` or a URL of a repository on GitHub."""
    match = _GITHUB.fullmatch(text.strip())
    if not match:
        return None
    name = f"{match[1]}/{match[2]}"
    # GitHub ignores case, but the name is hashed into digests.
    return UPSTREAM if name.lower() == UPSTREAM.lower() else name
