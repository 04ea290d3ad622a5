"""Messages between the coordinator and the processes that it spawned, on a private socket pair."""

import pickle
import socket
from typing import Any

_LENGTH = 8


def send(connection: socket.socket, message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    connection.sendall(len(data).to_bytes(_LENGTH))
    connection.sendall(data)


def receive(connection: socket.socket) -> Any:
    return pickle.loads(_exactly(connection, int.from_bytes(_exactly(connection, _LENGTH))))


def _exactly(connection: socket.socket, size: int) -> bytes:
    """In one call where possible, since each call must win the GIL back."""
    data = b""
    while len(data) < size:
        if not (more := connection.recv(size - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += more
    return data
