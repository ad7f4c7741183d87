import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from trajectories import api
from trajectories.errors import StoreError
from trajectories.store import schema
from trajectories.store.core import CORE
from trajectories.store.log import Store

NEWER = [replace(CORE, version=CORE.version + 1)]


def test_tables_that_another_process_has_just_rebuilt_are_left_alone(project, monkeypatch):
    api.new(project, "Money")
    transaction = Store.transaction

    def after_the_other(store, wait=None):
        monkeypatch.setattr(Store, "transaction", transaction)
        with closing(Store(store.path, NEWER)) as other:
            other.execute("UPDATE trajectory SET title = 'Rebuilt once'")
        return transaction(store, wait)

    monkeypatch.setattr(Store, "transaction", after_the_other)
    with closing(Store(project.store.path, NEWER)) as store:
        assert store.column("SELECT title FROM trajectory") == ["Rebuilt once"]


def test_a_long_rebuild_is_not_waited_for(project, monkeypatch):
    api.new(project, "Money")
    monkeypatch.setattr(schema, "_LONG_LOG", 0)
    monkeypatch.setattr("trajectories.store.log._LOCK_WAIT_SECONDS", 600)
    with closing(sqlite3.connect(project.store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked"):
            Store(project.store.path, NEWER)
    with closing(Store(project.store.path, NEWER)) as store:
        assert store.column("SELECT title FROM trajectory") == ["Money"]
