"""The modules that mapping needs, with the manifests built from them so far."""

from typing import NamedTuple

from kernelindex_etl.kernelbench import publishing
from kernelindex_etl.kernelbench.modules import ModuleFacts
from kernelindex_etl.kernelbench.publishing import Subject
from kernelindex_etl.model.catalog import Module, ModuleSet
from kernelindex_etl.model.layout import ProblemKey
from kernelindex_etl.model.rows import ManifestRow


class Anchor(NamedTuple):
    """The modules that a run is published with, and a commit to link those to that it holds too."""

    module_set: str | None
    repository: str | None
    commit: str | None
    committed_set: str | None


class Library:
    """Many hosts time the same modules, so each of their manifests is built once."""

    def __init__(self) -> None:
        self.sets: dict[str, ModuleSet] = {}
        self.facts: dict[str, ModuleFacts] = {}
        self._subjects: dict[tuple[Anchor, str, str | None, ProblemKey], Subject | None] = {}
        self._operations: dict[tuple[str, str], ManifestRow] = {}
        self._workloads: dict[tuple[str, str | None], ManifestRow] = {}

    def only(self, module_sets: set[str]) -> "Library":
        """The part that is worth sending to another machine."""
        part = Library()
        part.sets = {name: self.sets[name] for name in module_sets}
        part.facts = {m.digest: self.facts[m.digest] for members in part.sets.values() for m in members.values()}
        return part

    def modules(self, module_set: str | None) -> ModuleSet:
        return self.sets[module_set] if module_set else {}

    def subject(self, anchor: Anchor, mode: str, precision: str | None, key: ProblemKey) -> Subject | None:
        """None when the anchor has no readable module for the problem."""
        memo = (anchor, mode, precision, key)
        try:
            return self._subjects[memo]
        except KeyError:
            module = self.modules(anchor.module_set).get(key)
            self._subjects[memo] = subject = module and self._build(anchor, mode, precision, module)
            return subject

    def _build(self, anchor: Anchor, mode: str, precision: str | None, module: Module) -> Subject | None:
        facts = self.facts[module.digest]
        if facts.unreadable:
            return None
        uri = self._uri(anchor, module)
        if (uri, module.digest) not in self._operations:
            self._operations[uri, module.digest] = publishing.operation(module, facts, uri)
        operation = self._operations[uri, module.digest]
        if (operation.digest, precision) not in self._workloads:
            workload = publishing.workload(module, facts, operation.digest, precision)
            self._workloads[operation.digest, precision] = workload
        implementation = publishing.implementation(module, facts, operation.digest, mode)
        return Subject(operation, self._workloads[operation.digest, precision], implementation)

    def _uri(self, anchor: Anchor, module: Module) -> str:
        committed = self.modules(anchor.committed_set).get((module.level, module.problem))
        if committed and committed.digest == module.digest:
            return f"https://github.com/{anchor.repository}/blob/{anchor.commit}/{committed.path}"
        return f"urn:kernelbench:{module.level}/{module.problem}"
