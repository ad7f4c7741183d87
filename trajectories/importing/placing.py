"""Events from another tool's store, put in the trajectories that cover their time."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from trajectories import lookup, times
from trajectories.importing.report import Report
from trajectories.ingest import dedupe
from trajectories.ingest.chapters import Chaptering
from trajectories.ingest.recorder import file_change
from trajectories.model import Event, Rank, Trajectory, short_hash
from trajectories.parse.choices import is_request
from trajectories.parse.describe import PROMPT, Describer
from trajectories.parse.topics import title_from
from trajectories.project import Project
from trajectories.redact import PRIVATE
from trajectories.store import bindings, events, sessions, trajectories, upkeep

#: In `Trajectory.extra`: the source whose events formed it.
_FORMED_FROM = "formedFrom"
#: A silence this long ends a conversation.
_SILENCE = 30 * times.MINUTE
_PER_TRANSACTION = 1000


def _end(task: Trajectory) -> int:
    if task.status == "active":
        return task.last_at + bindings.AUTOCLOSE_AFTER
    return task.completed_at or task.last_at


def _cleaned(describer: Describer, event: Event) -> Event | None:
    if any(map(describer.excluded, event.files)):
        return None
    event.content = describer.redactor.excerpt(event.content, PROMPT).strip()
    return describer.redactor.event(event) if event.content.replace(PRIVATE, "").strip() else None


class _Placer:
    """Lasts for one transaction."""

    def __init__(self, project: Project, batch: list[Event], among: Sequence[Trajectory]) -> None:
        self._store = project.store
        first, last = batch[0].ts - _SILENCE, batch[-1].ts + _SILENCE
        self._near = {
            task.id: task for task in among if task.started_at <= last and first <= _end(task)
        }
        self._names: dict[str, set[str]] = {}
        self._grown: dict[str, Chaptering] = {}

    def names(self, trajectory: str) -> set[str]:
        """What the agents that worked on a trajectory were called on the relay."""
        if trajectory not in self._names:
            found = sessions.bound_to(self._store, trajectory)
            self._names[trajectory] = {each.given_name.casefold() for each in found} - {""}
        return self._names[trajectory]

    def _bound(self, event: Event) -> str | None:
        bound = bindings.bindings(self._store, event.session) if event.session else []
        id = bindings.bound_at(bound, event.ts)
        return None if id is None else events.surviving(self._store, id)

    def _covering(self, event: Event) -> str | None:
        """Of several, the sender's, then a recipient's, then the one last worked on."""

        def preference(task: Trajectory) -> tuple[bool, bool, int, int]:
            names = self.names(task.id) if event.type in dedupe.MESSAGES else set()
            last = upkeep.last_event_time(self._store, task.id, event.ts, event.source)
            worked = last or task.started_at
            is_sender = event.agent.casefold() in names
            return not is_sender, names.isdisjoint(_recipients(event)), -worked, -task.started_at

        found = [
            task
            for task in self._near.values()
            if task.started_at <= event.ts <= _end(task) and _FORMED_FROM not in task.extra
        ]
        return (min(found, key=preference) if len(found) > 1 else found[0]).id if found else None

    def owner(self, event: Event) -> str | None:
        """Its session's trajectory, or else the one that covers its time."""
        bound = self._bound(event)
        is_formed = bound in self._near and _FORMED_FROM in self._near[bound].extra
        return bound if bound is not None and not is_formed else self._covering(event) or bound

    def form(self, event: Event) -> Trajectory:
        """A trajectory of its own for a session, or for a conversation up to a silence."""
        for task in self._near.values() if not event.session else ():
            near = task.started_at - _SILENCE <= event.ts <= _end(task) + _SILENCE
            if near and task.extra.get(_FORMED_FROM) == event.source:
                return task
        id = "traj_" + short_hash(event.source, event.session or event.id)[:12]
        extra = {_FORMED_FROM: event.source}
        task = Trajectory(id=id, title="", status="completed", started_at=event.ts, extra=extra)
        task.completed_at, self._near[id] = event.ts, task
        stated = {"status": "completed", "lapsed": True, f"extra:{_FORMED_FROM}": event.source}
        trajectories.state(self._store, id, event.ts, stated | {"started_at": event.ts})
        if event.session:
            bindings.bind(self._store, event.session, event.ts, id)
        return task

    def grow(self, event: Event) -> None:
        """A formed trajectory gets its span, title, chapters and files from its events."""
        task = self._near.get(event.trajectory)
        if task is None or _FORMED_FROM not in task.extra:
            return
        if task.id not in self._grown:
            self._grown[task.id] = Chaptering(self._store, task.id)
        self._grown[task.id].before(event, new_session=False)
        if modified := event.as_note.get("filesModified"):
            change = file_change(event, modified)
            change.trajectory, change.session = task.id, event.session
            self._store.append(events.event_record(change))
        task.started_at = min(task.started_at, event.ts)
        task.completed_at = max(_end(task), event.ts)
        has_request = is_request(event.content)
        if not task.title_source and (has_request or not task.title):
            line = event.content if event.type == "prompt" else event.content.partition("\n")[0]
            task.title, task.title_source = title_from(line), "prompt" if has_request else ""
            stated = {"title:prompt": task.title}
            trajectories.state(self._store, task.id, event.ts, stated, parents=[event.id])

    def close(self) -> None:
        for task in (self._near[id] for id in self._grown if self._near[id].status != "active"):
            span = {"started_at": task.started_at, "completed_at": task.completed_at}
            trajectories.state(self._store, task.id, _end(task), span)


def _recipients(event: Event) -> set[str]:
    message = event.as_message
    return {str(name).casefold() for name in message.get("recipients", [message.get("to")])}


def _set_direction(event: Event, ours: set[str]) -> None:
    """Stores give a message as its sender saw it. To one of our agents, it was received."""
    reached = ours if event.as_message.get("channel") else ours & _recipients(event)
    if event.type == "message_sent" and reached and event.agent.casefold() not in ours:
        event.type = "message_received"


def _candidates(project: Project, since: int) -> list[Trajectory]:
    """Those that may have been open after `since`. The current one counts as open until now."""
    found = trajectories.worked_since(project.store, since - bindings.AUTOCLOSE_AFTER)
    current = lookup.current_in(project.store, project.checkout)
    return [*found, replace(current, last_at=project.now())] if current else found


def place(
    project: Project,
    unplaced: Sequence[Event],
    report: Report,
    *,
    only: Sequence[str] | None = None,
    agents: Sequence[str] = (),
    wait: float | None = None,
) -> None:
    """Redact and store events. Those that no trajectory covers form their own.

    `only`: leave out what belongs to none of these trajectories. `agents`: whose side to take.
    """
    store = project.store
    describer = project.describer()
    own_name = project.env.get("AGENT_RELAY_NAME", "")
    ours = {name.casefold() for name in agents or [own_name]} - {""}
    in_order = sorted(unplaced, key=lambda event: event.ts)
    for start in range(0, len(in_order), _PER_TRANSACTION):
        offered = in_order[start : start + _PER_TRANSACTION]
        batch = [clean for event in offered if (clean := _cleaned(describer, event))]
        report.left_out += len(offered) - len(batch)
        if not batch:
            continue
        with store.transaction(wait):
            before = store.last_seq
            paired = dedupe.across_sources(store, batch, observed=False)
            known = events.by_id(store, (event.id for event in batch))
            gone = store.forgotten({name for event in batch for name in (event.id, event.session)})
            placer = _Placer(
                project, batch, _candidates(project, 0 if only is None else batch[0].ts)
            )
            for event in batch:
                if stored := known.get(event.id):
                    if event.id in paired:
                        event.trajectory, event.session = stored.trajectory, stored.session
                        store.append(events.event_record(event, Rank.PARTIAL))
                    continue
                if event.id in gone or event.session in gone:
                    continue
                owner = placer.owner(event)
                if owner is None and only is None:
                    owner = placer.form(event).id
                if owner and (only is None or owner in only):
                    event.trajectory = owner
                    _set_direction(event, ours if agents else placer.names(owner) or ours)
                    placer.grow(event)
                    # Ranked below a hook's record, which saw it from the agent's own side.
                    store.append(events.event_record(event, Rank.PARTIAL))
            placer.close()
            report.tally(store, (event.id for event in batch), before, before)
