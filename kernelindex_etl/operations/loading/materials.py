"""The bytes that a change works with: those that it has just read, and those in the warehouse."""

from collections.abc import Iterable, Mapping

from kernelindex_etl.model.catalog import Catalog, Module, ModuleSet
from kernelindex_etl.model.digests import digest_plain
from kernelindex_etl.model.errors import KernelIndexError
from kernelindex_etl.model.files import Blob, why_unread
from kernelindex_etl.model.layout import module_key
from kernelindex_etl.store.reader import Reader


def module_set_id(members: Iterable[Module]) -> str:
    return digest_plain(sorted(module[1:] for module in members))


class Materials:
    def __init__(self, reader: Reader, catalog: Catalog) -> None:
        self._reader, self._catalog = reader, catalog
        self.stored = reader.blob_digests()
        self.fresh: dict[str, bytes] = {}

    def has(self, digest: str) -> bool:
        return digest in self.fresh or digest in self.stored or why_unread(digest) is not None

    def add(self, blob: Blob) -> str:
        if not why_unread(blob.digest):
            self.fresh[blob.digest] = blob.data
        return blob.digest

    def get(self, digests: Iterable[str]) -> dict[str, bytes]:
        found = {digest: b"" if why_unread(digest) else self.fresh.get(digest) for digest in digests}
        if absent := {digest for digest, data in found.items() if data is None}:
            found |= self._reader.blobs(absent)
        if lost := [digest for digest, data in found.items() if data is None]:
            raise KernelIndexError(f"{self._reader.path} has lost the bytes of {lost[0]}. Restore a snapshot.")
        return {digest: data or b"" for digest, data in found.items()}

    def blob(self, digest: str) -> Blob:
        return Blob(digest, self.get([digest])[digest])

    def add_modules(self, files: Mapping[str, Blob], root: str) -> str | None:
        """Keep the modules among `files`, and return the id of their set."""
        members = {}
        for path, blob in sorted(files.items()):
            if (key := module_key(path, root)) and not why_unread(blob.digest):
                members[key] = Module("", *key, path, self.add(blob.with_unix_newlines()))
        return self.add_module_set(members)

    def add_module_set(self, members: ModuleSet) -> str | None:
        if not members:
            return None
        name = module_set_id(members.values())
        if name not in self._catalog.module_sets:
            self._catalog.module_sets[name] = {key: Module(name, *module[1:]) for key, module in members.items()}
        return name
