"""The two things that an agent is asked for: a retrospective, and a marker fixed."""

from __future__ import annotations

from itertools import takewhile

from trajectories.git import commands as git
from trajectories.model import Event, Trajectory
from trajectories.parse.choices import closing_question
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.settings import RetrospectiveSettings
from trajectories.sightings import Hook, Reply
from trajectories.store import events
from trajectories.store.sessions import Session
from trajectories.story import story_files
from trajectories.story.stories import retrospective_of
from trajectories.story.turns import changed_in_checkout

_ASKED = "retrospective"
_RECENT_EVENTS = 60
_PUSH = regex(r"(?m)(?:^|[;&]) *git push\b")


def may_take_a_turn(hook: Hook) -> bool:
    """Whether the agent can be given one more turn at this stop without getting in the way."""
    replies = [each.text for each in hook.sightings if isinstance(each, Reply)]
    asks_user = bool(replies and closing_question(replies[-1]))
    return hook.attended and not (hook.busy or hook.continued or asks_user)


def _latest(project: Project, trajectory: Trajectory, session: Session) -> list[Event]:
    """What the session has done since the trajectory's files last changed, newest first."""
    found = events.newest(project.store, trajectory.id, _RECENT_EVENTS)
    since = takewhile(lambda event: not changed_in_checkout(event), found)
    return [event for event in since if event.session == session.id]


def _ends_in_question(latest: list[Event]) -> bool:
    """For clients whose stop hook does not carry the reply."""
    turns = (event for event in latest if event.kind or event.type in ("prompt", "reply"))
    last = next((event for event in turns if not event.by_subagent), None)
    return bool(last and last.type == "reply" and closing_question(last.content))


def _publishes(event: Event) -> bool:
    chained = event.kind == "commit" and _PUSH.search(event.excerpt.get("input", ""))
    sent = event.outcome == "ok" and (chained or event.kind in ("push", "pull_request"))
    return bool(sent) or event.type == "pull_request"


def _looks_finished(project: Project, latest: list[Event], session: Session) -> bool:
    events.with_excerpts(project.store, [event for event in latest if event.kind == "commit"])
    if any(map(_publishes, latest)):
        return True
    commit = next((event for event in latest if event.type == "commit"), None)
    if commit is None or commit.id in session.shown:
        return False
    # Git is asked once for each commit, not at every stop after it.
    session.mark_shown(commit.id)
    dirty = git.dirty_files(str(project.root))
    return dirty is not None and all(map(story_files.holds, dirty))


def _has_described_pull_request(project: Project, trajectory: Trajectory) -> bool:
    """Its description is the account of the work, so nobody needs to write a second one."""
    opened = events.of_type(project.store, trajectory.id, "pull_request")
    if not (bodies := [body for each in opened if (body := each.as_pull_request.get("body"))]):
        return False
    from trajectories.story.prose.descriptions import described

    return any(any(described(body)) for body in bodies)


def retrospective(project: Project, trajectory: Trajectory, session: Session) -> list[str]:
    """For an active trajectory, at a stop."""
    ask = project.settings.get(RetrospectiveSettings).ask
    if ask == "never":
        return []
    if ask == "finished" and (_ASKED in session.shown or not trajectory.named):
        return []
    written = retrospective_of(project.store, trajectory.id)
    if written and not written.outdated:
        return []
    if _has_described_pull_request(project, trajectory):
        return []
    latest = _latest(project, trajectory, session)
    if _ends_in_question(latest):
        return []
    if ask == "finished" and not _looks_finished(project, latest, session):
        return []
    session.mark_shown(_ASKED)
    return [
        "This task has no retrospective that covers its latest work. Write a short one now for "
        "whoever takes it up next, from what really happened, and change nothing else. Call the "
        "record_retrospective tool if you have it, and do not repeat its text. If you do not, "
        "say in plain sentences what changed and what is left, between "
        "[[TRAJECTORY:retrospective]] and [[/TRAJECTORY]]."
    ]


def malformed_markers(project: Project, trajectory: Trajectory, session: Session) -> list[str]:
    notes = events.of_type(project.store, trajectory.id, "note", _RECENT_EVENTS)
    new = {
        note.id: problem
        for note in notes
        if note.session == session.id
        and note.id not in session.shown
        and (problem := note.as_note.get("problem"))
    }
    session.mark_shown(*new)
    problems = list(dict.fromkeys(new.values()))[:3]
    return [f"A trajectory marker of yours was kept only as a note. {each}" for each in problems]
