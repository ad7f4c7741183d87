"""Everything that one hook says to the agent, in order.

Most hooks have nothing to say, so the brief and hints are imported only when needed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse

from trajectories import error_log, lookup
from trajectories.context import mail, overlap, reminders
from trajectories.errors import StoreError
from trajectories.ingest.parsed import ParsedHook
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.search.settings import HintSettings
from trajectories.sightings import Call, Hook, Prompt
from trajectories.store import sessions, trajectories
from trajectories.store.sessions import Session
from trajectories.story import derived
from trajectories.text import clip

_LOCK_WAIT_SECONDS = 0.5
#: Claude Code cuts a hook's context past 10,000 characters.
_CONTEXT_LIMIT = 9500
_SHORTEST_BRIEF = 1500


def _log_briefed_lessons(project: Project, session: Session, brief: str) -> None:
    """Only the lessons that are left after the brief has been cut to its budget."""
    if ids := re.findall(r"\bles_[0-9a-f]{12}\b", brief):
        from trajectories.lessons.writing import note_given

        note_given(project, session.id, ids, used=False)
        session.mark_shown(*{f"{how}:{id}" for id in ids for how in ("hint", "given")})


def _log_hints(project: Project, session: Session) -> None:
    """Events are logged too: a session that was shown a lesson's evidence knows the lesson."""
    hinted = (key.removeprefix("hint:") for key in session.shown if key.startswith("hint:"))
    if fresh := [id for id in hinted if f"given:{id}" not in session.shown]:
        from trajectories.lessons.model import is_lesson
        from trajectories.lessons.writing import note_given

        note_given(project, session.id, filter(is_lesson, fresh), used=True)
        note_given(project, session.id, filterfalse(is_lesson, fresh), used=False)
        session.mark_shown(*{f"given:{id}" for id in fresh})


def _brief(project: Project, task: Trajectory | None, session: Session, warm: bool) -> list[str]:
    from trajectories.context.brief import compose, sections

    with _optional(project):
        quoted = task or sections.last_session_task(project)
        derived.update_for_hook(project, quoted.id if quoted else "", warm)
    text = compose(project, task and trajectories.get(project.store, task.id), session)
    session.mark_briefed(task.id if task else "")
    _log_briefed_lessons(project, session, text)
    return [text]


def _about_task(project: Project, hook: Hook, session: Session, warm: bool) -> list[str]:
    """The brief and the reminders."""
    if hook.moment == "tool" or (hook.moment == "stop" and not reminders.may_take_a_turn(hook)):
        return []
    task = trajectories.get(project.store, session.trajectory)
    active = task if task and lookup.is_unfinished(project.store, project.checkout, task) else None
    if hook.moment == "session-start":
        return _brief(project, active, session, warm)
    if active is None:
        return []
    if hook.moment == "subagent-start":
        from trajectories.context.brief import compose

        return [compose(project, active, session, short=True)]
    markers = reminders.malformed_markers(project, active, session)
    if hook.moment == "stop":
        is_open = active.status == "active"
        return markers + (reminders.retrospective(project, active, session) if is_open else [])
    is_briefed = session.briefed == active.id
    return markers if is_briefed else markers + _brief(project, active, session, warm)


def _prompt_hints(project: Project, hook: Hook, session: Session, warm: bool) -> list[str]:
    if hook.moment != "prompt" or not project.settings.get(HintSettings).prompts:
        return []
    from trajectories.parse.choices import is_substantial
    from trajectories.parse.preambles import typed_words

    prompt = next((each.text for each in hook.sightings if isinstance(each, Prompt)), "")
    if not is_substantial(prompt := typed_words(prompt)):
        return []
    from trajectories.context.hints import bearing_on, give_once

    return give_once(session, bearing_on(project, prompt, warm, session.trajectory))


def _tool_hints(project: Project, payload: ParsedHook, session: Session) -> list[str]:
    hook = payload.hook
    calls = [each for each in hook.sightings if isinstance(each, Call)]
    if hook.moment != "tool" or not calls or calls[0].tool not in ("Read", "Bash"):
        return []
    from trajectories.context.hints import give_once
    from trajectories.context.tool_hints import at_call

    return give_once(session, at_call(project, payload, calls[0], session))


@contextmanager
def _optional(project: Project) -> Iterator[None]:
    """A failure in one kind of advice must not cost the agent the rest."""
    try:
        yield
    except StoreError:
        pass
    except Exception as error:
        error_log.report(project.home, "advising", error)


def _advice(project: Project, payload: ParsedHook, session: Session, warm: bool) -> list[str]:
    hook, paragraphs = payload.hook, []
    with _optional(project):
        paragraphs += mail.deliver(project, hook, session, warm)
        paragraphs += overlap.warnings(project, payload, session)
    with _optional(project):
        paragraphs += _prompt_hints(project, hook, session, warm)
        paragraphs += _tool_hints(project, payload, session)
    with _optional(project):
        _log_hints(project, session)
    return paragraphs


def _save_what_was_said(project: Project, session: Session) -> None:
    with suppress(StoreError), project.store.transaction(_LOCK_WAIT_SECONDS):
        sessions.save_shown(project.store, session)


def text_for(project: Project, payload: ParsedHook, session: Session, warm: bool) -> str:
    """`warm`: in the worker, where models stay loaded.

    At a tool call the hook's own entry is not in the store yet. At a stop, any text forces
    another turn.
    """
    before = (len(session.shown), session.briefed)
    about_task = _about_task(project, payload.hook, session, warm)
    advice = _advice(project, payload, session, warm)
    if before != (len(session.shown), session.briefed):
        _save_what_was_said(project, session)
    # Advice is given only once, so a long brief is cut instead.
    room = max(_CONTEXT_LIMIT - sum(len(each) + 2 for each in advice), _SHORTEST_BRIEF)
    paragraphs = [clip("\n\n".join(about_task), room), *advice] if about_task else advice
    return clip("\n\n".join(paragraphs), _CONTEXT_LIMIT)
