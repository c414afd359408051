"""Check a warehouse in SQL: its invariants, its views, and its rows against freshly derived ones."""

from collections.abc import Iterator

import duckdb

from kernelindex_etl.store.reader import Reader
from kernelindex_etl.store.schema import sql_files, view_definitions
from kernelindex_etl.store.writer import HOST_TABLES, Writer

_DERIVED_TABLES = (*HOST_TABLES, "subjects", "problems", "tips")
_EXAMPLES = 5
ERRORS = (duckdb.Error,)


def sql_checks() -> dict[str, str]:
    """Each is a query for faults, in words."""
    return sql_files("checks")


def run_check(reader: Reader, sql: str) -> list[str]:
    return reader.column(f"SELECT * FROM ({sql.strip().removesuffix(';')}) ORDER BY 1 LIMIT {_EXAMPLES}")


def view_faults(reader: Reader) -> Iterator[str]:
    for name in view_definitions():
        try:
            reader.tuples(f"DESCRIBE {name}")
        except (duckdb.CatalogException, duckdb.BinderException):
            yield f"the view {name} is missing or broken"


class Expected(Writer):
    """Takes derived rows as a load would, but into tables in memory."""

    destination = "memory.main"

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader.connection, reader.path)
        for table in _DERIVED_TABLES:
            self.tuples(f"CREATE TABLE {self.destination}.{table} AS FROM etl_store.{table} LIMIT 0")

    def differences(self) -> Iterator[str]:
        self.finish_hosts(has_removed=False)
        for table in _DERIVED_TABLES:
            stored, derived = f"etl_store.{table}", f"{self.destination}.{table}"
            for verb, have, lack in (("are not in the raw bytes", stored, derived), ("are missing", derived, stored)):
                rows = self.tuples(f"SELECT count(*) OVER (), * FROM (FROM {have} EXCEPT ALL FROM {lack}) LIMIT 1")
                for count, *row in rows:
                    yield f"{count:,} rows of {table} {verb}, such as {' '.join(map(str, row[:6])):.300}"
