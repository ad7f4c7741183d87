"""Answering requests, each on a thread of its own, until the worker is idle or out of date."""

from __future__ import annotations

import ctypes
import gc
import os
import selectors
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from trajectories import __version__, patterns, plugins, spool, times
from trajectories.app.refresh import project_of
from trajectories.app.respond import answer_missed, respond
from trajectories.cli import app, typer_app
from trajectories.cli.invocation import Capture, Invocation, NeedsCaller
from trajectories.git.checkout import Checkout
from trajectories.ipc import link, wire
from trajectories.settings import Settings, WorkerSettings
from trajectories.worker.background import Background, logging_bugs
from trajectories.worker.installation import Installation
from trajectories.worker.traffic import Traffic

#: Past this many at once, callers do their own work.
_THREADS = 32
_TRANSFER_SECONDS = 5
_FINISH_SECONDS = 3
_BUSY_RECHECK_SECONDS = 1.0
_TRIM_AFTER_SECONDS = 2
#: An idle worker looks this often for its installation: once that is removed, no request comes.
_IDLE_SECONDS = 10
#: To a command: it was not begun, so the caller may run it as a new one.
_DECLINED = ()
#: A process that starts cold imports these only if it needs them.
_LOADED_AHEAD = ("api", "ingest.drain", "parse.calls.summarizer", "story.findings")
#: These empty the spool themselves, so the background drain never sees their projects.
_DRAINING = ("session-start", "user-prompt-submit", "stop", "session-end")


def _caller_left(connection: socket.socket) -> bool:
    connection.settimeout(0)
    try:
        return not connection.recv(1, socket.MSG_PEEK)
    except BlockingIOError:
        return False
    finally:
        connection.settimeout(_TRANSFER_SECONDS)


def _release_memory() -> None:
    """glibc keeps freed memory until it is asked. Other C libraries have no such call."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _entry(
    time_ns: int, agent: str, event: str, checkout: dict[str, Any], env: dict[str, str], data: bytes
) -> spool.Entry:
    return spool.Entry(time_ns, agent, event, Checkout(**checkout), env, data)


class Server:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._started_at = times.now()
        self._idle_seconds = WorkerSettings().idle_seconds
        with logging_bugs(home, "worker"):
            self._idle_seconds = Settings(home, home, os.environ).get(WorkerSettings).idle_seconds
        typer_app.parser()
        for module in _LOADED_AHEAD:
            import_module(f"trajectories.{module}")
        for name in plugins.names("agent"):
            with logging_bugs(home, "worker"):
                plugins.agent(name)
        patterns.compile_all()
        self._installation = Installation()
        self._traffic = Traffic()
        self._background = Background(home, self._traffic)
        self._slots = threading.Semaphore(_THREADS)
        self._stop_reader, self._stop_writer = socket.socketpair()

    def prepare_for(self, cwd: str, env: dict[str, str]) -> None:
        self._background.prepare(cwd, env)

    def _stop(self, *_signal: object) -> None:
        self._stop_writer.send(b".")

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, self._stop)
        # A signal can land on any thread, while the one that runs handlers sleeps.
        self._stop_writer.setblocking(False)
        signal.set_wakeup_fd(self._stop_writer.fileno())
        address = Path(link.SOCKET)
        address.unlink(missing_ok=True)
        Path(link.SILENT).unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(link.SOCKET)
            try:
                address.chmod(0o600)
                listener.listen(socket.SOMAXCONN)
                self._background.start()
                self._accept(listener)
            finally:
                address.unlink(missing_ok=True)
        self._traffic.wait_for_gap(_FINISH_SECONDS)
        self._background.finish(_FINISH_SECONDS)

    def _accept(self, listener: socket.socket) -> None:
        pool, selector = ThreadPoolExecutor(_THREADS), selectors.DefaultSelector()
        selector.register(listener, selectors.EVENT_READ)
        selector.register(self._stop_reader, selectors.EVENT_READ)
        trimmed_after, wait = -1, _BUSY_RECHECK_SECONDS
        while True:
            ready = selector.select(wait)
            wait = _BUSY_RECHECK_SECONDS
            # `ready` counts too: a request just given to the pool is not yet marked as running.
            if not (ready or self._traffic.busy or self._background.busy):
                quiet, served = time.monotonic() - self._traffic.last_at, self._traffic.served
                if quiet >= self._idle_seconds or self._installation.changed(thorough=False):
                    return
                if quiet >= _TRIM_AFTER_SECONDS:
                    if trimmed_after != served:
                        _release_memory()
                    trimmed_after, wait = served, min(self._idle_seconds - quiet, _IDLE_SECONDS)
            for key, _ in ready:
                if key.fileobj is self._stop_reader:
                    return
                connection, _ = listener.accept()
                with suppress(OSError):
                    os.unlink(link.SILENT)
                if self._slots.acquire(blocking=False):
                    pool.submit(self._handle, connection)
                else:
                    connection.close()

    def _handle(self, connection: socket.socket) -> None:
        kind = ""
        try:
            with connection, logging_bugs(self._home, "request"):
                connection.settimeout(_TRANSFER_SECONDS)
                wire.peer(connection)
                package, kind, arguments = wire.receive(connection)
                # Whoever gave up on this request has done the work, or no longer wants it.
                if not _caller_left(connection):
                    answer = self._answer(package, kind, arguments)
                    try:
                        wire.send(connection, answer)
                    except OSError:
                        if answer and kind in ("hook", "advice"):
                            answer_missed(self._home, _entry(*arguments))
        finally:
            self._slots.release()
            # A hook may connect and leave without sending anything.
            if kind == "advice" or spool.waiting(str(self._home)):
                self._background.drain_soon()

    def _answer(self, package: str, kind: str, arguments: tuple[Any, ...]) -> object:
        if kind == "status":
            return self._status()
        same_package = package == link.PACKAGE or os.path.realpath(package) == os.path.realpath(
            link.PACKAGE
        )
        if self._installation.changed(thorough=kind != "advice") or (
            not same_package and self._installation.older_than(package)
        ):
            self._stop()
            return None
        if not same_package:
            return None
        if kind == "ready":
            return True
        return self._command(*arguments) if kind == "command" else self._hook(_entry(*arguments))

    def _status(self) -> dict[str, object]:
        return {
            "version": __version__,
            "startedAt": times.iso(self._started_at),
            "requests": self._traffic.served,
            "working": self._background.busy,
        }

    def _hook(self, entry: spool.Entry) -> str | None:
        event = entry.event
        with self._traffic.admit(entry.env.get("TZ")) as admitted:
            if not admitted:
                return None
            answer = respond(self._home, entry, warm=True)
        if event in _DRAINING and (project := project_of(self._home, entry)):
            self._background.schedule_upkeep(project)
            if event in ("stop", "session-end"):
                self._background.read_ahead(project)
            if event == "stop":
                self._background.follow_stop(project)
        return answer

    def _command(
        self,
        words: list[str],
        cwd: str,
        env: dict[str, str],
        columns: int,
        terminals: tuple[bool, bool],
        interactive: bool,
        request: str,
    ) -> tuple[int, str, str] | tuple[()]:
        out, err = map(Capture, terminals)
        call = Invocation(
            cwd=Path(cwd),
            env=env,
            out=out,
            err=err,
            columns=columns,
            interactive=interactive,
            warm=True,
            request=request,
        )
        with self._traffic.admit(env.get("TZ")) as admitted:
            try:
                code = app.run(words, call) if admitted else None
            except NeedsCaller:
                code = None
        if call.opened:
            self._background.schedule_upkeep(call.opened)
        return _DECLINED if code is None else (code, out.getvalue(), err.getvalue())
