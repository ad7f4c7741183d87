"""Claiming a planned task on the server, so that no two machines get the same one."""

from __future__ import annotations

import os

from trajectories.errors import BadSettings, RemoteError
from trajectories.project import Project
from trajectories.store import trajectories
from trajectories.store.record import Record, new_record
from trajectories.sync.exchange import Exchange, exchange
from trajectories.tasks.lifecycle import Outcome
from trajectories.team import plans, queue

#: Each lost try means that someone else got a task.
_TRIES = 100


def _claim_record(project: Project, id: str) -> Record:
    """Stamped but not yet stored: it counts only once the server has it."""
    store, now = project.store, project.now()
    salt = os.urandom(8).hex()
    record = new_record(
        "trajectory", id, now, trajectories.claimed(now), audience="story", trajectory=id, salt=salt
    )
    record.origin, record.clock = store.origin, (store.local("clock") or 0) + 1
    return record


def _won(project: Project, note: str) -> str:
    """The task of the caller's last claim, if that reached the server and is not yet begun."""
    task, claim = project.store.local(note) or ("", "")
    arrived = any(record.id == claim for record in project.store.records([task])[task])
    it = trajectories.get(project.store, task) if arrived else None
    return it.id if it and it.status == "active" else ""


def _claim(project: Project, talk: Exchange) -> Outcome:
    store = project.store
    note = f"claiming:{project.session or project.checkout.worktree}"
    for _ in range(_TRIES):
        head = talk.meet(asked=False)
        talk.both_ways(head)
        # The answer to a claim can be lost after its commit. The next try then finds it here.
        won = _won(project, note)
        if not won:
            if not head.writable:
                raise RemoteError("A read-only member cannot claim a task. Ask for write access.")
            record = _claim_record(project, plans.first_ready(store).id)
            with store.transaction():
                store.set_local(note, [record.key, record.id])
            if not talk.push_unless_changed(record):
                continue
            store.append(record)
            won = record.key
        with store.transaction():
            store.set_local(note, None)
            return queue.begin(project, won)
    raise RemoteError("Others claimed every task first. Try again.")


def claim(project: Project) -> Outcome | None:
    """None if no machine shares this project, so that the claim is this one's own affair."""
    try:
        with exchange(project) as talk:
            outcome = _claim(project, talk) if talk.is_known() else None
    except (RemoteError, BadSettings) as error:
        raise type(error)(
            f"No task was claimed, since only the sync server can give one out. {error} "
            "To work without it, use `trajectory switch ID` or `trajectory sync --off`."
        ) from None
    if outcome:
        outcome.remarks += talk.report.remarks
    return outcome
