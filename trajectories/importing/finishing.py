"""What helpers do once history is in the log: index it, and read its prose.

They write nothing to the log, so its order is the same every time. Whatever one fails to do is
still due afterwards, and the importing process does it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, zip_longest

from trajectories.importing.helpers import Helper, Stopped
from trajectories.project import Project
from trajectories.search import keywords
from trajectories.story import derived

_READINGS_PER_TRANSACTION = 25


def _opener(project: Project) -> Callable[[], Project]:
    """Unlike a project, it can be sent to another process."""
    place = (project.checkout, dict(project.env), project.projections)
    return partial(Project, *place, home=project.home, info=project.info)


def _index(open_project: Callable[[], Project]) -> list[object]:
    with suppress(Exception):
        keywords.update(open_project())
    return []


def _readings(open_project: Callable[[], Project], ids: list[str]) -> Iterator[derived.Reading]:
    with suppress(Exception):
        yield from derived.readings(open_project(), ids)


def share(project: Project, helpers: Sequence[Helper], meanwhile: Callable[[], None]) -> None:
    """One helper indexes during `meanwhile`, which may add to the log. Then all read prose."""
    opener = _opener(project)
    indexing = [helper.run(_index, opener) for helper in helpers[:1]]
    meanwhile()
    if not helpers:
        return
    due = derived.due(project)
    shares = [
        helper.run(_readings, opener, due[n :: len(helpers)]) for n, helper in enumerate(helpers)
    ]
    readings = filter(None, chain.from_iterable(zip_longest(*shares)))
    with suppress(Stopped):
        list(chain(*indexing))
        while batch := list(islice(readings, _READINGS_PER_TRANSACTION)):
            derived.save(project.store, batch)
