"""Tie a file version to modules, where its own commit does not."""

from collections.abc import Iterator

from kernelindex_etl.model.catalog import Catalog, Version
from kernelindex_etl.operations.loading.found import Found
from kernelindex_etl.operations.loading.materials import Materials
from kernelindex_etl.operations.loading.modules import Modules


class ModuleEvidence:
    """What --problems names replaces a version's modules. Those beside it only fill in what it lacks."""

    def __init__(self, catalog: Catalog, materials: Materials, named: Modules | None, warnings: set[str]) -> None:
        self._catalog, self._materials, self._named, self._warnings = catalog, materials, named, warnings
        self._were_known = set(catalog.versions)

    def offer(self, file: Found) -> None:
        version, named = self._catalog.versions[file.key], self._named if file.is_flagged else None
        if version.module_basis == "commit":
            if named:
                self._warnings.add("--problems was not used for files whose own commit has modules: those were timed.")
            return
        offered = named or (
            Modules(file.history.head_modules) if file.history and not version.commit_id else file.beside
        )
        if offered is None or offered.module_set is None:
            return
        if named or version.module_basis != "declared":
            self._catalog.hosts[file.host] = self._catalog.hosts[file.host]._replace(latest_modules=offered.module_set)
        for member in self._with_earlier(version):
            # Named again for a known file, they correct it. Named for a new edit, they are for what it changed.
            if named and (member is version or file.key in self._were_known or member.module_set is None):
                self._catalog.versions[member.key] = self._replaced(member, named)
            else:
                self._catalog.versions[member.key] = self._filled(member, offered)

    def _with_earlier(self, version: Version) -> Iterator[Version]:
        seen = set()
        while version.blob not in seen and version.module_basis != "commit":
            yield version
            seen.add(version.blob)
            version = self._catalog.versions[version.host, version.name, version.earlier or version.blob]

    def _replaced(self, version: Version, named: Modules) -> Version:
        before, after = (
            self._catalog.module_sets.get(name or "", {}) for name in (version.module_set, named.module_set)
        )
        if any(key not in after or after[key].digest != module.digest for key, module in before.items()):
            self._warnings.add(
                f"{version.host}: --problems replaced the modules that its timings were tied to. Use "
                "--problems-ref to name the commit that was timed."
            )
        return version._replace(module_basis="declared", **named._asdict())

    def _filled(self, version: Version, offered: Modules) -> Version:
        if version.module_set is None:
            return version._replace(module_basis="beside", **offered._asdict())
        if version.module_basis != "beside" or not offered.module_set or offered.module_set == version.module_set:
            return version
        merged = self._catalog.module_sets[offered.module_set] | self._catalog.module_sets[version.module_set]
        return version._replace(module_set=self._materials.add_module_set(merged))
