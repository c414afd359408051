"""Rows that derive from the catalog and the raw bytes. Each class is a row of one table."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from kernelindex_etl.model.layout import ProblemKey


class TimingRow(NamedTuple):
    measurement_id: str
    host: str
    hardware: str | None
    mode: str
    level: str
    problem: str
    module_digest: str | None
    precision: str | None
    precision_basis: str
    timer: str
    mean_ms: float
    std_ms: float
    min_ms: float
    max_ms: float
    trials: int
    extras: str | None
    source: str
    source_commit: str | None
    recorded_at: datetime
    file_name: str
    blob: str
    status: str
    group_id: str
    is_in_group: bool
    is_known_hardware: bool
    is_mixed_hardware: bool


class RunRow(NamedTuple):
    run_digest: str
    measurement_id: str
    host: str
    revision: str | None
    observed_at: datetime
    is_newest: bool
    file_name: str
    name_prefix: str
    title_suffix: str
    operation_digest: str
    workload_digest: str
    implementation_digest: str
    protocol_digest: str
    environment_digest: str
    comparison_key: str


class FailureRow(NamedTuple):
    host: str
    mode: str
    level: str
    problem: str
    reason: str
    file_name: str
    blob: str


class RejectRow(NamedTuple):
    host: str
    path: str
    level: str | None
    problem: str | None
    reason: str
    detail: str
    file_name: str
    blob: str


class FileRow(NamedTuple):
    """What became of a file version's entries, and how many of its measurements lack something."""

    host: str
    file_name: str
    blob: str
    status: str
    precision: str | None
    measurements: int
    failures: int
    rejects: int
    without_precision: int
    without_hardware: int
    without_module: int
    unlisted_gpus: list[str]


class ManifestRow(NamedTuple):
    digest: str
    kind: str
    name: str
    host: str | None  # set for environments, whose names differ by host under one digest
    manifest: str


class ProblemRow(NamedTuple):
    level: str
    problem: str
    module_digest: str | None
    problem_number: int | None
    title: str
    slug: str
    family: str
    inputs: str | None = None
    axes: str | None = None
    scalars: str | None = None
    code_digest: str | None = None
    equivalence_key: str | None = None
    unreadable: str | None = None
    source_text: str | None = None


class DerivationRow(NamedTuple):
    host: str
    fingerprint: str
    measurements: int


class TipRow(NamedTuple):
    host: str
    source: str
    module_set: str | None


class LoadRow(NamedTuple):
    load_id: int
    command: str
    source: str | None
    started_at: datetime
    finished_at: datetime
    changed: bool
    release: str
    ref: str | None = None
    ref_commit: str | None = None
    revision: str | None = None
    files: int = 0
    entries: int = 0
    new: int = 0
    unchanged: int = 0
    failed: int = 0
    rejected: int = 0


def encode_rows(rows: Sequence[Any]) -> bytes:
    """Named tuples of one class as a JSON object of columns: compact to send, and quick to insert."""
    return orjson.dumps(dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))) if rows else b""


class HostRows(NamedTuple):
    """All that derives from one host's evidence."""

    host: str
    fingerprint: str
    measurements: int
    tables: dict[str, bytes]  # table name to encoded rows
    shared_manifests: set[ManifestRow]
    without_module: set[ProblemKey]
