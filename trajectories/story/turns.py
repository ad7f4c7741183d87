"""A trajectory as turns: a request, the changes that followed, and what the agent said of them."""

from __future__ import annotations

import os
from collections.abc import Iterable

from msgspec import Struct

from trajectories.model import Event


class Turn(Struct):
    request: Event | None = None
    #: The lead agent's.
    replies: list[Event] = []
    #: The files that each step changed, less those that were undone.
    changes: list[Event] = []


def changed_in_checkout(event: Event) -> list[str]:
    """An agent's plans, memories and scratch files lie outside it, and are no part of the work."""
    paths = event.files if event.type == "file_change" else []
    return [path for path in paths if not os.path.isabs(path)]


def size_of(events: Iterable[Event]) -> float:
    """How much work they hold. Another edit to the same file counts for less than another file."""
    paths = [path for event in events for path in changed_in_checkout(event)[:10]]
    return len(set(paths)) + len(paths) / 2


def turns_of(events: list[Event]) -> list[Turn]:
    turns: list[Turn] = []
    # A subagent's transcript may be imported without its parent's.
    has_lead = any(event.type == "reply" and not event.by_subagent for event in events)
    for event in events:
        asks = event.type == "prompt" and not event.by_subagent
        if asks or not turns:
            turns.append(Turn(event if asks else None))
        if event.type == "reply" and not (has_lead and event.by_subagent):
            turns[-1].replies.append(event)
        elif changed_in_checkout(event):
            turns[-1].changes.append(event)
    return turns


def closing_replies(turn: Turn) -> list[Event]:
    """What the agent said after the turn's last change, the latest first."""
    done_at = turn.changes[-1].ts if turn.changes else 0
    return [reply for reply in reversed(turn.replies) if reply.ts >= done_at]
