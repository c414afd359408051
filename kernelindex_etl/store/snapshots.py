"""Move rows between a warehouse and the files of a snapshot."""

import glob
from pathlib import Path

from kernelindex_etl.store.connection import identifier, literal
from kernelindex_etl.store.reader import Reader
from kernelindex_etl.store.schema import view_definitions
from kernelindex_etl.store.writer import Writer

# host_pairs grows with the square of the hosts. The other two repeat what other files hold.
_UNEXPORTED = ("host_pairs", "raw_files", "run_manifests")


def stored_tables(reader: Reader) -> dict[str, str]:
    """What a restore needs, by file name. The format's number is in the snapshot's manifest."""
    names = reader.column(
        "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
        " AND schema_name = 'etl_store' AND table_name <> 'format' ORDER BY 1"
    )
    return {f"tables/{name}.parquet": f"etl_store.{identifier(name)}" for name in names}


def exported_views() -> dict[str, str]:
    return {f"{name}.parquet": name for name in view_definitions() if name not in _UNEXPORTED}


def write_parquet(reader: Reader, relation: str, target: Path) -> int:
    # Some readers take Parquet's JSON type for binary, so it is written as text.
    columns = ", ".join(
        f"CAST({identifier(name)} AS VARCHAR) AS {identifier(name)}" if kind == "JSON" else identifier(name)
        for name, kind, *_ in reader.tuples(f"DESCRIBE {relation}")
    )
    options = "FORMAT parquet, COMPRESSION zstd"
    return int(
        reader.column(f"COPY (SELECT {columns} FROM {relation} ORDER BY ALL) TO {literal(target)} ({options})")[0]
    )


def read_parquet(writer: Writer, table: str, source: Path) -> int:
    writer.tuples(f"DELETE FROM {table}")
    scan = f"read_parquet({literal(glob.escape(str(source)))}, hive_partitioning = false)"
    return int(writer.column(f"INSERT INTO {table} BY NAME SELECT * FROM {scan}")[0])
