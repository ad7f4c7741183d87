"""What passes over the worker's socket: one message each way, a length and then `marshal`.

Hooks import this, and `_socket` and `marshal` cost a fraction of `socket` and `json`. `marshal`
is not safe against a hostile sender, so both ends check that the other is the same user.
"""

import _socket
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

#: A socket's address holds 104 bytes on macOS.
_ADDRESS_LIMIT = 100
_LENGTH_BYTES = 4
_REQUEST_LIMIT = 64 << 20
_MARSHAL_VERSION = 4
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2


def connect(path: str, timeout: float) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        if len(os.fsencode(path)) <= _ADDRESS_LIMIT:
            connection.connect(path)
        else:
            _connect_from_inside(connection, *os.path.split(path))
        peer(connection)
    except OSError:
        connection.close()
        raise
    return connection


def _connect_from_inside(connection: _socket.socket, folder: str, name: str) -> None:
    here = os.open(".", os.O_RDONLY)
    try:
        os.chdir(folder)
        connection.connect(name)
    finally:
        os.fchdir(here)
        os.close(here)


def send(connection: _socket.socket, message: "Any") -> None:
    data = marshal.dumps(message, _MARSHAL_VERSION)
    connection.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)


def _exactly(connection: _socket.socket, size: int) -> bytes:
    parts = []
    while size:
        part = connection.recv(min(size, 1 << 20))
        if not part:
            raise ConnectionResetError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def receive(connection: _socket.socket, limit: float = _REQUEST_LIMIT) -> "Any":
    """Raises `OSError` for a message that is cut, too long or garbled."""
    size = int.from_bytes(_exactly(connection, _LENGTH_BYTES))
    try:
        if size > limit:
            raise ValueError(size)
        return marshal.loads(_exactly(connection, size))
    except (EOFError, ValueError, TypeError) as error:
        raise ConnectionAbortedError from error


def peer(connection: _socket.socket) -> int:
    """The other end's process id, or 0 if it is in another container. It must be this user's."""
    if sys.platform == "darwin":
        user = memoryview(connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76)).cast("I")[1]
        pid = connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    else:
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        pid, user, _ = memoryview(credentials).cast("I")
    if user != os.geteuid():
        raise PermissionError
    return pid
