"""A repository on GitHub. One tarball gives all of a commit's files, so trees are never listed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AliasPath, BaseModel, Field, TypeAdapter

from kernelindex_etl.model.errors import KernelIndexError
from kernelindex_etl.model.files import Blob
from kernelindex_etl.sources.archive import DamagedArchiveError, read_archive
from kernelindex_etl.sources.github_http import Api, NotFoundError
from kernelindex_etl.sources.repository import RECENT_COMMITS, LogEntry

_MAX_PAGES = 1000


class _Commit(BaseModel):
    sha: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    date: Annotated[datetime, Field(validation_alias=AliasPath("commit", "committer", "date"))]


_COMMITS = TypeAdapter(list[_Commit])


def _parse_log(body: bytes) -> list[LogEntry]:
    commits = _COMMITS.validate_json(body)
    return [LogEntry(commit.sha, commit.date.astimezone(UTC).replace(tzinfo=None)) for commit in commits]


class GitHub:
    """`downloads` keeps archives until a load succeeds, so that an interrupted one resumes."""

    is_metered = True

    def __init__(self, name: str, downloads: Path | None, notify: Callable[[str], None]) -> None:
        self.name = name
        self._api = Api(notify)
        self._downloads = downloads
        self._trees: dict[str, dict[str, Blob]] = {}
        self._blobs: dict[str, Blob] = {}

    def recent(self, ref: str | None) -> list[LogEntry]:
        params = {"per_page": str(RECENT_COMMITS)} | ({"sha": ref} if ref else {})
        with suppress(NotFoundError):
            if commits := self._api.get(f"repos/{self.name}/commits", _parse_log, params)[0]:
                return commits
        try:
            self._api.get(f"repos/{self.name}", bytes)
        except NotFoundError:
            raise KernelIndexError(
                f"GitHub has no repository {self.name}. Check the spelling, or set GITHUB_TOKEN if it is private."
            ) from None
        cause = f"no branch, tag or commit named {ref!r}" if ref else "no commits"
        raise KernelIndexError(f"github:{self.name} has {cause}. Check the source and --ref.")

    def log(self, commit: str, path: str) -> list[LogEntry]:
        params = {"sha": commit, "path": path, "per_page": "100"}
        try:
            entries, next_page = self._api.get(f"repos/{self.name}/commits", _parse_log, params)
            for _ in range(_MAX_PAGES):
                if next_page is None:
                    return entries
                if not self._api.is_own(self._api.base.join(next_page)):
                    break
                more, next_page = self._api.get(next_page, _parse_log)
                entries += more
        except NotFoundError:
            raise self._vanished(commit) from None
        raise KernelIndexError(f"{self._api.base} pages without end, or to another host. Check GITHUB_API_URL.")

    def paths(self, commit: str, folder: str = "") -> list[str]:
        return [path for path in self._tree(commit) if path.startswith(folder)]

    def read(self, commit: str, paths: Sequence[str]) -> list[Blob]:
        return [self._tree(commit)[path] for path in paths]

    def close(self) -> None:
        self._api.close()

    def _tree(self, commit: str) -> dict[str, Blob]:
        if commit not in self._trees:
            files = self._archive(commit).items()
            self._trees[commit] = {path: self._blobs.setdefault(blob.digest, blob) for path, blob in files}
        return self._trees[commit]

    def _archive(self, commit: str) -> dict[str, Blob]:
        place = f"The archive of github:{self.name} at {commit:.7}"
        kept = self._downloads and self._downloads / f"{commit}.tar.gz"
        if kept and kept.is_file():
            with suppress(DamagedArchiveError):  # as after a kill during the write
                return read_archive(kept.read_bytes(), place)
        try:
            (data, files), _ = self._api.get(
                f"repos/{self.name}/tarball/{commit}", lambda data: (data, read_archive(data, place))
            )
        except NotFoundError:
            raise self._vanished(commit) from None
        if kept:
            with suppress(OSError):  # keeping it only saves a later run some calls
                kept.parent.mkdir(parents=True, exist_ok=True)
                kept.write_bytes(data)
        return files

    def _vanished(self, commit: str) -> KernelIndexError:
        return KernelIndexError(
            f"github:{self.name} no longer has commit {commit:.7}: its history changed meanwhile. Run this again."
        )
