"""Turn the catalog into jobs for `map_host`, and into the rows that belong to no one host."""

from collections.abc import Iterable, Iterator, Sequence

from kernelindex_etl.kernelbench.evidence import HostEvidence
from kernelindex_etl.kernelbench.library import Library, Shelf
from kernelindex_etl.kernelbench.mapping import HostJob, map_host
from kernelindex_etl.kernelbench.modules import ModuleFacts, problem_row, read_module
from kernelindex_etl.model.catalog import Catalog
from kernelindex_etl.model.files import Blob
from kernelindex_etl.model.rows import HostRows, ProblemRow
from kernelindex_etl.operations.loading.materials import Materials

_HOSTS_PER_READ = 100

ModuleVersion = tuple[str, str, str | None]  # level, problem, digest


class Derivation:
    def __init__(self, catalog: Catalog, materials: Materials, hosts: Sequence[HostEvidence]) -> None:
        self._materials, self.hosts = materials, hosts
        self._problems = catalog.module_versions()
        self.shelf = Shelf({name: catalog.module_sets[name] for host in hosts for name in host.module_sets()}, {})
        self._read_modules({module.digest for members in self.shelf.sets.values() for module in members.values()})

    def _read_modules(self, digests: set[str]) -> dict[str, ModuleFacts]:
        for digest, source in self._materials.get(digests - self.shelf.facts.keys()).items():
            self.shelf.facts[digest] = read_module(source)
        return self.shelf.facts

    def jobs(self) -> Iterator[HostJob]:
        for start in range(0, len(self.hosts), _HOSTS_PER_READ):
            hosts = self.hosts[start : start + _HOSTS_PER_READ]
            blobs = self._materials.get(version.blob for host in hosts for version in host.versions)
            for host in hosts:
                yield HostJob(host, {version.blob: blobs[version.blob] for version in host.versions})

    def map_here(self) -> Iterator[HostRows]:
        library = Library(self.shelf)
        return (map_host(job, library) for job in self.jobs())

    def note(self, rows: HostRows) -> None:
        """A problem that is timed needs a row even if it has no module."""
        self._problems |= {(*key, None) for key in rows.without_module}

    def problem_rows(self, known: Iterable[ModuleVersion]) -> list[ProblemRow]:
        wanted = self._problems.difference(known)
        ordered = sorted(wanted, key=lambda version: (*version[:2], version[2] or ""))
        digests = {digest for _, _, digest in ordered if digest}
        sources, facts = self._materials.get(digests), self._read_modules(digests)
        return [
            problem_row(level, problem, Blob(digest, sources[digest]), facts[digest])
            if digest
            else problem_row(level, problem, None, None)
            for level, problem, digest in ordered
        ]
