"""A cache for the inner loops, where calling a cached function costs too much."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_MOST_ITEMS = 100_000


class Memo(dict[Key, Value]):
    """A dict that computes what it lacks, and starts again when it is full."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        if len(self) >= _MOST_ITEMS:
            self.clear()
        self[key] = value = self._compute(key)
        return value
