"""Starting, stopping, examining and asking the worker of a data folder."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from trajectories import error_log
from trajectories.errors import TrajectoryError
from trajectories.home import data_folder
from trajectories.ipc import link
from trajectories.model import Finding

_START_SECONDS = 60
_STOP_SECONDS = 8
_ANSWER_SECONDS = 3


class Status(msgspec.Struct, rename="camel"):
    state: Literal["running", "starting", "unresponsive", "stopped", "off"]
    running: bool = False
    pid: int | None = None
    version: str | None = None
    started_at: str | None = None
    requests: int = 0
    #: It has events to store, or an index to bring up to date.
    working: bool = False


def _wait(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _settled_pid(worker: link.Link, seconds: float) -> int:
    """The worker's id once it listens, or 0 once it has gone."""
    _wait(lambda: not worker.is_locked() or worker.pid(), seconds)
    return worker.pid() if worker.is_locked() else 0


def status(env: Mapping[str, str]) -> Status:
    worker = link.Link(data_folder(env))
    if not worker.is_locked():
        return Status("stopped" if link.enabled(env) else "off")
    pid = worker.pid()
    if not pid:
        return Status("starting")
    _wait(lambda: not os.path.exists(worker.path(link.SILENT)), 0.2)
    if answer := worker.ask("status", (), _ANSWER_SECONDS):
        return msgspec.convert({"state": "running", "running": True, "pid": pid, **answer}, Status)
    return Status("unresponsive", pid=pid) if worker.pid() else Status("stopped")


def stop(env: Mapping[str, str]) -> bool:
    """Returns once the worker has gone, with whether there was one."""
    worker = link.Link(data_folder(env))
    found = worker.is_locked()
    if pid := _settled_pid(worker, _START_SECONDS):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
        # A hook may start the next worker at any moment, and that one is not ours to wait for.
        if not _wait(lambda: not worker.is_locked() or worker.pid() not in (0, pid), _STOP_SECONDS):
            worker.kill(pid)
            _wait(lambda: not worker.is_locked(), _STOP_SECONDS)
    elif worker.is_locked():
        lock = worker.path(link.LOCK)
        raise TrajectoryError(f"The worker cannot be reached. End the process that holds {lock}.")
    return found


def start(env: Mapping[str, str]) -> Status:
    """Returns once a worker with this installation's code answers."""
    if not link.SUPPORTED:
        raise TrajectoryError("There is no worker on this system. Everything works without it.")
    if not link.enabled(env):
        raise TrajectoryError("TRAJECTORY_WORKER is off. Unset it to use the worker.")
    worker = link.Link(data_folder(env))
    if _settled_pid(worker, _START_SECONDS) and not worker.ask("ready", (), _ANSWER_SECONDS):
        stop(env)
    Path(worker.path(link.FAILED)).unlink(missing_ok=True)
    worker.launch(env)
    if not _settled_pid(worker, _START_SECONDS):
        log = os.path.join(worker.home, error_log.LOG)
        raise TrajectoryError(f"The worker did not start. Everything works without it; see {log}.")
    return status(env)


def run_command(words: list[str], cwd: Path, env: Mapping[str, str]) -> tuple[int, str, str] | None:
    """The exit code, output and warnings of a command that only reads, if a worker runs it."""
    if not link.enabled(env):
        return None
    return link.Link(data_folder(env)).command(words, str(cwd), env) or None


def check(env: Mapping[str, str]) -> list[Finding]:
    """For `doctor`. A worker that hangs is stopped."""
    state = status(env).state
    if state == "unresponsive":
        stop(env)
        return [
            Finding(True, "The worker did not answer, so it was stopped. A hook starts another.")
        ]
    if state == "stopped" and os.path.exists(link.Link(data_folder(env)).path(link.FAILED)):
        return [Finding(False, "The worker failed to start.", "Run `trajectory worker start`.")]
    return [Finding(True, f"The worker is {state}.")]
