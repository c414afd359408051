"""Tie a file version to its commit, its modules, and the version that it is an edit of."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from kernelindex_etl.kernelbench.timing_file import TimingFile, read_timing_file
from kernelindex_etl.model.catalog import LOCAL, Catalog, Version, VersionKey
from kernelindex_etl.model.files import Blob
from kernelindex_etl.operations.loading.history import Appearance, History
from kernelindex_etl.operations.loading.materials import Materials
from kernelindex_etl.operations.loading.modules import Modules
from kernelindex_etl.operations.loading.survey import Found


@lru_cache(maxsize=64)
def _parsed(blob: Blob) -> TimingFile:
    return read_timing_file("", blob)


def _edited_from(blob: Blob, forerunners: Iterable[Blob]) -> str | None:
    return next((other.digest for other in forerunners if _parsed(blob).is_edit_of(_parsed(other))), None)


class Provenance:
    def __init__(self, catalog: Catalog, materials: Materials) -> None:
        self._catalog, self._materials = catalog, materials
        self._keys: dict[str, set[VersionKey]] = {}
        for key in catalog.versions:
            self._keys.setdefault(key[0], set()).add(key)
        self._were_known = set(catalog.versions)
        self.warnings: set[str] = set()

    def versions_of(self, host: str) -> list[Version]:
        versions = (self._catalog.versions[key] for key in sorted(self._keys.get(host, ())))
        return [version for version in versions if version.is_loaded]

    def enter(self, file: Found, held: Version | None) -> Version:
        """Add the file's version, or improve the one that is `held`."""
        if file.history is None:
            return self._save(self._outside_git(file, held))
        version = self._traced(file, file.history, file.appearance, held)
        return self._save(self._published(file, file.history, version))

    def _save(self, version: Version) -> Version:
        self._catalog.versions[version.key] = version
        self._keys.setdefault(version.host, set()).add(version.key)
        return version

    def _others(self, file: Found) -> list[Version]:
        """The other versions of the same file, last loaded first."""
        others = (v for v in self.versions_of(file.host) if v.name == file.name and v.blob != file.blob)
        return sorted(others, key=lambda version: -version.sequence)

    def _outside_git(self, file: Found, held: Version | None) -> Version:
        assert file.modified_at
        others = self._others(file)
        last = others[0].sequence if others else 0
        if held:
            return held._replace(sequence=max(held.sequence, last + 1))
        version = Version(*file.key, LOCAL, file.path, file.folder_host, file.mode, file.modified_at)
        forerunners = (self._materials.blob(other.blob) for other in others)
        return version._replace(sequence=last + 1, earlier=_edited_from(self._materials.blob(file.blob), forerunners))

    def _traced(self, file: Found, history: History, seen: Appearance, held: Version | None) -> Version:
        """The version of `seen`, which is the file itself or one that it was edited from."""
        is_known = held is not None and held.source == history.source
        origin = history.origin(seen, may_ask=not (is_known and held and held.commit_id))
        if held and is_known and not self._is_better(history, origin, held):
            return held
        commit = history.commit(origin.age)
        self._materials.add(history.blob(seen))
        new = Version(
            file.host,
            file.name,
            seen.blob,
            history.source,
            seen.path,
            file.folder_host,
            file.mode,
            commit.committed_at,
        )
        version = (held or new._replace(is_loaded=False))._replace(
            source=history.source,
            path=seen.path,
            folder_host=file.folder_host,
            recorded_at=commit.committed_at,
            # A shallow clone's first commit may have passed for a revision that it never was.
            revisions=tuple(r for r in held.revisions if held.commit_id or history.age_of(r) is not None)
            if held and is_known
            else (),
            arrival=held.arrival if held and is_known and held.commit_id else None,
        )
        if history.is_cut(origin.age):
            return version._replace(commit_id=None)
        if module_set := history.modules(origin.age):
            version = version._replace(module_basis="commit", **Modules(module_set)._asdict())
        return version._replace(commit_id=commit.commit_id, earlier=self._earlier(file, history, origin))

    def _is_better(self, history: History, origin: Appearance, held: Version) -> bool:
        if history.is_cut(origin.age):
            return False
        age = history.age_of(held.commit_id)
        if age is not None:
            return origin.age > age
        return held.commit_id is None or history.commit(origin.age).committed_at < held.recorded_at

    def _earlier(self, file: Found, history: History, origin: Appearance) -> str | None:
        forerunners = {other.blob: other for other in history.forerunners(origin)}
        earlier = _edited_from(history.blob(origin), map(history.blob, forerunners.values()))
        if earlier:
            held = self._catalog.versions.get((file.host, file.name, earlier))
            if held is None or held.source == history.source:
                version = self._traced(file, history, forerunners[earlier], held)
                if version.module_set is None and version.commit_id is None:
                    version = version._replace(module_basis="beside", module_set=history.head_modules)
                self._save(version)
        return earlier

    def _published(self, file: Found, history: History, version: Version) -> Version:
        origin = history.origin(file.appearance, may_ask=False)
        if history.is_cut(origin.age) and version.commit_id is None:
            self.warnings.add(
                "This clone is shallow, so some timings have no commit or inferred precision, and are tied to "
                "today's modules, which may have changed since. Run `git fetch --unshallow` and load it again."
            )
        # What a shallow clone says of its first commit adds nothing to a history that is already known.
        ages = [
            age for age in [origin.age if file.is_backfilled else 0] if not (history.is_cut(age) and version.commit_id)
        ]
        for age in ages:
            if history.log[age] not in version.revisions:
                history.modules(age)
                version = version._replace(revisions=tuple(sorted((*version.revisions, history.log[age]))))
        age = history.arrival(file.appearance, is_known=version.arrival is not None)
        arrived = history.commit(age)
        before = version.arrival and self._catalog.commits[history.source, version.arrival]
        if not before or (arrived.position > before.position and not history.is_cut(age)):
            version = version._replace(arrival=arrived.commit_id)
        others = self._others(file)
        if not file.is_backfilled and file.key not in self._were_known and others and others[0].sequence:
            version = version._replace(sequence=others[0].sequence + 1)  # it follows versions from outside git
        return version

    def offer_modules(self, file: Found, named: Modules | None) -> None:
        """Give a version the modules that --problems names, or else those beside it that it lacks."""
        version = self._catalog.versions[file.key]
        if version.module_basis == "commit":
            if named:
                self.warnings.add("--problems was not used for files whose own commit has modules: those were timed.")
            return
        beside = Modules(file.history.head_modules) if file.history and not version.commit_id else file.beside
        offered = named or beside
        if offered is None or offered.module_set is None:
            return
        host = self._catalog.hosts[file.host]
        if named or version.module_basis != "declared":
            self._catalog.hosts[file.host] = host._replace(latest_modules=offered.module_set)
        for member in self._with_earlier(version):
            if named and (member is version or file.key in self._were_known or member.module_set is None):
                self._warn_if_changed(member, named)
                self._save(member._replace(module_basis="declared", **named._asdict()))
            elif member.module_set is None:
                self._save(member._replace(module_basis="beside", **offered._asdict()))
            elif member.module_basis == "beside" and member.module_set != offered.module_set:
                merged = self._catalog.module_sets[offered.module_set] | self._catalog.module_sets[member.module_set]
                self._save(member._replace(module_set=self._materials.add_module_set(merged)))

    def _with_earlier(self, version: Version) -> Iterator[Version]:
        seen = set()
        while version.blob not in seen and version.module_basis != "commit":
            yield version
            seen.add(version.blob)
            version = self._catalog.versions[version.host, version.name, version.earlier or version.blob]

    def _warn_if_changed(self, version: Version, named: Modules) -> None:
        before, after = (
            self._catalog.module_sets.get(name or "", {}) for name in (version.module_set, named.module_set)
        )
        if any(key not in after or after[key].digest != module.digest for key, module in before.items()):
            self.warnings.add(
                f"{version.host}: --problems replaced the modules that its timings were tied to. Use "
                "--problems-ref to name the commit that was timed."
            )
