"""Claiming a planned task on the server, so that no two machines get the same one."""

from __future__ import annotations

import os

from trajectories.errors import RemoteError
from trajectories.project import Project
from trajectories.store import trajectories
from trajectories.store.record import Record, new_record
from trajectories.sync.exchange import Exchange
from trajectories.tasks.lifecycle import Outcome
from trajectories.team import plans, queue

#: Each lost try means that someone else got a task.
_TRIES = 100


def _claim_record(project: Project, id: str) -> Record:
    """Not yet stored: it counts only once the server has it."""
    store, now = project.store, project.now()
    salt = os.urandom(8).hex()
    record = new_record(
        "trajectory", id, now, trajectories.claimed(now), audience="story", trajectory=id, salt=salt
    )
    record.origin, record.clock = store.origin, (store.local("clock") or 0) + 1
    return record


def _won(project: Project, state_key: str) -> str:
    """The task of the caller's last claim, if that reached the server and is not yet begun."""
    task, claim = project.store.local(state_key) or ("", "")
    arrived = any(record.id == claim for record in project.store.records([task])[task])
    claimed = trajectories.get(project.store, task) if arrived else None
    return claimed.id if claimed and claimed.status == "active" else ""


def claim(project: Project, exchange: Exchange) -> Outcome:
    store = project.store
    state_key = f"claiming:{project.session or project.checkout.worktree}"
    for _ in range(_TRIES):
        head = exchange.find_project(asked=False)
        exchange.pull_and_push(head)
        # The answer to a claim can be lost after its commit. The next try then finds it here.
        won = _won(project, state_key)
        if not won:
            if not head.writable:
                raise RemoteError("A read-only member cannot claim a task. Ask for write access.")
            record = _claim_record(project, plans.first_ready(store).id)
            with store.transaction():
                store.set_local(state_key, [record.key, record.id])
            if not exchange.push_unless_changed(record):
                continue
            store.append(record)
            won = record.key
        with store.transaction():
            store.set_local(state_key, None)
            return queue.begin(project, won)
    raise RemoteError("Others claimed every task first. Try again.")
