"""Processes that share the work of a large import. Each runs the functions that it is sent."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from queue import Queue
from threading import Thread
from typing import ParamSpec, TypeVar

from trajectories import libraries
from trajectories.errors import TrajectoryError

P = ParamSpec("P")
T = TypeVar("T")

#: Below this, starting a helper costs more than it saves.
_BYTES_PER_HELPER = 16 << 20
#: The one process that writes cannot keep up with more.
_MOST_HELPERS = 2
_ITEMS_AHEAD = 32


class Stopped(TrajectoryError):
    """A helper ended before it had done its work."""


class Helper:
    def __init__(self, stack: ExitStack) -> None:
        """It lasts as long as `stack`."""
        # -P: the user's folder may hold modules with the names of ours.
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        # Closing its input fails if a request is left in the buffer.
        stack.enter_context(suppress(BrokenPipeError))
        stack.enter_context(process)
        stack.callback(process.kill)
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout

    def run(self, work: Callable[P, Iterable[T]], *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        """Start the work now. All its items must be taken before those of any later work."""
        with suppress(OSError):
            pickle.dump((work, args, kwargs), self._requests)
            self._requests.flush()
        return self._items()

    def _items(self) -> Iterator[T]:
        try:
            while (item := pickle.load(self._answers)) is not None:
                yield item
        except (EOFError, pickle.UnpicklingError) as error:
            raise Stopped("A reading process was stopped. Import again.") from error


def start(stack: ExitStack, files: int, size: int) -> list[Helper]:
    """As many as are worth starting for so much history."""
    spare = _MOST_HELPERS if (os.cpu_count() or 1) > 1 else 0
    return [Helper(stack) for _ in range(min(spare, files, size // _BYTES_PER_HELPER))]


def _main() -> None:
    """A thread does the writing, so that work goes on while the pipe is full."""
    ready: Queue[bytes] = Queue(_ITEMS_AHEAD)
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr

    def write() -> None:
        with suppress(OSError):
            while True:
                pipe.write(ready.get())
                pipe.flush()
        os._exit(0)

    Thread(target=write, daemon=True).start()
    libraries.prepare()
    if sys.platform != "win32":
        # The process that writes is the one that all the work waits for.
        os.nice(5)
    while True:
        work, args, kwargs = pickle.load(sys.stdin.buffer)
        for item in work(*args, **kwargs):
            ready.put(pickle.dumps(item))
        ready.put(pickle.dumps(None))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, EOFError):
        _main()
    os._exit(0)
