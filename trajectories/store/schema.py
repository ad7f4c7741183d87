"""Bringing a database up to date, and rebuilding what derives from its log."""

from __future__ import annotations

import os
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from trajectories.errors import StoreError
from trajectories.store.migrations import STEPS
from trajectories.store.record import Projection

if TYPE_CHECKING:
    from trajectories.store.log import Store

_REPLAY_BATCH = 2000
_LONG_LOG, _SHORT_WAIT_SECONDS = 50_000, 0.5


def _outdated(store: Store) -> list[Projection]:
    built = store.local("projections") or {}
    return [each for each in store.projections if built.get(each.name) != each.version]


def _create_statements(projection: Projection) -> Iterator[str]:
    from sqlalchemy.dialects import sqlite
    from sqlalchemy.schema import CreateIndex, CreateTable, DropTable

    dialect = sqlite.dialect()
    for model in import_module(projection.tables).TABLES:
        table = model.__table__
        yield str(DropTable(table, if_exists=True).compile(dialect=dialect))
        yield str(CreateTable(table).compile(dialect=dialect))
        for index in table.indexes:
            yield str(CreateIndex(index).compile(dialect=dialect))


def _derive(store: Store, projections: list[Projection]) -> None:
    for statement in (statement for each in projections for statement in _create_statements(each)):
        store.execute(statement)
    for projection in projections:
        for kind, refresh in projection.refresh.items():
            sql = "SELECT key FROM record WHERE kind = ? GROUP BY key ORDER BY min(seq)"
            keys = store.execute(sql, kind)
            while batch := keys.fetchmany(_REPLAY_BATCH):
                refresh(store, store.records([key for (key,) in batch]))
    built = store.local("projections") or {}
    store.set_local("projections", built | {each.name: each.version for each in projections})


def rebuild(store: Store, projections: list[Projection]) -> None:
    """Drop these projections' tables and derive them again."""
    with store.transaction():
        _derive(store, projections)


def upgrade(store: Store) -> None:
    version = store.value("PRAGMA user_version")
    if version > len(STEPS):
        raise StoreError(f"{store.path} was written by a newer version. Upgrade trajectory.")
    if version < len(STEPS):
        with store.transaction():
            # Another process may have got there while this one waited for the lock.
            for step in STEPS[store.value("PRAGMA user_version") :]:
                for statement in step:
                    store.execute(statement)
            store.execute(f"PRAGMA user_version = {len(STEPS)}")
            if not store.last_seq:
                store.set_local("secure", True)
            store.set_local("origin", store.local("origin") or os.urandom(6).hex())
    if outdated := _outdated(store):
        # Before the write lock is taken, since this imports SQLModel.
        for each in outdated:
            import_module(each.tables)
        # Whoever has the lock of a long log is rebuilding it, for longer than a hook may wait.
        with store.transaction(_SHORT_WAIT_SECONDS if store.last_seq > _LONG_LOG else None):
            _derive(store, _outdated(store))
