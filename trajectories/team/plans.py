"""Reading the queue: what is planned, and what each task waits for."""

from __future__ import annotations

from trajectories.errors import NotFound
from trajectories.model import Trajectory
from trajectories.store import trajectories
from trajectories.store.log import Store
from trajectories.team.projection import planned_ids
from trajectories.text import count, one_line, some

#: In `Trajectory.extra`: the ids of the tasks that come first.
AFTER = "after"


def planned(store: Store) -> list[Trajectory]:
    """In the order of planning."""
    found = (trajectories.get(store, id) for id in planned_ids(store))
    return [task for task in found if task and task.status == "active"]


def _ids_before(task: Trajectory) -> list[str]:
    ids = task.extra.get(AFTER)
    return [str(id) for id in ids] if isinstance(ids, list) else []


def tasks_before(store: Store, task: Trajectory) -> list[Trajectory]:
    found = (trajectories.get(store, id) for id in _ids_before(task))
    return [each for each in found if each and each.id != task.id and not each.foreign]


def _waits_for(store: Store, task: Trajectory, target: str) -> bool:
    """Only a merge can make a cycle, since a task can name only those that exist."""
    seen, waiting = {task.id}, [task]
    while waiting:
        before = tasks_before(store, waiting.pop())
        fresh = [each for each in before if each.planned and each.id not in seen]
        seen.update(each.id for each in fresh)
        waiting += fresh
    return target in seen


def blockers(store: Store, task: Trajectory) -> dict[str, str]:
    """The tasks that hold it up, with the state of each. A forgotten one does not."""
    ids = _ids_before(task)
    found = {}
    for id in sorted(set(ids) - store.forgotten(ids)):
        other = trajectories.get(store, id)
        if other is None or other.foreign:
            found[id] = "not on this machine"
        elif other.status != "completed" and not _waits_for(store, other, task.id):
            found[other.id] = other.state
    return found


def first_ready(store: Store) -> Trajectory:
    waiting = planned(store)
    if not waiting:
        raise NotFound('No task is planned. Plan one with `trajectory new --later "TITLE"`.')
    for task in waiting:
        if not blockers(store, task):
            return task
    first = waiting[0]
    causes = some([f"{id} ({state})" for id, state in blockers(store, first).items()])
    raise NotFound(
        f'{count(len(waiting), "task")} planned, but none is ready: "{one_line(first.title, 60)}" '
        f"waits for {causes}. Complete that, or start anyway with `trajectory switch {first.id}`."
    )
