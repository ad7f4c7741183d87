"""Asking the user's model command about finished chapters. Only the worker does."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from trajectories import times
from trajectories.errors import BadSettings, RemoteError
from trajectories.files import write_atomically
from trajectories.lessons.model_command import ModelSettings, json_in, own_settings, run_model
from trajectories.model import Chapter, Finding, Json, Trajectory
from trajectories.project import Project
from trajectories.store import events, sessions, trajectories, upkeep
from trajectories.story import stories
from trajectories.story.by_model.answers import Answer, as_event
from trajectories.story.by_model.checking import checked
from trajectories.story.by_model.prompt import Prompt, prompt_for
from trajectories.story.findings import sources_of
from trajectories.text import count, one_line

#: Older work is left as it is, so that turning this on does not pay for a year's record.
_LATEST_TRAJECTORIES = 20
#: After this long a request opens a new automatic chapter.
_PAUSE = 30 * times.MINUTE
_REST_AFTER_FAILURE = times.HOUR
_USAGE_FILE = "llm-usage.json"
#: In `local`: a chapter that has had its call, and how a trajectory stood when it had none due.
_ASKED, _NONE_DUE = "llm:asked:", "llm:none-due:"


class Usage(Struct):
    """Of all projects together, on one day in UTC."""

    day: int = 0
    calls: int = 0
    characters: int = 0
    #: Of the latest call, if it failed.
    failure: str = ""
    failed_at: int = 0

    def save(self, home: Path) -> None:
        write_atomically(home / _USAGE_FILE, msgspec.json.encode(self), 0o600)


def _usage(project: Project) -> Usage:
    usage, today = Usage(), project.now() // times.DAY
    with suppress(FileNotFoundError, msgspec.DecodeError):
        usage = msgspec.json.decode((project.home / _USAGE_FILE).read_bytes(), type=Usage)
    return usage if usage.day == today else Usage(today, 0, 0, usage.failure, usage.failed_at)


def _has_stopped(project: Project, task: Trajectory) -> bool:
    """Whether its last chapter is over. One that was given a title outlasts pauses and sessions."""
    store, now = project.store, project.now()
    last = events.current_chapter(store, task.id)
    if task.status != "active" or (last and not last.as_chapter.get("automatic")):
        return task.status != "active"
    working = any(each.trajectory == task.id for each in sessions.live(store, now))
    return not working or now - task.last_at > _PAUSE


def _prompt(project: Project, chapter: Chapter) -> Prompt | None:
    """None for a teammate's chapter, which is theirs to pay for."""
    store, first = project.store, chapter.events[0]
    if store.records([first.id])[first.id][0].origin not in upkeep.own_origins(store):
        return None
    since = events.of_trajectory(store, first.trajectory, since=chapter.started_at)
    shown = {each.id for each in chapter.events}
    own = [
        each
        for each in since
        if each.id in shown or (each.type != "reply" and each.ts <= chapter.events[-1].ts)
    ]
    return prompt_for(sources_of(store, own), project.redactor.text)


def _due(project: Project) -> Iterator[Chapter]:
    """The latest trajectory's first, and each one's in order."""
    store = project.store
    for task in trajectories.latest_own(store, _LATEST_TRAJECTORIES):
        state = [task.last_at, stopped := _has_stopped(project, task)]
        if store.local(_NONE_DUE + task.id) == state:
            continue
        chapters = stories.as_last_read(project, task.id, "steps").chapters
        for chapter in chapters if stopped else chapters[:-1]:
            if chapter.events and not store.local(_ASKED + chapter.id):
                yield chapter
        with store.transaction():
            store.set_local(_NONE_DUE + task.id, state)


def _ask(project: Project, settings: ModelSettings, chapter: Chapter, prompt: Prompt) -> None:
    # The worker's own variables: a caller's could choose what runs, from inside a sandbox too.
    said = run_model(project, settings, prompt.text, os.environ)
    reply = json_in(project.redactor.text(said), Json)
    span = Answer(chapter=chapter.id, start=chapter.started_at, end=chapter.events[-1].ts)
    if answer := checked(reply, prompt, span):
        shown = [*prompt.changes, *(each.event for each in prompt.sources)]
        project.store.append(events.event_record(as_event(answer, shown)))


def step(project: Project) -> bool:
    """Deal with one chapter, if one is due and allowed. Returns whether there may be more."""
    settings, store = own_settings(project.home), project.store
    if not (settings.rewrite and project.id):
        return False
    usage = _usage(project)
    is_resting = 0 <= project.now() - usage.failed_at < _REST_AFTER_FAILURE
    chapter = (
        None if is_resting or usage.calls >= settings.daily_calls else next(_due(project), None)
    )
    if chapter is None:
        return False
    prompt = _prompt(project, chapter)
    # Both are counted first, so that no crash can repeat a call.
    with store.transaction():
        store.set_local(_ASKED + chapter.id, True)
    if prompt:
        usage = Usage(usage.day, usage.calls + 1, usage.characters + len(prompt.text))
        usage.save(project.home)
        try:
            _ask(project, settings, chapter, prompt)
        except msgspec.DecodeError:
            usage.failure = "The model's answer was not the JSON that was asked for."
            usage.save(project.home)
        except (BadSettings, RemoteError) as error:
            usage.failure, usage.failed_at = one_line(str(error), 400), project.now()
            usage.save(project.home)
    return True


def check(project: Project) -> list[Finding]:
    """For `doctor`."""
    settings = own_settings(project.home)
    if not settings.rewrite:
        return []
    usage = _usage(project)
    if usage.failure:
        advice = "It runs with none of your shell's keys or tokens, so it needs a saved login."
        return [Finding(False, f"A chapter was not rewritten. {usage.failure}", advice)]
    calls, sent = f"{usage.calls} of {settings.daily_calls}", count(usage.characters, "character")
    return [Finding(True, f"A model rewrites chapters: {calls} calls today, {sent} sent.")]
