"""A caller's side of the worker: asking it, starting it, and giving up on one that hangs."""

import os
import sys
import time

from trajectories import environment
from trajectories.home import private_folder, private_opener

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Mapping
    from typing import Any

FOLDER = "worker"
SOCKET = "socket"
LOCK = "lock"
#: Left by a caller that was kept waiting. A live worker removes it at every connection.
SILENT = "silent"
#: Left by a worker that could not start.
FAILED = "failed"
SERVE = "worker:serve"
#: Tells a new worker the folder and variables of the command that started it.
CALLER = "TRAJECTORY_WORKER_CALLER"
#: A worker serves only callers that run the same installation.
PACKAGE = os.path.dirname(os.path.dirname(__file__))
SUPPORTED = sys.platform in ("linux", "darwin")

#: How long a caller waits before it asks for a sign of life, and then for that sign.
_PATIENCE_SECONDS = 0.4
#: Loading a native library can stall a healthy worker for a second or two.
_HUNG_SECONDS = 5
#: Longer than a command waits for a locked database, so that its own message comes back.
_COMMAND_SECONDS = 30
_RETRY_START_SECONDS = 60
_SIGHUP, _SIGINT, _SIGKILL = 1, 2, 9


def enabled(env: "Mapping[str, str]") -> bool:
    return SUPPORTED and environment.is_set(env, "TRAJECTORY_WORKER", True)


def age(path: str) -> float | None:
    """Seconds since a file was written, whichever way the clock has moved. None if absent."""
    try:
        return abs(time.time() - os.stat(path).st_mtime)
    except OSError:
        return None


class Link:
    """The worker of one data folder, whether or not it runs."""

    def __init__(self, home: str) -> None:
        self.home = home
        #: Whether a request reached a worker, which may therefore have carried it out.
        self.sent = False

    def path(self, name: str) -> str:
        return os.path.join(self.home, FOLDER, name)

    def ask(self, kind: str, arguments: "tuple[Any, ...]", seconds: float) -> "Any":
        """The worker's answer, or None if there is none within `seconds`."""
        if not os.path.exists(self.path(SOCKET)):
            return None
        silence = age(self.path(SILENT))
        if silence is not None:
            # Asking for its id connects, which makes a live worker remove the mark.
            if (pid := self.pid()) and silence > _HUNG_SECONDS:
                self.kill(pid)
            return None
        from trajectories.ipc import wire

        try:
            connection = wire.connect(self.path(SOCKET), min(seconds, _PATIENCE_SECONDS))
        except OSError:
            return None
        try:
            self.sent = True
            wire.send(connection, (PACKAGE, kind, arguments))
            if self._answers(connection, seconds):
                connection.settimeout(seconds)
                return wire.receive(connection, float("inf"))
        except TimeoutError:
            self._mark_silent()
        except OSError:
            pass
        finally:
            connection.close()
        return None

    def command(
        self,
        words: list[str],
        cwd: str,
        env: "Mapping[str, str]",
        columns: int = 0,
        terminals: tuple[bool, bool] = (False, False),
        interactive: bool = False,
        request: str = "",
    ) -> "Any":
        """Its exit code, output and warnings. Empty if declined, and None with no answer."""
        passed = self._variables(env)
        arguments = (words, cwd, passed, columns, terminals, interactive, request)
        return self.ask("command", arguments, _COMMAND_SECONDS)

    def _variables(self, env: "Mapping[str, str]") -> dict[str, str]:
        return environment.for_command(env) | {"TRAJECTORY_HOME": self.home}

    def _answers(self, connection: "socket", seconds: float) -> bool:
        """Wait for a worker that is busy, but not for one that is frozen."""
        from _socket import MSG_PEEK

        deadline, marked = time.monotonic() + seconds, False
        while True:
            try:
                return bool(connection.recv(1, MSG_PEEK))
            except TimeoutError:
                if marked and os.path.exists(self.path(SILENT)):
                    return False
                self._mark_silent()
                marked = True
                if time.monotonic() >= deadline:
                    return False

    def _mark_silent(self) -> None:
        try:
            open(self.path(SILENT), "xb", opener=private_opener).close()
        except OSError:
            return
        self.pid()  # Connecting makes a live worker remove the mark.

    def watch(self) -> None:
        """While this process does a silent worker's job, kill that worker once it counts as hung.

        It may be frozen inside a transaction, holding the lock that this process needs.
        """
        silence = age(self.path(SILENT))
        if silence is None or not (pid := self.pid()):
            return
        from threading import Timer

        def check() -> None:
            if (age(self.path(SILENT)) or 0) >= _HUNG_SECONDS and self.is_locked():
                self.kill(pid)

        timer = Timer(_HUNG_SECONDS - silence + _PATIENCE_SECONDS, check)
        timer.daemon = True
        timer.start()

    def pid(self) -> int:
        """The worker's process id, or 0. It comes from the kernel, so a frozen worker has one."""
        from trajectories.ipc import wire

        try:
            connection = wire.connect(self.path(SOCKET), _PATIENCE_SECONDS)
        except OSError:
            return 0
        try:
            return wire.peer(connection)
        except OSError:
            return 0
        finally:
            connection.close()

    def kill(self, pid: int) -> None:
        try:
            os.kill(pid, _SIGKILL)
        except ProcessLookupError:
            return

    def _lock(self) -> int | None:
        """The descriptor that a worker holds for life, or None if one does."""
        import fcntl

        private_folder(self.home, FOLDER)
        with open(self.path(LOCK), "ab", opener=private_opener) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return None
            return fcntl.fcntl(file, fcntl.F_DUPFD, 3)

    def is_locked(self) -> bool:
        if not SUPPORTED or not os.path.exists(self.path(LOCK)):
            return False
        lock = self._lock()
        if lock is not None:
            os.close(lock)
        return lock is None

    def launch(self, env: "Mapping[str, str]", cwd: str = "") -> None:
        """Start a worker, without waiting for it, unless there is one or one has just failed.

        It inherits the lock, so that however many hooks get here at once, one process starts.
        With `cwd`, it loads that project's model and index before it is asked.
        """
        failure = age(self.path(FAILED))
        if failure is not None and failure < _RETRY_START_SECONDS:
            return
        lock = self._lock()
        if lock is None:
            return
        script = os.path.join(PACKAGE, "__main__.py")
        # glibc would otherwise keep an arena of freed memory for each thread.
        fixed = {"TRAJECTORY_HOME": self.home, "MALLOC_ARENA_MAX": "2"}
        if cwd:
            import marshal

            fixed[CALLER] = marshal.dumps((cwd, self._variables(env))).hex()
        try:
            os.posix_spawn(
                sys.executable,
                [sys.executable, "-S", "-I", script, SERVE, str(lock)],
                environment.for_worker(env) | fixed,
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)
                ],
                # The terminal may close before the worker has left its session.
                setsigmask=[_SIGHUP, _SIGINT],
            )
        finally:
            os.close(lock)
