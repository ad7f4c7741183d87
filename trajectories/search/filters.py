"""Narrowing a search."""

from __future__ import annotations

from msgspec import Struct

from trajectories import lookup
from trajectories.errors import BadInput
from trajectories.lessons import queries
from trajectories.project import Project
from trajectories.search.database import Condition
from trajectories.store import events, listings, names
from trajectories.story import decisions

_TYPES = (
    *("decision", "lesson", "retrospective", "fix", "error", "prompt", "reply", "note", "chapter"),
    *("commit", "pull_request", "task", "tool_call", "message_sent", "message_received"),
    "dead_end",
)
_MOST_DECISIONS = 200


class Filters(Struct, kw_only=True, frozen=True):
    """`file`, `tag` and `status` choose trajectories. The others choose events in them."""

    #: Event types, or `task` for titles and descriptions. Any of them.
    types: tuple[str, ...] = ()
    #: A file or folder that the trajectory touched, relative to the checkout.
    file: str = ""
    #: A client, including its subagents, or a subagent's type.
    agent: str = ""
    tag: str = ""
    status: str = ""
    since: int | None = None
    until: int | None = None
    #: As `until`, with decisions and lessons as they stood then.
    as_of: int | None = None


def _touching(project: Project, file: str) -> list[str]:
    path = file.replace("\\", "/").removeprefix("./").rstrip("/")
    found = listings.touching(project.store, path)
    naming = events.named(
        project.store, [names.name("file", path.rpartition("/")[2])], _MOST_DECISIONS
    )
    found += [each.trajectory for each in naming if decisions.mentions(each, path)]
    # The index treats each lesson as a trajectory of its own.
    return found + queries.about_file(project.store, path)


def _type(project: Project, typed: str) -> str:
    """Imports bring types of their own, so any that the record has will do."""
    name = typed.strip().lower().replace("-", "_").replace(" ", "_")
    for each in (name, name.removesuffix("s"), name.removesuffix("es"), f"{name[:-3]}y"):
        if each in _TYPES or listings.has_type(project.store, each):
            return each
    raise BadInput(f"{typed[:40]!r} is no type in this record. Try {', '.join(_TYPES)}.")


def _trajectories(project: Project, filters: Filters) -> list[list[str]]:
    chosen = []
    if filters.file:
        chosen.append(_touching(project, filters.file))
    if status := filters.status.strip():
        found = lookup.list_trajectories(project, status=status, limit=-1)
        chosen.append([each.id for each in found])
    if filters.tag:
        chosen.append(listings.with_tag(project.store, filters.tag))
    return chosen


def condition(project: Project, filters: Filters) -> Condition:
    result = Condition()
    if filters.types:
        result = result.of_types([_type(project, name) for name in filters.types])
    if filters.agent:
        result = result.by_agent(filters.agent)
    if filters.since is not None:
        result = result.since(filters.since)
    for end in (filters.until, filters.as_of):
        if end is not None:
            result = result.until(end)
    for ids in _trajectories(project, filters):
        result = result.in_trajectories(ids)
    return result
