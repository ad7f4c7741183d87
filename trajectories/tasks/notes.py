"""What a person or an agent says on purpose: chapters, decisions, notes and retrospectives."""

from __future__ import annotations

import os
from collections.abc import Sequence

import msgspec

from trajectories import lookup
from trajectories.errors import BadInput, NotFound
from trajectories.model import STORY_TYPES, Alternative, Decision, Event, Retrospective, event_id
from trajectories.project import GEMINI_VARIABLE, Project
from trajectories.store import events, sessions, stories
from trajectories.store.record import encode
from trajectories.story import decisions, story_files
from trajectories.text import one_line

TITLE_LIMIT = 500
TEXT_LIMIT = 100_000
#: The `agent` of events that a person recorded.
PERSON = "user"


def checked(project: Project, what: str, text: str, limit: int = TEXT_LIMIT) -> str:
    """Redacted, or refused if there is none of it or too much."""
    if len(text) > limit:
        raise BadInput(f"The {what} is over {limit:,} characters. Shorten it.")
    clean = project.redactor.text(text).strip()
    if not clean:
        raise BadInput(f"The {what} is empty. Give one.")
    return clean


def checked_title(project: Project, title: str) -> str:
    return one_line(checked(project, "title", title, TITLE_LIMIT), TITLE_LIMIT)


def author(project: Project) -> tuple[str, str]:
    """The caller's name and session."""
    session = sessions.calling(project.store, project.session)
    if session and session.agent:
        return session.given_name or session.agent, session.id
    named = lookup.agent_name(project, project.env)
    client = "gemini" if project.env.get(GEMINI_VARIABLE) else "agent"
    return named or (client if project.by_agent else PERSON), project.session


def require_person(project: Project) -> None:
    if project.by_agent:
        raise BadInput("That takes a person. Ask the user to run it in their own terminal.")


def checked_author(project: Project) -> tuple[str, str]:
    """As `author`, or refused if the session is not being recorded."""
    agent, session = author(project)
    if session and sessions.is_unrecorded(project.store, session):
        raise BadInput("This session is not being recorded. Start another to record again.")
    return agent, session


def checked_event(project: Project, event: Event) -> Event:
    """Redacted, or refused if it is empty or too long."""
    if len(encode(event)) > 4 * TEXT_LIMIT:
        raise BadInput(f"The {event.type} is over {TEXT_LIMIT:,} characters. Shorten it.")
    if not event.content.strip():
        raise BadInput(f"The {event.type} is empty. Give it some text.")
    return project.redactor.event(event)


def record(project: Project, event: Event, ref: str | None = None) -> Event:
    """Redact an event and add it. An empty id, time, agent or source is filled in."""
    event, store = checked_event(project, event), project.store
    with store.transaction():
        agent, session = checked_author(project)
        trajectory = lookup.find(project, ref, reading=False)
        if trajectory.foreign:
            raise BadInput(f"{trajectory.id} came in the repository's files. Import it first.")
        event.id = event.id or event_id(os.urandom(16).hex())
        event.ts, event.source = event.ts or project.now(), event.source or "manual"
        event.agent, event.session = event.agent or agent, session
        event.trajectory = trajectory.id
        store.append(events.event_record(event))
        decisions.supersede_skewed(store, event, project.now())
    if event.type in STORY_TYPES:
        story_files.refresh(project, [trajectory.id])
    return event


def chapter(project: Project, title: str, *, ref: str | None = None) -> Event:
    """End the current chapter and open another."""
    title, raw = checked_title(project, title), {"titleSource": "given"}
    return record(project, Event(id="", ts=0, type="chapter", content=title, raw=raw), ref)


def note(project: Project, text: str, *, ref: str | None = None) -> Event:
    text = checked(project, "note", text)
    return record(project, Event(id="", ts=0, type="note", content=text), ref)


def _shared_lesson(project: Project, ref: str) -> str:
    """The id of a lesson that a decision may supersede. An agent sees only its own notes."""
    caller = author(project)[0].casefold()
    owners = stories.lesson_owners(project.store, ref.strip().lower())
    ids = [id for id, owner in owners.items() if not owner or caller in (PERSON, owner)]
    if len(ids) > 1:
        raise NotFound(f"{ref!r} could be {ids[0]} or {ids[1]}. Type the whole id.")
    if not ids:
        raise NotFound(f"No lesson matches {ref[:80]!r}. `trajectory lessons` lists them.")
    if owners[ids[0]]:
        raise BadInput("A decision cannot supersede a private note. Reject the lesson instead.")
    return ids[0]


def decision(
    project: Project,
    question: str,
    chosen: str = "",
    alternatives: Sequence[str | Alternative] = (),
    reasoning: str = "",
    *,
    key: str = "",
    supersedes: str = "",
    files: Sequence[str] = (),
    ref: str | None = None,
) -> Event:
    """`key` names the topic, and `supersedes` a decision or lesson: either replaces the older."""
    if supersedes.strip().lower().startswith("les_"):
        supersedes = _shared_lesson(project, supersedes)
    elif supersedes:
        older = lookup.find_event(project, supersedes)
        if older is None or older.type != "decision":
            raise NotFound(f"{supersedes!r} is no decision. See `trajectory lessons --decisions`.")
        supersedes = older.id
    options = [Alternative(each) if isinstance(each, str) else each for each in alternatives]
    decided = Decision(
        question=checked(project, "decision's title", question),
        chosen=chosen.strip(),
        alternatives=[each for each in options if each.option.strip()],
        reasoning=reasoning.strip(),
        key=key.strip(),
        supersedes=supersedes,
    )
    event = Event(
        id="",
        ts=0,
        type="decision",
        content=decided.sentence,
        significance="high",
        files=[project.relative(path) for path in files],
        raw=msgspec.to_builtins(decided),
    )
    return record(project, event, ref)


def retrospective(project: Project, written: Retrospective, *, ref: str | None = None) -> Event:
    if written.confidence is not None and not 0 <= written.confidence <= 1:
        raise BadInput(
            f"A confidence of {written.confidence} is not from 0 to 1. Give one like 0.8."
        )
    raw = msgspec.to_builtins(msgspec.structs.replace(written, outdated=False))
    event = Event(id="", ts=0, type="retrospective", content=written.summary, raw=raw)
    return record(project, event, ref)
