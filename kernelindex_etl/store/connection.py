"""DuckDB sessions that never call out, and the warehouse's attachment to them."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from kernelindex_etl.model.errors import KernelIndexError, UnavailableError

Connection = duckdb.DuckDBPyConnection

_BUSY_SECONDS = 30.0
_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
}


@contextmanager
def connect(spill_folder: Path) -> Iterator[Connection]:
    """An empty session. Files are attached to it, as connecting by path may return a cached, older file."""
    with duckdb.connect(":memory:", config=_OFFLINE | {"temp_directory": str(spill_folder)}) as connection:
        try:
            connection.execute("SET enable_progress_bar = false")
            yield connection
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                raise KeyboardInterrupt from None
            raise


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def catalog_name(path: Path) -> str:
    """What DuckDB calls this file when a user opens it, and so what the user's own views may call it."""
    name = next(filter(None, path.name.split(".")), "warehouse")
    return identifier(f"{name}_db" if name.lower() in ("main", "memory", "system", "temp") else name)


def first_line(error: Exception) -> str:
    return re.sub(r"\b\w+ Error: ", "", str(error).strip().partition("\n")[0])


def attach(connection: Connection, path: Path, name: str, options: str, notify: Callable[[str], None]) -> None:
    """Attach an existing file, with a bounded wait for a program that holds it."""
    patience = _busy_seconds()
    deadline, has_waited = time.monotonic() + patience, False
    while True:
        try:
            connection.execute(f"ATTACH {literal(path)} AS {name} (TYPE duckdb, {options})")
            return
        except duckdb.Error as error:
            holder = _holder(error)
            if holder is None:
                raise KernelIndexError(
                    f"{path} cannot be opened as a warehouse ({first_line(error)}). Name another path with "
                    "--warehouse, or restore a snapshot."
                ) from None
        if time.monotonic() >= deadline:
            raise UnavailableError(
                f"{path} is held open by {holder}, and was for all of {patience:g} s. Close that connection. "
                "Open the warehouse read-only (`duckdb -readonly`, `read_only=True`), and loads will not wait."
            )
        if not has_waited:
            notify(f"Waiting up to {patience:g} s for {holder} to close {path}")
            has_waited = True
        time.sleep(0.2)


def _holder(error: duckdb.Error) -> str | None:
    if match := re.search(r"Conflicting lock is held in (.*?\(PID \d+\))", str(error)):
        return match[1]
    if "Could not set lock" in str(error) and "Conflicting lock" in str(error):
        return "another program"
    return f"this program (PID {os.getpid()})" if "Unique file handle conflict" in str(error) else None


def _busy_seconds() -> float:
    text = os.environ.get("KERNELINDEX_BUSY_SECONDS") or str(_BUSY_SECONDS)
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        raise KernelIndexError(f"KERNELINDEX_BUSY_SECONDS is {text!r}. Set it to a number of seconds.")
    return float(text)
