"""The alternatives, which only flatten the JSON: `peers.py dlt|read_json TREE DATABASE`."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_ROWS_PER_TABLE = 100_000


def with_dlt(tree: Path, database: Path) -> None:
    """dlt's fast path: Arrow tables, merged on a key."""
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    import dlt
    import duckdb
    import orjson
    import pyarrow

    def tables() -> Iterator[Any]:
        rows: list[dict[str, Any]] = []
        for file in sorted(tree.glob("results/timing/*/*.json")):
            host, mode = file.parent.name, file.stem
            for level, problems in orjson.loads(file.read_bytes()).items():
                rows += [{"host": host, "mode": mode, "level": level, "problem": p, **e} for p, e in problems.items()]
            if len(rows) >= _ROWS_PER_TABLE:
                yield pyarrow.Table.from_pylist(rows)
                rows = []
        if rows:
            yield pyarrow.Table.from_pylist(rows)

    key = ("host", "mode", "level", "problem")
    with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as connection:
        pipeline = dlt.pipeline(
            "bench", destination=dlt.destinations.duckdb(connection), pipelines_dir=str(database.with_suffix(".dlt"))
        )
        pipeline.run(dlt.resource(tables(), name="timings", write_disposition="merge", primary_key=key))


def with_read_json(tree: Path, database: Path) -> None:
    import duckdb

    entry = "STRUCT(mean DOUBLE, std DOUBLE, min DOUBLE, max DOUBLE, num_trials INT, hardware TEXT, device TEXT)"
    with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(
            f"""
            CREATE TABLE timings AS
            WITH files AS (
                FROM read_json(?, filename = true, records = false, columns = {{json: 'MAP(TEXT, MAP(TEXT, {entry}))'}})
            ),
            levels AS (SELECT filename, unnest(map_entries(json)) AS level FROM files),
            problems AS (SELECT filename, level.key AS level, unnest(map_entries(level.value)) AS item FROM levels)
            SELECT filename, level, item.key AS problem, unnest(item.value) FROM problems
            """,
            [f"{tree}/results/timing/*/*.json"],
        )


if __name__ == "__main__":
    {"dlt": with_dlt, "read_json": with_read_json}[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
