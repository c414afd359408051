"""A file's bytes under their hash."""

from typing import NamedTuple, Self

from kernelindex_etl.model.digests import digest_bytes

_UNREAD = "unread:"


class Blob(NamedTuple):
    """A file that was not read has no bytes, and the cause stands in for its digest."""

    digest: str
    data: bytes

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(digest_bytes(data), data)

    @classmethod
    def oversize(cls, size: int) -> Self:
        return cls(f"{_UNREAD}too_large:{size}", b"")

    @classmethod
    def unreadable(cls, cause: str) -> Self:
        return cls(f"{_UNREAD}unreadable:{cause}", b"")

    def with_unix_newlines(self) -> Self:
        return self.of(self.data.replace(b"\r\n", b"\n")) if b"\r\n" in self.data else self


def why_unread(digest: str) -> tuple[str, str] | None:
    """The reason and its detail, if this stands for a file that was not read."""
    if not digest.startswith(_UNREAD):
        return None
    reason, _, detail = digest.removeprefix(_UNREAD).partition(":")
    return reason, detail
