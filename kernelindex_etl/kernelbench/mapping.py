"""Map one host's evidence to all of its rows.

This is a pure function of the evidence. So load order cannot matter, a late declaration corrects rows
instead of adding some, any machine can do the work, and `verify` can do it again.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from kernelindex_etl.kernelbench import publishing
from kernelindex_etl.kernelbench.evidence import HostEvidence, arrival, implies_fp32, is_newer
from kernelindex_etl.kernelbench.gpus import UNKNOWN, find_gpu
from kernelindex_etl.kernelbench.names import default_provider, mode_title, slug
from kernelindex_etl.kernelbench.subjects import Anchor, Library
from kernelindex_etl.kernelbench.timing_file import Entry, read_timing_file
from kernelindex_etl.model.catalog import Commit, Gpu, Version
from kernelindex_etl.model.digests import digest_prepared
from kernelindex_etl.model.files import Blob
from kernelindex_etl.model.layout import ProblemKey, split_source
from kernelindex_etl.model.rows import (
    FailureRow,
    FileRow,
    HostRows,
    ManifestRow,
    RejectRow,
    RunRow,
    TimingRow,
    encode_rows,
)

_STATUSES = ("superseded", "retired", "current")  # from worst to best


class HostJob(NamedTuple):
    evidence: HostEvidence
    blobs: dict[str, bytes]


def map_host(job: HostJob, library: Library) -> HostRows:
    return _HostMapper(job, library).rows()


class _Sighting(NamedTuple):
    """A measurement as one file version holds it."""

    measurement_id: str
    key: ProblemKey
    entry: Entry
    origin: Version  # the version that first held the entry, before any edits of the file


class _HostMapper:
    def __init__(self, job: HostJob, library: Library) -> None:
        self.evidence, self.library = job.evidence, library
        self.host = job.evidence.host
        self.provider = self.host.provider or default_provider(self.host.host)
        self.commits = {commit.key: commit for commit in job.evidence.commits}
        self.versions = {version.key: version for version in job.evidence.versions}
        self.files = {
            key: read_timing_file(version.name, Blob(version.blob, job.blobs[version.blob]))
            for key, version in self.versions.items()
        }
        self.loaded = [version for version in job.evidence.versions if version.is_loaded]
        self.status = {version.key: self._status(version) for version in self.loaded}
        self.sightings = {version.key: list(self._sightings(version)) for version in self.loaded}
        self.gpu = cache(self._gpu)
        self.environments: dict[tuple[str, str | None, str | None], ManifestRow] = {}
        self.shared: set[ManifestRow] = set()

    def rows(self) -> HostRows:
        timings = self._timings()
        runs = self._runs(timings)
        tables = {
            "timings": encode_rows([row for row, _ in timings.values()]),
            "runs": encode_rows(runs),
            "failures": encode_rows(self._failures()),
            "rejects": encode_rows(self._rejects()),
            "files": encode_rows([self._file(version, timings) for version in self.loaded]),
            "manifests": encode_rows(list(self.environments.values())),
        }
        missing = {(row.level, row.problem) for row, _ in timings.values() if row.module_digest is None}
        return HostRows(self.host.host, self.evidence.fingerprint, len(timings), tables, self.shared, missing)

    def _status(self, version: Version) -> str:
        for other in self.loaded:
            is_same_file = (other.name, other.mode) == (version.name, version.mode)
            if is_same_file and self.files[other.key].measurements and is_newer(other, version, self.commits):
                return "superseded"
        return "retired" if (version.name, version.blob) in self.evidence.retired else "current"

    def _sightings(self, version: Version) -> Iterator[_Sighting]:
        file = self.files[version.key]
        edits = [version]
        while edits[-1].earlier and (earlier := self.versions[(*version.key[:2], edits[-1].earlier)]) not in edits:
            edits.append(earlier)
        del edits[0]
        for key, entry in file.measurements.items():
            origin = version
            for earlier in edits:
                if not file.repeats(key, self.files[earlier.key]):
                    break
                origin = earlier
            module = self.library.modules(origin.module_set).get(key)
            digest = module.digest if module else None
            identity = publishing.measurement_id(version.host, version.mode, *key, digest, entry)
            yield _Sighting(identity, key, entry, origin)

    def _timings(self) -> dict[str, tuple[TimingRow, Version]]:
        """One row per measurement, from the best version that holds it. Each group takes a mode's first."""
        by_name = sorted(self.loaded, key=lambda version: version.name)
        best_first = sorted(
            by_name,
            key=lambda version: (_STATUSES.index(self.status[version.key]), arrival(version, self.commits)),
            reverse=True,
        )
        timings: dict[str, tuple[TimingRow, Version]] = {}
        groups: dict[tuple[object, ...], tuple[str, set[str]]] = {}
        for version in best_first:
            sightings = self.sightings[version.key]
            status, timer = self.status[version.key], version.timer or publishing.DEFAULT_TIMER
            is_mixed = len({sighting.entry.hardware or version.hardware for sighting in sightings} - {None}) > 1
            for identity, key, entry, origin in sightings:
                if identity in timings:
                    continue
                module = self.library.modules(origin.module_set).get(key)
                digest = module.digest if module else None
                hardware = entry.hardware or version.hardware
                precision, basis = _precision(entry, version, origin)
                group = (version.host, hardware, *key, digest, precision, timer)
                if group not in groups:
                    groups[group] = digest_prepared(group), set()
                group_id, modes = groups[group]
                is_known = hardware is not None and self.gpu(hardware).architecture != UNKNOWN
                row = TimingRow(
                    identity, version.host, hardware, version.mode, key[0], key[1], digest, precision, basis,
                    timer, entry.mean, entry.std, entry.min, entry.max, entry.trials, entry.extras,
                    version.source, origin.commit_id, origin.declared_at or origin.recorded_at, version.name,
                    version.blob, status, group_id, version.mode not in modes, is_known, is_mixed,
                )  # fmt: skip
                modes.add(version.mode)
                timings[identity] = row, version
        return timings

    def _gpu(self, name: str) -> Gpu:
        return find_gpu(name, {gpu.name: gpu for gpu in self.evidence.gpus}, self.host.architecture)

    def _publications(self) -> list[tuple[Version, Commit | None]]:
        """Newest revision first. Within one, the file name that sorts first gives a run its `benchmark`."""
        ordered = sorted(self.loaded, key=lambda version: (version.name, version.sequence))
        in_git = [(v, self.commits[v.source, revision]) for v in ordered for revision in v.revisions]
        in_git.sort(key=lambda publication: publication[1].position, reverse=True)
        return [*in_git, *((version, None) for version in ordered if not version.arrival)]

    def _runs(self, timings: dict[str, tuple[TimingRow, Version]]) -> list[RunRow]:
        runs: list[RunRow] = []
        published: dict[str, str | None] = {}  # measurement id to its last revision so far
        instant = cache(publishing.format_instant)
        for version, commit in self._publications():
            host, mode, anchor = version.host, version.mode, _anchor(version, commit)
            revision = commit.commit_id if commit else None
            prefix, suffix = slug(f"kernelbench-{host}-{mode}"), f"{mode_title(mode)} · {self.provider}"
            for identity, key, entry, _ in self.sightings[version.key]:
                timing, holder = timings[identity]
                if identity in published and revision in (None, published[identity]):
                    continue
                if not timing.hardware or not timing.module_digest:
                    continue
                subject = self.library.subject(anchor, mode, timing.precision, key)
                if subject is None or self.library.facts[timing.module_digest].unreadable:
                    continue
                protocol = publishing.protocol(entry.trials, timing.timer)
                environment = self._environment(timing.hardware, holder).digest
                observed = holder.declared_at or (commit.committed_at if commit else timing.recorded_at)
                operation, workload = subject.operation.digest, subject.workload.digest
                digest = publishing.run_digest(
                    entry, subject, protocol.digest, environment, instant(observed),
                    f"{host}/{version.name}", f"{host}/{mode}/{key[0]}/{key[1]}",
                )  # fmt: skip
                row = RunRow(
                    digest, identity, host, revision, observed, identity not in published, version.name, prefix,
                    suffix, operation, workload, subject.implementation.digest, protocol.digest, environment,
                    publishing.comparison_key(operation, workload, protocol.digest, environment),
                )  # fmt: skip
                runs.append(row)
                published[identity] = revision
                self.shared.update(subject, (protocol,))
        return runs

    def _environment(self, hardware: str, version: Version) -> ManifestRow:
        key = (hardware, version.torch, version.cuda)
        if key not in self.environments:
            gpu = self.gpu(hardware)
            self.environments[key] = publishing.environment(version.host, self.provider, gpu, *key[1:])
        return self.environments[key]

    def _failures(self) -> list[FailureRow]:
        # The same bytes under a new file name fail no second time.
        by_status = sorted(self.loaded, key=lambda version: _STATUSES.index(self.status[version.key]))
        distinct = {(v.mode, v.blob, self.files[v.key].precision): v for v in by_status}
        return [
            FailureRow(version.host, version.mode, level, problem, reason, version.name, version.blob)
            for version in distinct.values()
            for (level, problem), reason in self.files[version.key].failures.items()
        ]

    def _rejects(self) -> list[RejectRow]:
        return [
            RejectRow(version.host, version.path, *reject, version.name, version.blob)
            for version in self.loaded
            for reject in self.files[version.key].rejects
        ]

    def _file(self, version: Version, timings: dict[str, tuple[TimingRow, Version]]) -> FileRow:
        file = self.files[version.key]
        rows = [timings[sighting.measurement_id][0] for sighting in self.sightings[version.key]]
        return FileRow(
            *version.key,
            status=self.status[version.key],
            precision=file.precision or version.precision or ("fp32" if implies_fp32(version) else None),
            measurements=len(rows),
            failures=len(file.failures),
            rejects=len(file.rejects),
            without_precision=sum(row.precision is None for row in rows),
            without_hardware=sum(row.hardware is None for row in rows),
            without_module=sum(row.module_digest is None for row in rows),
            unlisted_gpus=sorted({row.hardware for row in rows if row.hardware and not row.is_known_hardware}),
        )


def _precision(entry: Entry, version: Version, origin: Version) -> tuple[str | None, str]:
    if entry.precision:
        return entry.precision, "stated"
    if declared := version.precision or origin.precision:
        return declared, "declared"
    return ("fp32", "inferred") if implies_fp32(origin) else (None, "unknown")


def _anchor(version: Version, commit: Commit | None) -> Anchor:
    if commit is None or commit.module_set is None or version.module_basis == "declared":
        return Anchor(version.module_set, version.link_repository, version.link_commit, version.link_set)
    return Anchor(commit.module_set, split_source(commit.source)[0], commit.commit_id, commit.module_set)
