"""Changes that read no source: removing a host, and changing a setting."""

from pathlib import Path

from kernelindex_etl.model.errors import UsageError
from kernelindex_etl.operations.access import open_warehouse, require_host
from kernelindex_etl.operations.loading.change import changing
from kernelindex_etl.operations.observer import SILENT, Observer
from kernelindex_etl.store.reader import Row


def describe_host(warehouse: Path, host: str, observer: Observer = SILENT) -> Row:
    """What `remove_host` would delete."""
    with open_warehouse(warehouse, observer) as reader:
        if not reader.column("SELECT host FROM etl_store.refusals WHERE host = ?", host):
            require_host(reader, host)
        return reader.rows(
            "SELECT $1 AS host, count(*) AS files,"
            " (SELECT count(*) FROM etl_store.timings WHERE host = $1) AS measurements"
            " FROM raw_files WHERE host = $1",
            host,
        )[0]


def remove_host(warehouse: Path, host: str, observer: Observer = SILENT) -> None:
    with changing(warehouse, observer) as change:
        catalog = change.catalog
        catalog.hosts.pop(host, None)
        catalog.versions = {key: version for key, version in catalog.versions.items() if key[0] != host}
        catalog.refusals = {key: refusal for key, refusal in catalog.refusals.items() if key[0] != host}
        # A source with no host left must not go on deciding what is current or stale.
        sources = {version.source for version in catalog.versions.values()}
        catalog.commits = {key: commit for key, commit in catalog.commits.items() if key[0] in sources}
        catalog.refs = {key: ref for key, ref in catalog.refs.items() if key[0] in sources}
        change.finish("remove")


def settings(warehouse: Path, tie_percent: float | None, observer: Observer = SILENT) -> Row:
    """The settings, after any change."""
    if tie_percent is not None and not 0 <= tie_percent <= 100:
        raise UsageError("--tie-percent must be from 0 to 100.")
    with open_warehouse(warehouse, observer) as reader:
        stored = reader.tie_percent()
    if tie_percent not in (None, stored):
        with changing(warehouse, observer) as change:
            change.writer.tuples("UPDATE etl_store.settings SET tie_percent = ?", tie_percent)
            change.finish("settings")
    return {"tie_percent": stored if tie_percent is None else tie_percent}
