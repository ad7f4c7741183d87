"""Waiting messages and planned tasks, derived from the log."""

from __future__ import annotations

from collections.abc import Mapping

from trajectories.model import PLANNED, Rank
from trajectories.store import trajectories
from trajectories.store.log import IN_LIST, Store
from trajectories.store.messages import Letter, Receipt, message_key, read_body
from trajectories.store.record import Projection, Record, encode


def message_id(store: Store, typed: str) -> str:
    """If it is a message's id. One sent with no current trajectory, or from afar, has no event."""
    id = typed.strip().lower()
    return id if store.value("SELECT 1 FROM record WHERE key = ?", message_key(id)) else ""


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
        plans = [r.clock for r in records if f'"{fact}":true' in r.body and r.rank != Rank.FOREIGN]
        stated = trajectories.merged_facts(records) if plans else {}
        if stated.get(fact) and not stated.get("merged_into"):
            store.execute("INSERT INTO planned VALUES (?, ?)", key, max(plans))


TEAM = Projection(
    "team",
    1,
    "trajectories.team.tables",
    {"message": _refresh_mail, "trajectory": _refresh_planned},
)
