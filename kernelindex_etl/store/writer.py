"""The changes that a transaction can make."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from kernelindex_etl.model.catalog import Catalog
from kernelindex_etl.model.rows import DerivationRow, HostRows, LoadRow, Subject, encode_rows
from kernelindex_etl.store.bulk import Inserter
from kernelindex_etl.store.connection import Connection
from kernelindex_etl.store.reader import KEYED_TABLES, Reader
from kernelindex_etl.store.schema import migrate

# Each table of a host's rows, and how to pick out those of some hosts. The facts have to go first.
_OF_HOSTS = "host IN (SELECT unnest(?))"
HOST_TABLES = {
    "timing_facts": f"series_id IN (SELECT series_id FROM etl_store.series WHERE {_OF_HOSTS})",
    "run_facts": f"publication_id IN (SELECT publication_id FROM etl_store.publications WHERE {_OF_HOSTS})",
    **dict.fromkeys(("series", "publications", "failures", "rejects", "files", "manifests", "derivations"), _OF_HOSTS),
}

_DROP_UNUSED = """
DELETE FROM etl_store.subjects WHERE subject_id NOT IN (SELECT subject_id FROM etl_store.run_facts);
DELETE FROM etl_store.manifests WHERE host IS NULL AND digest NOT IN (
    SELECT unnest([operation_digest, workload_digest, implementation_digest, protocol_digest]) FROM etl_store.subjects
);
DELETE FROM etl_store.problems
WHERE problem_id NOT IN (SELECT problem_id FROM etl_store.timing_facts)
    AND (level, problem, coalesce(module_digest, ''))
        NOT IN (SELECT (level, problem, digest) FROM etl_store.module_sets);
DELETE FROM etl_store.blobs WHERE digest NOT IN (
    SELECT blob FROM etl_store.versions UNION SELECT blob FROM etl_store.refusals
    UNION SELECT digest FROM etl_store.module_sets
    UNION SELECT license FROM etl_store.refs WHERE license IS NOT NULL
);
"""


class Writer(Reader):
    destination = "etl_store"

    def __init__(self, connection: Connection, path: Path) -> None:
        super().__init__(connection, path)
        self.inserter = Inserter(connection)
        self._subjects: dict[int, Subject] = {}

    def tuples(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        self.inserter.wait()
        return super().tuples(sql, *parameters)

    def migrate(self, start: int, end: int | None = None) -> None:
        # Building the views takes as long as mapping a few hosts, so it is left to the second thread.
        self.inserter.add_script(migrate(self.connection, self.path, start, end))

    def insert(self, table: str, rows: Sequence[Any]) -> None:
        self.inserter.add(f"{self.destination}.{table}", encode_rows(rows))

    def replace(self, table: str, rows: Sequence[Any]) -> None:
        self.tuples(f"DELETE FROM etl_store.{table}")
        self.insert(table, rows)

    def save_catalog(self, before: Catalog, after: Catalog) -> None:
        for table in KEYED_TABLES:
            rows = getattr(after, table)
            if rows != getattr(before, table):
                self.replace(table, [rows[key] for key in sorted(rows)])
        if dropped := list(before.module_sets.keys() - after.module_sets.keys()):
            self.tuples("DELETE FROM etl_store.module_sets WHERE module_set IN (SELECT unnest(?))", dropped)
        for added in sorted(after.module_sets.keys() - before.module_sets.keys()):
            self.insert("module_sets", list(after.module_sets[added].values()))

    def clear_hosts(self, hosts: Iterable[str]) -> None:
        if names := list(hosts):
            for table, condition in HOST_TABLES.items():
                self.tuples(f"DELETE FROM etl_store.{table} WHERE {condition}", names)

    def add_host(self, rows: HostRows) -> None:
        for table, encoded in rows.tables.items():
            self.inserter.add(f"{self.destination}.{table}", encoded)
        self.insert("derivations", [DerivationRow(rows.host, rows.fingerprint, rows.measurements)])
        self._subjects |= rows.subjects

    def finish_hosts(self, *, has_removed: bool) -> None:
        """Store what hosts share, and drop what nothing refers to any more."""
        if self._subjects:
            stored = set(self.column(f"SELECT subject_id FROM {self.destination}.subjects"))
            new = [self._subjects[number] for number in sorted(self._subjects.keys() - stored)]
            named = set(self.tuples(f"SELECT digest, name FROM {self.destination}.manifests WHERE host IS NULL"))
            manifests = {row for subject in new for row in subject.manifests if (row.digest, row.name) not in named}
            self.insert("subjects", [subject.row for subject in new])
            self.insert("manifests", sorted(manifests))
        self.inserter.finish()
        if has_removed:
            self.connection.execute(_DROP_UNUSED)

    def record(self, load: LoadRow) -> None:
        """Add the ledger's row, under the next id."""
        load_id = self.column("SELECT coalesce(max(load_id), 0) + 1 FROM etl_store.loads")[0]
        self.tuples(f"INSERT INTO etl_store.loads VALUES ({', '.join('?' * len(load))})", load_id, *load[1:])
