"""SHA-256 digests of bytes, and of JSON values in RFC 8785 canonical form."""

from hashlib import sha256
from typing import Any

import orjson
import rfc8785

from kernelindex_etl.model.limits import SAFE_INTEGER

CanonicalNumber = int | float | orjson.Fragment


def digest_bytes(data: bytes) -> str:
    return "sha256:" + sha256(data).hexdigest()


def digest_json(value: Any) -> str:
    """The digest of any JSON value. This is the reference that the fast path must equal."""
    return digest_bytes(rfc8785.dumps(value))


def digest_prepared(value: Any) -> str:
    """`digest_json`, many times faster, for a value with ASCII keys and only `canonical_number` floats."""
    return "sha256:" + sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()


def canonical_number(number: float) -> CanonicalNumber:
    """What to hand to orjson so that it writes `number` as RFC 8785 does."""
    if number.is_integer():
        if -SAFE_INTEGER <= number <= SAFE_INTEGER:
            return int(number)
    elif 1e-5 <= number < SAFE_INTEGER:
        return number
    return orjson.Fragment(rfc8785.dumps(number))
