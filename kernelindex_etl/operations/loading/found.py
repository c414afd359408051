"""A timing file that a load has found, before the catalog has had its say."""

from dataclasses import dataclass
from datetime import datetime

from kernelindex_etl.model.catalog import LOCAL, VersionKey
from kernelindex_etl.operations.loading.history import Appearance, History
from kernelindex_etl.operations.loading.modules import Modules


@dataclass
class Found:
    """It is either in a commit (`history` and `age`) or outside git (`modified_at` and `beside`)."""

    path: str
    blob: str
    folder_host: str
    host: str
    name: str
    mode: str
    history: History | None = None
    age: int = 0
    is_backfilled: bool = False
    modified_at: datetime | None = None
    beside: Modules | None = None
    clashes_with: str | None = None  # the folder that has the same host name
    is_flagged: bool = False  # the options that name or declare something apply to it

    @classmethod
    def in_history(cls, history: History, file: Appearance, *, is_backfilled: bool = False) -> "Found":
        host, name, mode = file.file_name
        return cls(file.path, file.blob, host, host, name, mode, history, file.age, is_backfilled)

    @property
    def key(self) -> VersionKey:
        return self.host, self.name, self.blob

    @property
    def source(self) -> str:
        return self.history.source if self.history else LOCAL

    @property
    def appearance(self) -> Appearance:
        return Appearance(self.age, self.path, self.blob)
