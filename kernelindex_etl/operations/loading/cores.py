"""Share pure work with worker processes on this machine's other cores.

`multiprocessing` will not do: forking is unsafe beside DuckDB's threads, spawning runs the user's script
again, and its workers outlive a killed parent. These end when their socket closes.
"""

import os
import pickle
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from kernelindex_etl.operations.loading import worker

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_WORKERS = 3  # the one writer keeps up with no more
_ITEMS_AHEAD = 16  # results wait in memory for their turn


def spare_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores - 1, _MOST_WORKERS)


class _Worker:
    def __init__(self) -> None:
        self._function = b""
        self._socket, theirs = socket.socketpair()
        # This process's code, without the site's slow start-up hooks. An editable install is on no path.
        path = os.pathsep.join([*sys.path, str(Path(__file__).parents[3])])
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-S", "-m", worker.__name__],
                env=os.environ | {"PYTHONPATH": path, "GITHUB_TOKEN": ""},
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def call(self, function: bytes, item: Any) -> Any:
        """A function is sent once, so what it caches lasts from item to item."""
        try:
            worker.send(self._socket, (None if function is self._function else function, item))
            self._function = function
            return worker.receive(self._socket)
        except BaseException:
            self.close()  # or the answer to this item might be taken for the next one's
            raise

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


@dataclass
class _Job:
    item: Any
    future: Future[Any]


class Cores:
    """Workers only save time: whatever they have not begun, or fail at, is done in this process."""

    def __init__(self, workers: int) -> None:
        self._workers: list[_Worker] = []
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._threads = ThreadPoolExecutor(max(workers, 1))
        with suppress(OSError):
            for _ in range(workers):
                self._workers.append(_Worker())
                self._idle.put(self._workers[-1])

    def close(self) -> None:
        for each in self._workers:
            each.close()
        self._threads.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. The workers begin at once, and this process joins in when it is asked for one."""
        if not self._workers:
            return map(function, items)
        pickled = pickle.dumps(function)  # before this process calls it, and fills its caches
        jobs = (_Job(item, self._threads.submit(self._call, pickled, item)) for item in items)
        return self._results(function, deque(islice(jobs, _ITEMS_AHEAD)), jobs)

    def _call(self, pickled: bytes, item: Any) -> Any:
        taken = self._idle.get()
        try:
            return taken.call(pickled, item)
        finally:
            self._idle.put(taken)

    @staticmethod
    def _results(function: Callable[[Any], Result], ahead: deque[_Job], rest: Iterator[_Job]) -> Iterator[Result]:
        while ahead:
            for job in ahead:
                if ahead[0].future.done():
                    break
                if job.future.cancel():
                    job.future = Future()
                    job.future.set_result(function(job.item))
            first = ahead.popleft()
            ahead.extend(islice(rest, 1))
            yield function(first.item) if first.future.exception() else first.future.result()
