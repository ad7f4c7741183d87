"""The projection that every project has."""

from __future__ import annotations

from collections.abc import Mapping

from trajectories.store import bindings, events, trajectories
from trajectories.store.log import Store
from trajectories.store.record import Projection, Record, decode


def _refresh_tombstones(store: Store, changed: Mapping[str, list[Record]]) -> None:
    ids = [name for records in changed.values() for each in records for name in decode(each.body)]
    store.execute_many("INSERT OR IGNORE INTO tombstone VALUES (?)", [(id,) for id in ids if id])


CORE = Projection(
    "core",
    4,
    "trajectories.store.tables",
    {
        "tombstone": _refresh_tombstones,
        "trajectory": trajectories.refresh,
        "event": events.refresh,
        "binding": bindings.refresh_bindings,
        "place": bindings.refresh_places,
    },
)
