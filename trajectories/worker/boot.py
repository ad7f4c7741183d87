"""The life of the worker's process, from `Link.launch` to its exit."""

from __future__ import annotations

import gc
import marshal
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from trajectories import error_log, libraries
from trajectories.home import data_folder
from trajectories.ipc import link

#: A request releases the GIL at every query, and must get it back quickly from background work.
_SWITCH_SECONDS = 0.0002


def _detach(lock: int) -> None:
    """Keep nothing of the hook's: its client waits for every copy of its pipes to close."""
    os.setsid()
    for blocked in (signal.SIGHUP, signal.SIGINT):
        # Ignoring a signal discards one that is pending.
        signal.signal(blocked, signal.signal(blocked, signal.SIG_IGN))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    os.set_inheritable(lock, False)
    for descriptor in {int(name) for name in os.listdir("/dev/fd")} - {0, 1, 2, lock}:
        with suppress(OSError):
            os.close(descriptor)


def boot(lock: int) -> int:
    home = data_folder(os.environ)
    _detach(lock)
    # From here on names are relative: an address is short, and a data folder that is deleted and
    # made again belongs to another worker.
    os.chdir(os.path.join(home, link.FOLDER))
    try:
        libraries.prepare()
        from trajectories.worker.server import Server

        server = Server(Path(home))
        if caller := os.environ.pop(link.CALLER, ""):
            server.prepare_for(*marshal.loads(bytes.fromhex(caller)))
        gc.freeze()
        sys.setswitchinterval(_SWITCH_SECONDS)
        Path(link.FAILED).unlink(missing_ok=True)
        server.serve()
    except Exception as error:
        error_log.report(home, "worker", error)
        Path(link.FAILED).touch(0o600)
    finally:
        # A thread that is stuck must not keep the process, and so the lock, alive.
        os._exit(0)
