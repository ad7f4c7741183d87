"""Queries for importing, forgetting and checking a store."""

from __future__ import annotations

from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode


def merged_among(store: Store, ids: list[str]) -> list[str]:
    """Those of these trajectories that were merged into another."""
    sql = f"SELECT id FROM trajectory WHERE id {IN_LIST} AND merged_into != ''"
    return store.column(sql, encode(ids))
