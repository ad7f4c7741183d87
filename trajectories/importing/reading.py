"""Reading and describing history. No store is opened, so helper processes can share the work."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from trajectories import plugins
from trajectories.errors import TrajectoryError
from trajectories.git.checkout import Checkout
from trajectories.home import user_folder
from trajectories.importing.finding import Job
from trajectories.importing.helpers import Helper
from trajectories.parse.observations import Observer
from trajectories.plugins import Selection, Site
from trajectories.settings import Privacy
from trajectories.sightings import Sighting, Skipped
from trajectories.text import one_line

#: Some of a job's items, with sightings as observations. An empty one ends the job.
Batch = list[object]

BATCH = 1000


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


def read(
    request: Request, jobs: Sequence[Job], helpers: Sequence[Helper]
) -> Iterator[Iterator[Batch]]:
    """Each job's batches, in order."""
    shares = [
        helper.run(_read_here, request, jobs[n :: len(helpers)]) for n, helper in enumerate(helpers)
    ] or [_read_here(request, jobs)]
    for n in range(len(jobs)):
        yield iter(shares[n % len(shares)].__next__, [])
    # Past their ends, so that the helpers can take other work.
    for share in shares:
        next(share, None)
