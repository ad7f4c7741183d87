"""Whether a session has mail. Every hook asks, so this is one indexed query."""

from __future__ import annotations

from trajectories import times
from trajectories.sightings import Hook
from trajectories.store.log import Store
from trajectories.store.sessions import Session
from trajectories.team import projection

#: Both count from the user's last prompt, so two agents cannot keep each other running.
MOST_STOP_DELIVERIES = 5
MOST_DELIVERIES = 25
#: Older messages to everybody are not delivered, since a first sync brings all of them.
_BROADCAST_LASTS = times.DAY


def is_listening(hook: Hook, session: Session) -> bool:
    if hook.subagent or hook.moment == "subagent-start":
        return False
    if hook.moment == "stop":
        # Another turn replaces a headless run's result. Only one with a name expects mail.
        expected = hook.attended or bool(session.given_name)
        if not expected or session.mail.stop_deliveries >= MOST_STOP_DELIVERIES:
            return False
    return session.mail.deliveries < MOST_DELIVERIES


def waiting(store: Store, session: Session, now: int) -> list[tuple[str, int]]:
    """The key and place in the log of its first few messages."""
    since = now - _BROADCAST_LASTS
    return projection.waiting_mail(store, session.address, session.id, session.mail.read_to, since)


def owed(hook: Hook, session: Session, warm: bool) -> list[str]:
    """The keys of messages that the worker took for a hook which then stopped waiting for it."""
    mail = session.mail
    asks_again = not warm and mail.handed_at == hook.stamp
    return mail.handed if mail.missed or asks_again else []
