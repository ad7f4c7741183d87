"""What a hook prints."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from trajectories import error_log, features, plugins, spool
from trajectories.app import refresh
from trajectories.app.projects import project_of
from trajectories.context import reminders
from trajectories.context.brief import compose
from trajectories.errors import BadInput, NotFound, StoreError
from trajectories.ingest.drain import read_hook
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.sightings import Answer, Hook
from trajectories.store import sessions, trajectories
from trajectories.store.sessions import Session
from trajectories.text import clip

_LOCK_WAIT_SECONDS = 0.5
#: A transcript that is further behind than this is left to the worker or the next command.
_BACKLOG_BYTES = 4 << 20
#: Claude Code cuts a hook's context past 10,000 characters.
_CONTEXT_LIMIT = 9500
_LEAST_OF_A_BRIEF = 1500
_SILENT = ("session-end", "subagent-stop", "other")


def _brief(project: Project, trajectory: Trajectory | None, session: Session) -> list[str]:
    text = compose(project, trajectory, session)
    session.briefed = trajectory.id if trajectory else ""
    for feature in features.every():
        feature.briefed(project, session, text)
    return [text]


def _own_paragraphs(project: Project, hook: Hook, session: Session) -> list[str]:
    if hook.moment == "tool":
        return []
    trajectory = trajectories.get(project.store, session.trajectory)
    active = trajectory if trajectory and trajectory.status == "active" else None
    if hook.moment == "session-start":
        return _brief(project, active, session)
    if active is None:
        return []
    if hook.moment == "subagent-start":
        return [compose(project, active, session, short=True)]
    fixing = reminders.malformed_markers(project, active, session)
    if hook.moment == "stop":
        return fixing + reminders.retrospective(project, active, session)
    return fixing + (_brief(project, active, session) if session.briefed != active.id else [])


def _advice(project: Project, hook: Hook, session: Session, warm: bool) -> list[str]:
    paragraphs = []
    for feature in features.every():
        try:
            paragraphs += feature.advise(project, hook, session, warm)
        except StoreError:
            continue
        except Exception as error:
            error_log.report(project.home, "advising", error)
    return paragraphs


def _remember(project: Project, session: Session) -> None:
    with suppress(StoreError), project.store.transaction(_LOCK_WAIT_SECONDS):
        stored = sessions.get(project.store, session.id)
        if stored:
            stored.told |= session.told
            stored.briefed = session.briefed
            sessions.save(project.store, stored)


def _unrecorded(project: Project, hook: Hook, entry: spool.Entry) -> Session:
    """A stand-in for a session whose first entry is still waiting, as when the store is locked."""
    from trajectories.store import places

    found = places.joinable(project.store, project.checkout, entry.ts, past=False)
    return Session(id=hook.session, agent=entry.agent, trajectory=found.id if found else "")


def unheard(home: Path, entry: spool.Entry) -> None:
    """The worker's answer to this entry came too late to be printed."""
    if project := project_of(home, entry):
        hook = read_hook(entry)
        for feature in features.every():
            feature.unheard(project, hook)


def respond(home: Path, entry: spool.Entry, warm: bool) -> str:
    """For an entry that is in the spool already. `warm`: in the worker."""
    try:
        hook = read_hook(entry)
    except (BadInput, NotFound):
        hook = None
    project = project_of(home, entry) if hook else None
    if hook is None or project is None:
        refresh.drain(home, _LOCK_WAIT_SECONDS)
        return ""
    if hook.moment != "tool":
        refresh.catch_up(project, _LOCK_WAIT_SECONDS, _BACKLOG_BYTES)
    session = sessions.get(project.store, hook.session)
    if session is None and hook.moment == "session-start":
        session = _unrecorded(project, hook, entry)
    if session is None or hook.moment in _SILENT:
        return ""
    before = (len(session.told), session.briefed)
    quiet = hook.moment == "stop" and not reminders.may_take_a_turn(hook)
    paragraphs = [] if quiet else _own_paragraphs(project, hook, session)
    advice = _advice(project, hook, session, warm)
    # Advice is given once, so it is a long brief that gives way.
    room = max(_CONTEXT_LIMIT - sum(len(each) + 2 for each in advice), _LEAST_OF_A_BRIEF)
    paragraphs = [clip("\n\n".join(paragraphs), room), *advice] if paragraphs else advice
    if before != (len(session.told), session.briefed):
        _remember(project, session)
    context = clip("\n\n".join(paragraphs), _CONTEXT_LIMIT)
    return plugins.agent(entry.agent).answer(hook, Answer(context))
