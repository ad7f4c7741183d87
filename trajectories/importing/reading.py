"""Reading and describing history. No store is opened, so helper processes can share the work."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from queue import Queue
from threading import Thread

from msgspec import Struct

from trajectories import libraries, plugins
from trajectories.errors import TrajectoryError
from trajectories.git.checkout import Checkout
from trajectories.home import user_folder
from trajectories.importing.finding import Job
from trajectories.parse.observations import Observer
from trajectories.plugins import Selection, Site
from trajectories.settings import Privacy
from trajectories.sightings import Sighting, Skipped
from trajectories.text import one_line

#: Some of a job's items, with sightings as observations. An empty one ends the job.
Batch = list[object]

BATCH = 1000
#: Below this, starting a helper costs more than it saves.
_BYTES_PER_HELPER = 16 << 20
#: The one process that writes cannot keep up with more.
_MOST_HELPERS = 2
_BATCHES_AHEAD = 8


class Request(Struct):
    """All that reading needs to know about a project."""

    site: Site
    checkout: Checkout
    privacy: Privacy
    selection: Selection


def cause_of(error: Exception) -> str:
    """Only our own messages are shown: another's may quote text that is not redacted yet."""
    if isinstance(error, TrajectoryError):
        return one_line(str(error), 4000)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"It could not be understood ({type(error).__name__})."


def _items(request: Request, observer: Observer, job: Job) -> Iterator[object]:
    try:
        for item in plugins.source(job.source).read(job.location, request.site, request.selection):
            try:
                yield observer.observe(item) if isinstance(item, Sighting) else item
            except Exception as error:
                yield Skipped(job.location, None, f"One step: {cause_of(error)}")
    except Exception as error:
        yield Skipped(job.location, None, cause_of(error))


def _read_here(request: Request, jobs: Iterable[Job]) -> Iterator[Batch]:
    observer = Observer(request.checkout, request.privacy, user_folder(request.site.env))
    for job in jobs:
        items = (item for item in _items(request, observer, job) if item is not None)
        while batch := list(islice(items, BATCH)):
            yield batch
        yield []


def _read_in_helper(request: Request, jobs: Sequence[Job], stack: ExitStack) -> Iterator[Batch]:
    # -P: the user's folder may hold modules with the names of ours.
    command = [sys.executable, "-P", "-m", __name__]
    helper = stack.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    )
    stack.callback(helper.kill)
    requests, answers = helper.stdin, helper.stdout
    assert requests and answers
    with suppress(BrokenPipeError), requests:
        pickle.dump((request, jobs), requests)

    def batches() -> Iterator[Batch]:
        while True:
            try:
                yield pickle.load(answers)
            except (EOFError, pickle.UnpicklingError) as error:
                raise TrajectoryError("A reading process was stopped. Import again.") from error

    return batches()


def read(request: Request, jobs: Sequence[Job], stack: ExitStack) -> Iterator[Iterator[Batch]]:
    """Each job's batches, in order. Helpers last as long as `stack`."""
    spare = _MOST_HELPERS if (os.cpu_count() or 1) > 1 else 0
    helpers = min(spare, len(jobs), sum(job.size for job in jobs) // _BYTES_PER_HELPER)
    shares = [_read_in_helper(request, jobs[n::helpers], stack) for n in range(helpers)]
    shares = shares or [_read_here(request, jobs)]
    return (iter(shares[n % len(shares)].__next__, []) for n in range(len(jobs)))


def _helper_main() -> None:
    """A thread does the writing, so that reading goes on while the pipe is full."""
    ready: Queue[bytes] = Queue(_BATCHES_AHEAD)
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr

    def write() -> None:
        with suppress(OSError):
            while data := ready.get():
                pipe.write(data)
                pipe.flush()
        os._exit(0)

    writer = Thread(target=write, daemon=True)
    writer.start()
    libraries.prepare()
    if sys.platform != "win32":
        # The process that writes is the one that all the work waits for.
        os.nice(5)
    for batch in _read_here(*pickle.load(sys.stdin.buffer)):
        ready.put(pickle.dumps(batch))
    ready.put(b"")
    writer.join()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _helper_main()
