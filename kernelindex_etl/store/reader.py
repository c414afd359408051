"""Read a warehouse."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import orjson

from kernelindex_etl.model.catalog import Catalog, Commit, Gpu, Host, Module, Ref, Refusal, Version
from kernelindex_etl.model.errors import KernelIndexError
from kernelindex_etl.store.connection import Connection, attach, catalog_name, connect, first_line
from kernelindex_etl.store.schema import newest_format, stored_format

Row = dict[str, Any]

# The catalog's fields that map a row's key to the row, and the tables of the same names.
KEYED_TABLES: dict[str, Any] = {
    "commits": Commit,
    "refs": Ref,
    "versions": Version,
    "hosts": Host,
    "gpus": Gpu,
    "refusals": Refusal,
}


class OutdatedError(Exception):
    """The warehouse needs its migrations before it can be read."""


class Reader:
    def __init__(self, connection: Connection, path: Path) -> None:
        self.connection = connection
        self.path = path

    def tuples(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, parameters).fetchall()

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        values = self.tuples(sql, *parameters)
        names = [column[0] for column in self.connection.description]
        return [dict(zip(names, row, strict=True)) for row in values]

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.tuples(sql, *parameters)]

    def stream(self, sql: str) -> Iterator[tuple[Any, ...]]:
        """Rows in bounded memory. Run no other query until the last has been taken."""
        self.connection.execute(sql)
        while batch := self.connection.fetchmany(2048):
            yield from batch

    def records(self, table: str, row_class: Any) -> list[Any]:
        rows = self.tuples(f"SELECT {', '.join(row_class._fields)} FROM etl_store.{table}")
        lists = [column[0] for column in self.connection.description if str(column[1]) == "JSON"]
        records = [row_class(*row) for row in rows]
        if not lists:
            return records
        return [row._replace(**{name: orjson.loads(getattr(row, name) or "null") for name in lists}) for row in records]

    def tie_percent(self) -> float:
        return float(self.column("SELECT tie_percent FROM etl_store.settings")[0])

    def catalog(self) -> Catalog:
        tables = {name: {row.key: row for row in self.records(name, row)} for name, row in KEYED_TABLES.items()}
        catalog = Catalog(**tables)
        for key, version in catalog.versions.items():
            catalog.versions[key] = version._replace(revisions=tuple(version.revisions))
        for module in self.records("module_sets", Module):
            catalog.module_sets.setdefault(module.module_set, {})[module.level, module.problem] = module
        return catalog

    def blob_digests(self) -> set[str]:
        return set(self.column("SELECT digest FROM etl_store.blobs"))

    def blobs(self, digests: Iterable[str]) -> dict[str, bytes]:
        wanted: Sequence[str] = sorted(digests)
        # Finding the row ids first keeps DuckDB from reading every other blob.
        found = self.column("SELECT rowid FROM etl_store.blobs WHERE digest IN (SELECT unnest(?))", wanted)
        if not found:
            return {}
        rows = ", ".join(map(str, found))
        return dict(self.tuples(f"SELECT digest, content FROM etl_store.blobs WHERE rowid IN ({rows})"))


def exists(path: Path) -> bool:
    if "?" in str(path):
        raise KernelIndexError(f"{path}: DuckDB cannot keep a database under a path with a question mark. Rename it.")
    if path.is_dir():
        raise KernelIndexError(f"{path} is a folder. Name a file, such as {path / 'kernelindex.duckdb'}.")
    return path.exists() and path.stat().st_size > 0


def no_warehouse(path: Path) -> KernelIndexError:
    return KernelIndexError(
        f"There is no warehouse at {path}. Run `kernelindex-etl ingest` to make it, or name another with --warehouse."
    )


@contextmanager
def reading(path: Path, notify: Callable[[str], None]) -> Iterator[Reader]:
    if not exists(path):
        raise no_warehouse(path)
    with tempfile.TemporaryDirectory() as spill, connect(Path(spill)) as connection:
        attach(connection, path, catalog_name(path), "READ_ONLY", notify)
        try:
            connection.execute(f"USE {catalog_name(path)}")
            version = stored_format(connection, path)
            if version == 0:
                raise no_warehouse(path)
            if version < newest_format():
                raise OutdatedError
            yield Reader(connection, path)
        except duckdb.Error as error:
            raise KernelIndexError(
                f"{path}: {first_line(error)}. If the disk is not full, run `kernelindex-etl verify`, or "
                "restore a snapshot."
            ) from None
