"""A capsule: lessons and stories in one checksummed JSON file, for another project or person."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from trajectories import lookup
from trajectories.errors import BadInput
from trajectories.lessons import mining
from trajectories.lessons.listing import list_lessons
from trajectories.lessons.model import Lesson
from trajectories.lessons.proposals import FROM_CAPSULE
from trajectories.lessons.reduce import records_of
from trajectories.lessons.writing import is_typed
from trajectories.model import Json, Proposal, Story, Trajectory
from trajectories.project import Project
from trajectories.story.export import json_text, shareable_story
from trajectories.story.sharing import Sharing, is_chosen
from trajectories.story.withholding import Notify, Withheld

FORMAT = "trajectory-capsule"
_VERSION = 1


class Choice(Struct, kw_only=True):
    """What a vault or a capsule covers. With nothing set, the whole project."""

    #: One trajectory, and the lessons that it supports.
    ref: str | None = None
    #: Trajectories with this tag, and the lessons that they support.
    tag: str = ""
    since: int | None = None
    kinds: Sequence[str] = ()
    #: Of lessons. Private notes and global lessons are left out unless named here.
    scope: str = "project"


class _Contents(Struct, kw_only=True):
    project: str
    lessons: list[Proposal]
    stories: list[Story]


class _Capsule(Struct, kw_only=True):
    format: str
    version: int
    sha256: str
    contents: Json


def chosen(project: Project, choice: Choice, status: str) -> tuple[list[Trajectory], list[Lesson]]:
    """Unless one is named, the trajectories are those that someone named or completed."""
    if choice.ref:
        tasks = [lookup.find(project, choice.ref)]
    else:
        every = lookup.list_trajectories(
            project, tag=choice.tag, since=choice.since, foreign=False, limit=-1
        )
        tasks = list(filter(is_chosen, every))
    mining.finish(project)
    lessons = list_lessons(project, status=status, kinds=choice.kinds, scope=choice.scope, limit=-1)
    ids = {task.id for task in tasks}

    def covered(lesson: Lesson) -> bool:
        if choice.ref or choice.tag:
            occasions = records_of(project.store, lesson.id).occasions
            return any(support.trajectory in ids for _, support in occasions)
        return lesson.last_at >= (choice.since or 0)

    oldest_first = sorted(
        filter(covered, lessons), key=lambda lesson: (lesson.created_at, lesson.id)
    )
    return sorted(tasks, key=lambda task: (task.started_at, task.id)), oldest_first


def _checksum(contents: Json) -> str:
    """Of the values, so that an editor's or git's line endings do not matter."""
    return sha256(msgspec.json.encode(contents, order="sorted")).hexdigest()


def shareable_lessons(
    project: Project, lessons: list[Lesson], notify: Notify | None
) -> list[Lesson]:
    paths, kept = Sharing(project).paths, []
    for lesson in lessons:
        if not is_typed(project, lesson):
            kept.append(msgspec.structs.replace(lesson, text=paths.removed_from(lesson.text)))
        elif notify:
            notify(Withheld("a lesson from a prompt that nobody has accepted", lesson.text))
    return kept


def capsule(project: Project, choice: Choice | None = None, notify: Notify | None = None) -> str:
    """Settled lessons, and stories at the `story` level. Choosing lessons leaves stories out."""
    choice = choice or Choice()
    tasks, lessons = chosen(project, choice, "active")
    only_lessons = (choice.kinds or choice.scope != "project") and not (choice.ref or choice.tag)
    lessons = shareable_lessons(project, [each for each in lessons if each.settled], notify)
    proposals = [
        Proposal(
            text=lesson.text,
            kind=lesson.kind,
            key=lesson.key,
            evidence=[
                support.event
                for record, support in records_of(project.store, lesson.id).occasions
                if support.event and record.audience == "story"
            ],
        )
        for lesson in lessons
    ]
    contents = _Contents(
        project=project.name,
        lessons=proposals,
        stories=[shareable_story(project, task.id, notify) for task in tasks if not only_lessons],
    )
    plain = msgspec.json.decode(msgspec.json.encode(contents))
    sealed = _Capsule(format=FORMAT, version=_VERSION, sha256=_checksum(plain), contents=plain)
    return json_text(sealed)


def unpack(path: Path) -> Iterator[Story | Proposal]:
    """Nothing comes out of one that is damaged."""
    try:
        sealed = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_Capsule)
        if sealed.version != _VERSION:
            raise BadInput(f"It is a version {sealed.version} capsule. Upgrade trajectory.")
        if sealed.sha256 != _checksum(sealed.contents):
            raise BadInput("Its checksum does not match: it was changed. Export it again.")
        contents = msgspec.convert(sealed.contents, _Contents)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(f"It is a damaged capsule ({error}). Export it again.") from error
    for story in contents.stories:
        story.trajectory.extra = story.trajectory.extra | {FROM_CAPSULE: contents.project}
        yield story
    for proposal in contents.lessons:
        proposal.origin = f"a capsule of {contents.project}"
        yield proposal
