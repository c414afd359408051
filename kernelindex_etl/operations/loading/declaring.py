"""Apply what users declare. A declaration sticks to the file versions that it was made for.

Other versions of the host, and later ones, take it only where they have a gap. So a rerun at another
precision never relabels the timings before it.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from kernelindex_etl.kernelbench.evidence import implies_fp32
from kernelindex_etl.kernelbench.timing_file import read_timing_file
from kernelindex_etl.model.catalog import Catalog, Version, VersionKey
from kernelindex_etl.model.declarations import Declaration
from kernelindex_etl.model.errors import KernelIndexError, listed, suggest
from kernelindex_etl.operations.loading.materials import Materials
from kernelindex_etl.operations.loading.request import LoadRequest
from kernelindex_etl.sources.folder import read_named_file

_INHERITED = ("precision", "hardware", "timer", "torch", "cuda")


class Declaring:
    def __init__(self, request: LoadRequest, catalog: Catalog, materials: Materials) -> None:
        self._request, self._catalog, self._materials = request, catalog, materials
        self._by_host = self._read_hosts_file()
        self.warnings: list[str] = []

    def _read_hosts_file(self) -> dict[str, Declaration]:
        path = self._request.hosts_file
        if path is None:
            return {}
        from kernelindex_etl.kernelbench.hosts_file import read_hosts_file  # pydantic is slow to import

        hosts, gpus = read_hosts_file(read_named_file(path), str(path), self._catalog.gpus)
        self._catalog.gpus |= gpus
        return hosts

    def apply(self, met: dict[VersionKey, bool], is_selected: Callable[[str], bool]) -> None:
        """`met` has the versions of this load, and says which of them the options are meant for."""
        versions = self._catalog.versions_by_host()
        for host, declaration in self._by_host.items():
            if host not in versions:
                self.warnings.append(f"The hosts file declares {host}, which is not loaded. {suggest(host, versions)}")
            elif targets := [v.key for v in versions[host] if v.key in met]:
                self._declare(host, declaration, targets)
            elif is_selected(host):
                self._declare(host, declaration, [version.key for version in versions[host]])
        flagged: dict[str, list[VersionKey]] = {}
        for key in (key for key, is_flagged in met.items() if is_flagged):
            flagged.setdefault(key[0], []).append(key)
        if self._request.hardware:
            for host, keys in flagged.items():
                self._declare(host, Declaration(hardware=self._request.hardware), keys)
        if self._request.precision:
            for host, keys in self._in_need_of_precision(flagged).items():
                self._declare(host, Declaration(precision=self._request.precision), keys)
        for host in versions:
            for version in versions[host]:
                self._fill_gaps(self._catalog.versions[version.key])

    def _in_need_of_precision(self, flagged: dict[str, list[VersionKey]]) -> dict[str, list[VersionKey]]:
        """Among several hosts, the option is for those whose precision cannot be inferred, if there are any."""
        inferred = [
            host for host, keys in flagged.items() if all(implies_fp32(self._catalog.versions[k]) for k in keys)
        ]
        if inferred and len(inferred) < len(flagged):
            self.warnings.append(
                f"--precision was not applied to {listed(inferred)}, whose commits imply fp32. Name them with "
                "--only if you meant them too."
            )
            return {host: keys for host, keys in flagged.items() if host not in inferred}
        if inferred and self._request.precision != "fp32":
            self.warnings.append(
                f"--precision {self._request.precision} overrides the fp32 inferred for {listed(inferred)}."
            )
        return flagged

    def _declare(self, host: str, declaration: Declaration, keys: list[VersionKey]) -> None:
        given: dict[str, Any] = {name: value for name, value in declaration._asdict().items() if value}
        own = {name: given[name] for name in _INHERITED if name in given}
        if date := given.pop("date", None):
            own["declared_at"] = date
        for key in keys:
            self._check(self._catalog.versions[key], declaration)
            self._catalog.versions[key] = self._catalog.versions[key]._replace(**own)
        if declaration.precision:
            given["precision_since"] = min(self._catalog.versions[key].recorded_at for key in keys)
        self._catalog.hosts[host] = self._catalog.hosts[host]._replace(**given)

    def _check(self, version: Version, declaration: Declaration) -> None:
        if not (declaration.precision or declaration.hardware):
            return
        file = read_timing_file(version.name, self._materials.blob(version.blob))
        precisions = {entry.precision for entry in file.measurements.values()} | {file.precision}
        gpus = {entry.hardware for entry in file.measurements.values()}
        for what, declared, stated in (
            ("precision", declaration.precision, precisions),
            ("hardware", declaration.hardware, gpus),
        ):
            if declared and (others := sorted(value for value in stated if value and value != declared)):
                raise KernelIndexError(
                    f"{version.path} states the {what} {listed(others)}, which contradicts the declared "
                    f"{declared}. A declaration only fills gaps: leave it out, or load just the files that lack it."
                )

    def _fill_gaps(self, version: Version) -> None:
        host = self._catalog.hosts[version.host]
        gaps = {name: getattr(host, name) for name in _INHERITED if getattr(host, name) and not getattr(version, name)}
        if implies_fp32(version) and version.recorded_at < (host.precision_since or datetime.max):
            gaps.pop("precision", None)
        if gaps:
            self._catalog.versions[version.key] = version._replace(**gaps)
