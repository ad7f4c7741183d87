"""Whether a session has mail. Every hook asks, so this is one indexed query."""

from __future__ import annotations

from trajectories import times
from trajectories.sightings import Hook
from trajectories.store.log import Store
from trajectories.store.sessions import Session

#: Both count from the user's last prompt, so two agents cannot keep each other running.
MOST_WAKINGS = 5
MOST_DELIVERIES = 25
#: A first sync brings every message to everybody that there ever was.
_BROADCAST_LASTS = times.DAY
_AT_ONCE = 10

WAITING = f"""
    SELECT key, seq FROM mail WHERE recipient = ?1 AND session != ?2
    UNION ALL
    SELECT key, seq FROM mail WHERE recipient = '*' AND seq > ?3 AND ts > ?4 AND session != ?2
    ORDER BY seq LIMIT {_AT_ONCE}"""


def is_listening(hook: Hook, session: Session) -> bool:
    if hook.subagent or hook.moment == "subagent-start":
        return False
    if hook.moment == "stop":
        # Another turn replaces a headless run's result. Only one with a name expects mail.
        expected = hook.attended or bool(session.given_name)
        if not expected or session.mail.stop_deliveries >= MOST_WAKINGS:
            return False
    return session.mail.deliveries < MOST_DELIVERIES


def waiting(store: Store, session: Session, now: int) -> list[tuple[str, int]]:
    """The key and place in the log of its first few messages."""
    since = now - _BROADCAST_LASTS
    return store.rows(WAITING, session.address, session.id, session.mail.read_to, since)


def undelivered(store: Store) -> dict[str, int]:
    sql = "SELECT recipient, count(*) FROM mail WHERE recipient < '*' OR recipient > '*' GROUP BY 1"
    return dict(store.rows(sql))


def owed(hook: Hook, session: Session, warm: bool) -> list[str]:
    """The keys of messages that the worker took for a hook which then stopped waiting for it."""
    mail = session.mail
    asks_again = not warm and mail.handed_at == hook.stamp
    return mail.handed if mail.missed or asks_again else []
