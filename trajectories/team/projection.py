"""The tables of waiting messages and planned tasks: their queries, and how they are filled."""

from __future__ import annotations

from collections.abc import Mapping

from trajectories.model import PLANNED, Rank
from trajectories.store import trajectories
from trajectories.store.log import IN_LIST, Store
from trajectories.store.messages import Letter, Receipt, message_key, read_body
from trajectories.store.record import Projection, Record, encode

WAITING_MAIL = """
    SELECT key, seq FROM mail WHERE recipient = ?1 AND session != ?2
    UNION ALL
    SELECT key, seq FROM mail WHERE recipient = '*' AND seq > ?3 AND ts > ?4 AND session != ?2
    ORDER BY seq LIMIT 10"""


def waiting_mail(
    store: Store, address: str, session: str, after: int, since: int
) -> list[tuple[str, int]]:
    """`after`, a place in the log, and the time `since` bound only the messages to everybody."""
    return store.rows(WAITING_MAIL, address, session, after, since)


def undelivered(store: Store) -> dict[str, int]:
    """How many messages wait for each name."""
    sql = "SELECT recipient, count(*) FROM mail WHERE recipient < '*' OR recipient > '*' GROUP BY 1"
    return dict(store.rows(sql))


def planned_ids(store: Store) -> list[str]:
    return store.column("SELECT trajectory FROM planned ORDER BY clock, trajectory")


def message_id(store: Store, typed: str) -> str:
    """The id, if it is a message's. One sent with no current task, or synced, has no event here."""
    id = typed.strip().lower()
    return id if any(store.records([message_key(id)]).values()) else ""


def _refresh_mail(store: Store, changed: Mapping[str, list[Record]]) -> None:
    store.execute(f"DELETE FROM mail WHERE key {IN_LIST}", encode(list(changed)))
    for key, records in changed.items():
        bodies = [read_body(record.body) for record in records]
        letters = [body for body in bodies if isinstance(body, Letter)]
        if letters and Receipt() not in bodies:
            first = records[0]
            row = (key, letters[0].to.casefold(), first.seq, first.ts, first.session)
            store.execute("INSERT INTO mail VALUES (?, ?, ?, ?, ?)", *row)


def _refresh_planned(store: Store, changed: Mapping[str, list[Record]]) -> None:
    store.execute(f"DELETE FROM planned WHERE trajectory {IN_LIST}", encode(list(changed)))
    fact = f"extra:{PLANNED}"
    for key, records in changed.items():
        own = (record for record in records if record.rank != Rank.FOREIGN)
        plans = [record.clock for record in own if f'"{fact}":true' in record.body]
        stated = trajectories.merged_facts(records) if plans else {}
        if stated.get(fact) and not stated.get("merged_into"):
            store.execute("INSERT INTO planned VALUES (?, ?)", key, max(plans))


TEAM = Projection(
    "team",
    1,
    "trajectories.team.tables",
    {"message": _refresh_mail, "trajectory": _refresh_planned},
)
