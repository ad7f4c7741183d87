"""Sending a message to another agent of the project."""

from __future__ import annotations

import os

from msgspec import Struct

from trajectories import lookup
from trajectories.errors import BadInput
from trajectories.model import Event, event_id
from trajectories.parse.relay_lines import fingerprint
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import events, sessions
from trajectories.store.messages import EVERYBODY, TERMINAL, TEXT_LIMIT, post
from trajectories.tasks import notes
from trajectories.text import one_line, some

_THREAD = regex(r"[\w-]{1,80}")


class Sent(Struct, kw_only=True):
    id: str
    sender: str
    to: str
    #: The live sessions on this machine that it is for.
    live: list[str]
    #: What becomes of it, in a sentence.
    remark: str


def _remark(id: str, to: str, live: list[str], others: list[str], synced: bool) -> str:
    after_sync = " It goes to other machines at the next sync." if synced else ""
    if live:
        return f"Sent to {some(live, 10)}.{after_sync}"
    if to == EVERYBODY:
        return f"No other session is live on this machine.{after_sync or ' Nobody will get it.'}"
    here = f" Live now: {some(others, 10)}." if others else ""
    waits = f"No session called {to} is live here, so the message waits for one."
    return f"{waits}{here}{after_sync} `trajectory forget {id}` takes it back."


def send(project: Project, to: str, text: str, thread: str, *, synced: bool) -> Sent:
    """`synced`: the project is shared with other machines."""
    to = sessions.tidy_name(notes.checked(project, "name", to, 60).removeprefix("@"))
    text, thread = notes.checked(project, "message", text, TEXT_LIMIT), thread.strip()
    if thread and not _THREAD.fullmatch(thread):
        raise BadInput(f"{one_line(thread, 40)!r} is no thread. Use letters, digits, _ and -.")
    store = project.store
    with store.transaction():
        own = sessions.calling(store, project.session)
        if project.session and sessions.is_unrecorded(store, own.id if own else project.session):
            raise BadInput("This session is not being recorded. Send from another.")
        named = lookup.agent_name(project, project.env)
        sender = own.name if own else named or TERMINAL
        running = sessions.live(store, project.now())
        others = [each for each in running if not own or each.id != own.id]
        live = [each.name for each in others if to.casefold() in (EVERYBODY, each.address)]
        if own and not live and to.casefold() == own.address:
            raise BadInput(f"{to} is this session. See the others with `trajectory status`.")
        raw = {"from": sender, "to": to, "thread": project.redactor.text(thread)}
        current = lookup.current(project)
        event = Event(
            id=event_id(os.urandom(16).hex()),
            ts=project.now(),
            type="message_sent",
            content=text,
            source="manual",
            agent=notes.author(project)[0],
            session=own.id if own else "",
            trajectory=current.id if current else "",
            significance="medium",
            raw={k: v for k, v in raw.items() if v} | {"fingerprint": fingerprint(text)},
        )
        if current:
            store.append(events.event_record(event))
        post(store, event, sender)
    remark = _remark(event.id, to, live, [each.name for each in others], synced)
    return Sent(id=event.id, sender=sender, to=to, live=live, remark=remark)
