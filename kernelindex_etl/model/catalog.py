"""The evidence: what was seen where, and what users declared. Every other row derives from it.

Each class is a row of the table that `Catalog` names. Times are UTC, without a time zone.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from kernelindex_etl.model.layout import ProblemKey
from kernelindex_etl.model.rows import TipRow

LOCAL = "local"  # the one source of all files outside git

ModuleBasis = Literal["none", "beside", "declared", "commit"]
Position = tuple[datetime, int, str]
VersionKey = tuple[str, str, str]  # host, file name, blob


class Commit(NamedTuple):
    """A commit that touches the timing folder. Its listing and modules are None until a load needs them."""

    source: str
    commit_id: str
    committed_at: datetime
    ordered_at: datetime  # never before an ancestor's, whatever the committer's clock said
    depth: int  # breaks ties between commits of the same second
    paths: list[str] | None = None
    blobs: list[str] | None = None
    module_set: str | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.commit_id

    @property
    def position(self) -> Position:
        return self.ordered_at, self.depth, self.commit_id

    def listing(self) -> dict[str, str]:
        return dict(zip(self.paths or (), self.blobs or (), strict=True))


class Ref(NamedTuple):
    """A commit that a load was pinned to."""

    source: str
    commit_id: str
    ordered_at: datetime
    ancestors: list[str]  # the nearest ones
    log: list[str] | None  # its commits in the timing folder, newest first; None from a shallow clone
    module_set: str | None
    license: str | None

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.commit_id


class Module(NamedTuple):
    """One member of a module set. A set's id is the digest of its members."""

    module_set: str
    level: str
    problem: str
    path: str
    digest: str


ModuleSet = dict[ProblemKey, Module]


class Version(NamedTuple):
    """The bytes of one timing file, under one host and file name."""

    host: str
    name: str
    blob: str
    source: str
    path: str
    folder_host: str  # the host that its path implies, which --host may have replaced
    mode: str
    recorded_at: datetime
    commit_id: str | None = None  # brought these bytes
    arrival: str | None = None  # last put them at this path, and so orders the versions in git
    sequence: int = 0  # load order, where git gives none
    earlier: str | None = None  # the blob that this one is an edit of
    is_loaded: bool = True  # false when it is only kept to date a later edit
    revisions: tuple[str, ...] = ()  # where its runs are published
    module_basis: ModuleBasis = "none"
    module_set: str | None = None
    # A commit to link its modules to, when they do not come from its own revisions.
    link_repository: str | None = None
    link_commit: str | None = None
    link_set: str | None = None
    precision: str | None = None
    hardware: str | None = None
    timer: str | None = None
    torch: str | None = None
    cuda: str | None = None
    declared_at: datetime | None = None

    @property
    def key(self) -> VersionKey:
        return self.host, self.name, self.blob


class Host(NamedTuple):
    """Who owns a host's name, and the declarations that its later files inherit."""

    host: str
    source: str
    latest_modules: str | None = None  # what staleness is judged by, where git has no modules
    provider: str | None = None
    architecture: str | None = None
    precision: str | None = None
    precision_since: datetime | None = None
    hardware: str | None = None
    timer: str | None = None
    torch: str | None = None
    cuda: str | None = None

    @property
    def key(self) -> str:
        return self.host


class Gpu(NamedTuple):
    name: str
    vendor: str
    product: str
    architecture: str
    form_factor: str | None = None

    @property
    def key(self) -> str:
        return self.name


class Refusal(NamedTuple):
    """A file that was turned away unopened, because of the name that it asked for."""

    host: str
    name: str
    blob: str
    source: str
    path: str
    reason: str
    detail: str

    @property
    def key(self) -> VersionKey:
        return self.host, self.name, self.blob


@dataclass
class Catalog:
    commits: dict[tuple[str, str], Commit] = field(default_factory=dict)
    refs: dict[tuple[str, str], Ref] = field(default_factory=dict)
    versions: dict[VersionKey, Version] = field(default_factory=dict)
    hosts: dict[str, Host] = field(default_factory=dict)
    gpus: dict[str, Gpu] = field(default_factory=dict)
    refusals: dict[VersionKey, Refusal] = field(default_factory=dict)
    module_sets: dict[str, ModuleSet] = field(default_factory=dict)

    def copy(self) -> "Catalog":
        return Catalog(**{name: dict(rows) for name, rows in vars(self).items()})

    def drop_unused_module_sets(self) -> None:
        used = {commit.module_set for commit in self.commits.values()}
        used |= {ref.module_set for ref in self.refs.values()}
        used |= {host.latest_modules for host in self.hosts.values()}
        used |= {name for version in self.versions.values() for name in (version.module_set, version.link_set)}
        self.module_sets = {name: members for name, members in self.module_sets.items() if name in used}

    def blob_digests(self) -> set[str]:
        files = {key[2] for key in (*self.versions, *self.refusals)}
        modules = {module.digest for members in self.module_sets.values() for module in members.values()}
        return files | modules | {ref.license for ref in self.refs.values() if ref.license}

    def module_versions(self) -> set[tuple[str, str, str]]:
        return {(*key, module.digest) for members in self.module_sets.values() for key, module in members.items()}

    def tips(self) -> list[TipRow]:
        """The modules that each host's timings are stale against."""
        refs = self.newest_refs()
        declared = {(v.host, v.source) for v in self.versions.values() if v.module_basis == "declared"}
        tips = []
        for host, source in sorted({(version.host, version.source) for version in self.versions.values()}):
            in_git = refs[source].module_set if source in refs and (host, source) not in declared else None
            tips.append(TipRow(host, source, in_git or self.hosts[host].latest_modules))
        return tips

    def versions_by_host(self) -> dict[str, list[Version]]:
        grouped: dict[str, list[Version]] = {}
        for key in sorted(self.versions):
            grouped.setdefault(key[0], []).append(self.versions[key])
        return grouped

    def newest_revisions(self) -> dict[str, Commit]:
        """Per source, the last commit in upstream order whose listing is known."""
        listed = (commit for commit in self.commits.values() if commit.paths is not None)
        return {commit.source: commit for commit in sorted(listed, key=lambda commit: commit.position)}

    def newest_refs(self) -> dict[str, Ref]:
        """Per source, the latest loaded ref that no other descends from."""
        overtaken = {(ref.source, commit) for ref in self.refs.values() for commit in ref.ancestors}
        tips = (ref for ref in self.refs.values() if ref.key not in overtaken)
        return {ref.source: ref for ref in sorted(tips, key=lambda ref: (ref.ordered_at, ref.commit_id))}
