"""A worker process of `Cores`. It answers calls on the socket that is its standard input, until that closes."""

import gc
import pickle
import socket
import sys
from typing import Any

_LENGTH_BYTES = 8


def send(channel: socket.socket, value: Any) -> None:
    data = pickle.dumps(value)
    channel.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)


def receive(channel: socket.socket) -> Any:
    return pickle.loads(_read(channel, int.from_bytes(_read(channel, _LENGTH_BYTES))))


def _read(channel: socket.socket, length: int) -> bytes:
    data = b""
    while len(data) < length:
        # As a rule one system call. After each, a thread has to queue for the interpreter.
        if not (part := channel.recv(length - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += part
    return data


def _serve() -> None:
    gc.set_threshold(200_000)
    channel = socket.socket(fileno=sys.stdin.fileno())
    while True:
        pickled, item = receive(channel)
        if pickled:
            function = pickle.loads(pickled)
        send(channel, function(item))


if __name__ == "__main__":
    _serve()
