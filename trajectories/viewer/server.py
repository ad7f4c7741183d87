"""Running the viewer: one for each data folder, on the loopback address."""

from __future__ import annotations

import gc
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import uvicorn
from filelock import FileLock, Timeout
from markupsafe import Markup

from trajectories.errors import BadInput, StoreError
from trajectories.files import write_atomically
from trajectories.project import Project
from trajectories.viewer.app import create

#: The same from run to run, so that links keep working.
USUAL_PORT = 7431
_HOST = "127.0.0.1"
_ADDRESS, _LOCK, _LAUNCHER = "viewer.json", "viewer.lock", "viewer.html"
_GRACE_SECONDS = 2


class Address(msgspec.Struct):
    """What `viewer.json` holds while the server runs."""

    url: str
    token: str

    def of(self, project: Project) -> str:
        return f"{self.url}/p/{project.id}?token={self.token}"


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise BadInput(f"Port {port} is taken or not allowed. Choose another.") from error


def open_browser(home: Path, url: str) -> None:
    """Through a private file, since other users can read a browser's command line."""
    page = Markup('<!doctype html><meta http-equiv="refresh" content="0;url={}">').format(url)
    write_atomically(home / _LAUNCHER, str(page), 0o600)
    webbrowser.open((home / _LAUNCHER).as_uri())


def _running(home: Path, port: int | None) -> Address:
    try:
        address = msgspec.json.decode((home / _ADDRESS).read_bytes(), type=Address)
    except FileNotFoundError:
        raise StoreError("A viewer is starting or stopping. Try again.") from None
    if port and not address.url.endswith(f":{port}"):
        raise BadInput(f"A viewer already runs at {address.url}. Use that one, or stop it first.")
    return address


@contextmanager
def _published(home: Path, address: Address) -> Iterator[None]:
    write_atomically(home / _ADDRESS, msgspec.json.encode(address), 0o600)
    try:
        yield
    finally:
        for name in (_ADDRESS, _LAUNCHER):
            (home / name).unlink(missing_ok=True)


def serve(
    project: Project, port: int | None, browse: bool, announce: Callable[[str, bool], None]
) -> None:
    """Until interrupted. `announce` gets the page's address, and whether a viewer already ran."""
    home, lock = project.home, FileLock(project.home / _LOCK, mode=0o600)
    try:
        lock.acquire(0)
    except Timeout:
        url = _running(home, port).of(project)
        announce(url, True)
        if browse:
            open_browser(home, url)
        return
    # Uvicorn raises the signal again once it has stopped, and the files must still go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with lock, _listen(port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        address = Address(f"http://{_HOST}:{port}", secrets.token_urlsafe(32))
        config = uvicorn.Config(
            create(project, address.token, port),
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            # A request's address may hold the token, and a bug's message recorded text.
            log_level="critical",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        # Otherwise the garbage collector scans every imported module while a long story loads.
        gc.freeze()
        with _published(home, address):
            announce(url := address.of(project), False)
            if browse:
                threading.Thread(target=open_browser, args=(home, url), daemon=True).start()
            uvicorn.Server(config).run([listener])
