"""Narrowing a search."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from trajectories import features
from trajectories.errors import BadInput
from trajectories.model import STATUSES
from trajectories.project import Project
from trajectories.store import events, names
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode
from trajectories.story import decisions

_TYPES = (
    *("decision", "lesson", "retrospective", "fix", "error", "prompt", "reply", "note", "chapter"),
    *("commit", "pull_request", "task", "tool_call", "message_sent", "message_received"),
)
_NAMING = 200


class Filters(Struct, kw_only=True, frozen=True):
    """`file`, `tag` and `status` choose trajectories. The others choose events in them."""

    #: Event types, or `task` for titles and descriptions. Any of them.
    types: tuple[str, ...] = ()
    #: A file or folder that the trajectory touched, relative to the checkout.
    file: str = ""
    #: A client, which takes in its subagents, or a subagent's type.
    agent: str = ""
    tag: str = ""
    status: str = ""
    since: int | None = None
    until: int | None = None
    #: As `until`, with decisions and lessons as they stood then.
    as_of: int | None = None


class Condition(NamedTuple):
    """SQL about a row of `document`."""

    sql: str = "1"
    parameters: tuple[object, ...] = ()

    def also(self, sql: str, *parameters: object) -> Condition:
        return Condition(f"{self.sql} AND {sql}", self.parameters + parameters)


def _touching(project: Project, file: str) -> list[str]:
    path = file.replace("\\", "/").removeprefix("./").rstrip("/")
    sql = "SELECT DISTINCT trajectory FROM touch JOIN event ON n = event WHERE "
    # "0" is the character after "/".
    found = project.store.column(sql + "path = ?1 OR path > ?1 || '/' AND path < ?1 || '0'", path)
    found = found or project.store.column(sql + "substr(path, -length(?1)) = ?1", f"/{path}")
    naming = events.named(project.store, [names.name("file", path.rpartition("/")[2])], _NAMING)
    found += [each.trajectory for each in naming if decisions.mentions(each, path)]
    # A lesson is a story of its own.
    return found + [key for feature in features.every() for key in feature.about(project, path)]


def _type(project: Project, typed: str) -> str:
    """Imports bring types of their own, so any that the record has will do."""
    name = typed.strip().lower().replace("-", "_").replace(" ", "_")
    for each in (name, name.removesuffix("s"), name.removesuffix("es"), f"{name[:-3]}y"):
        if each in _TYPES or project.store.value("SELECT 1 FROM event WHERE type = ?", each):
            return each
    raise BadInput(f"{typed[:40]!r} is no type in this record. Try {', '.join(_TYPES)}.")


def _trajectories(project: Project, filters: Filters) -> list[list[str]]:
    chosen = []
    if filters.file:
        chosen.append(_touching(project, filters.file))
    if status := filters.status.strip().lower():
        if status not in STATUSES:
            raise BadInput(f"{filters.status!r} is no status. Use {', '.join(STATUSES)}.")
        chosen.append(project.store.column("SELECT id FROM trajectory WHERE status = ?", status))
    if filters.tag:
        sql = """SELECT trajectory.id FROM trajectory, json_each(data, '$.tags')
            WHERE value = ? COLLATE NOCASE"""
        chosen.append(project.store.column(sql, filters.tag))
    return chosen


def condition(project: Project, filters: Filters) -> Condition:
    result = Condition()
    if filters.types:
        types = [_type(project, name) for name in filters.types]
        result = result.also(f"type {IN_LIST}", encode(types))
    if filters.agent:
        result = result.also("instr('/' || lower(agent) || '/', lower(?))", f"/{filters.agent}/")
    if filters.since is not None:
        result = result.also("ts >= ?", filters.since)
    for end in {filters.until, filters.as_of} - {None}:
        result = result.also("ts <= ?", end)
    for ids in _trajectories(project, filters):
        result = result.also(
            f"story IN (SELECT n FROM story WHERE trajectory {IN_LIST})", encode(ids)
        )
    return result
