"""What a hook prints."""

from __future__ import annotations

from pathlib import Path

from trajectories import plugins, spool
from trajectories.app import refresh
from trajectories.context.hook_text import text_for
from trajectories.errors import BadInput, BadSettings, NotFound
from trajectories.ingest.parsed import ParsedHook
from trajectories.project import Project
from trajectories.sightings import Answer, Hook
from trajectories.store import sessions
from trajectories.store.sessions import Session

_LOCK_WAIT_SECONDS = 0.5
#: A transcript that is further behind than this is left to the worker or the next command.
_BACKLOG_BYTES = 4 << 20
_SILENT = ("session-end", "subagent-stop", "other")


def _stand_in(project: Project, hook: Hook, entry: spool.Entry) -> Session:
    """For a session whose first entry is still waiting, as when the store is locked."""
    from trajectories import lookup

    found = lookup.joinable(project.store, project.checkout, entry.ts, past=False)
    return Session(id=hook.session, agent=entry.agent, trajectory=found.id if found else "")


def answer_missed(home: Path, entry: spool.Entry) -> None:
    """The worker's answer to this entry came too late to be printed."""
    if project := refresh.project_of(home, entry):
        from trajectories.context.mail import take_back

        take_back(project, ParsedHook(entry).hook)


def _answer(project: Project, payload: ParsedHook, entry: spool.Entry, warm: bool) -> str:
    hook = payload.hook
    session = sessions.get(project.store, hook.session)
    if session is None and hook.moment == "session-start":
        session = _stand_in(project, hook, entry)
    if session is None or hook.moment in _SILENT:
        return ""
    context = text_for(project, payload, session, warm)
    return plugins.agent(entry.agent).answer(hook, Answer(context))


def respond(home: Path, entry: spool.Entry, warm: bool) -> str:
    """For an entry that is in the spool already. `warm`: in the worker."""
    try:
        payload = ParsedHook(entry)
    except (BadInput, NotFound):
        payload = None
    try:
        project = refresh.project_of(home, entry) if payload else None
    except BadSettings:
        # So that the payload does not wait unredacted.
        refresh.drain(home, _LOCK_WAIT_SECONDS)
        raise
    if payload is None or project is None:
        refresh.drain(home, _LOCK_WAIT_SECONDS)
        return ""
    if payload.hook.moment == "tool":
        # The agent is waiting, so the worker records the call afterwards.
        answer = _answer(project, payload, entry, warm)
        payload.keep_for_drain()
        return answer
    payload.keep_for_drain()
    refresh.catch_up(project, _LOCK_WAIT_SECONDS, _BACKLOG_BYTES, prose=False)
    answer = _answer(project, payload, entry, warm)
    if problem := refresh.settings_problem(project):
        from trajectories.hook_warnings import about_settings

        return about_settings(str(home), entry.event, payload.hook.session, problem, answer)
    return answer
