"""SHA-256 digests of bytes, and of JSON values in RFC 8785 canonical form."""

from hashlib import sha256
from typing import Any

import orjson
import rfc8785


def digest_bytes(data: bytes) -> str:
    return "sha256:" + sha256(data).hexdigest()


def digest_json(value: Any) -> str:
    """The digest of any JSON value. This is the reference that the faster ways must equal."""
    return digest_bytes(rfc8785.dumps(value))


def digest_plain(value: Any) -> str:
    """`digest_json`, many times faster, for a value with no floats and only ASCII keys."""
    return digest_bytes(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))


def json_text(text: str | None) -> str:
    return orjson.dumps(text).decode()


def short_id(*parts: Any) -> int:
    """A 63-bit key for joining the private tables. It comes from the content, so mappers need not agree on it."""
    return int.from_bytes(sha256(orjson.dumps(parts)).digest()[:8]) >> 1
