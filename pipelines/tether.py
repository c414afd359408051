"""Run a command so that it, and all that it starts, ends when this program does, even by SIGKILL.

The command runs under a keeper, in a process group of their own. The keeper's standard input is a pipe
from this program; when that closes, the keeper ends the group.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

_GRACE_SECONDS = 10


@contextmanager
def tethered(
    command: Sequence[str], environment: Mapping[str, str], output: IO[bytes] | int
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [sys.executable, "-I", __file__, *command],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env=environment,
        start_new_session=True,
    ) as keeper:
        try:
            yield keeper
        finally:
            keeper.communicate()  # closes the pipe, and waits


def _keep(command: list[str]) -> None:
    should_end = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: should_end.set())
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    threading.Thread(target=lambda: (os.read(0, 1), should_end.set()), daemon=True).start()  # type: ignore[func-returns-value]
    while child.poll() is None and not should_end.wait(0.1):
        pass
    os.killpg(0, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(_GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _keep(sys.argv[1:])
