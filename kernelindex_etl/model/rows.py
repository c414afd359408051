"""Rows that derive from the catalog and the raw bytes. Each class is a row of one table."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from kernelindex_etl.model.layout import ProblemKey


class SeriesRow(NamedTuple):
    """What many timings share. Text is the costly part of a bulk load, so it is kept out of their rows."""

    series_id: int
    host: str
    hardware: str | None
    mode: str
    precision: str | None
    precision_basis: str
    timer: str
    source: str
    source_commit: str | None
    recorded_at: datetime
    file_name: str
    blob: str
    status: str
    group_prefix: str
    is_known_hardware: bool
    is_mixed_hardware: bool


class TimingRow(NamedTuple):
    series_id: int
    problem_id: int
    measurement_id: str
    mean_ms: float
    std_ms: float
    min_ms: float
    max_ms: float
    trials: int
    extras: str | None
    is_in_group: bool


class PublicationRow(NamedTuple):
    """What the runs of one series at one revision share."""

    publication_id: int
    series_id: int
    host: str
    revision: str | None
    observed_at: datetime
    file_name: str
    name_prefix: str
    title_suffix: str


class SubjectRow(NamedTuple):
    """What was run, how, and on what. Runs on different hosts may share it."""

    subject_id: int
    operation_digest: str
    workload_digest: str
    implementation_digest: str
    protocol_digest: str
    environment_digest: str
    comparison_key: str


class RunRow(NamedTuple):
    publication_id: int
    problem_id: int
    subject_id: int
    run_digest: str
    is_newest: bool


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
    problem_id: int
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


def encode_rows(rows: Sequence[Any], row_class: Any = None) -> bytes:
    """Rows as a JSON object of columns: compact to send, and quick to insert. Plain tuples need their class."""
    if not rows:
        return b""
    return orjson.dumps(dict(zip((row_class or rows[0])._fields, zip(*rows, strict=True), strict=True)))


class Subject(NamedTuple):
    row: SubjectRow
    manifests: tuple[ManifestRow, ...]  # all but the environment, which has its host's name


class HostRows(NamedTuple):
    """All that derives from one host's evidence."""

    host: str
    fingerprint: str
    measurements: int
    tables: dict[str, bytes]  # table name to encoded rows
    subjects: dict[int, Subject]
    without_module: set[ProblemKey]
