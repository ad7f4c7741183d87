"""Binding sessions to trajectories, and trajectories to branches. `transitions.py` says when.

Throughout, `past` means that the event comes from a transcript and not from a hook.
"""

from __future__ import annotations

from trajectories import lookup
from trajectories.git import commands as git
from trajectories.git.checkout import Checkout
from trajectories.model import Event, Json, Trajectory, short_hash
from trajectories.parse.branch_names import issue_in_branch
from trajectories.parse.choices import is_request
from trajectories.parse.topics import title_from
from trajectories.project import Project
from trajectories.store import bindings, events, recent, sessions, trajectories
from trajectories.store.sessions import Session


class Attribution:
    """Lasts for one transaction, at the end of which `save` must be called."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = project.store
        #: Counts the times that events were moved, so that caches of their owners can be dropped.
        self.moves = 0
        self._sessions: dict[str, Session] = {}
        self._bindings: dict[str, list[tuple[int, str]]] = {}
        self._trajectories: dict[str, Trajectory | None] = {}

    def session(self, id: str) -> Session:
        if id not in self._sessions:
            self._sessions[id] = session = sessions.get(self.store, id) or Session(id=id)
            session.assign(events.surviving(self.store, session.trajectory))
        return self._sessions[id]

    def save(self) -> None:
        for session in self._sessions.values():
            sessions.save(self.store, session)

    def watched(self) -> list[Session]:
        stored = {each.id: each for each in sessions.watched(self.store)}
        return [each for each in (stored | self._sessions).values() if each.watched]

    def neighbours(self, session: Session, ts: int) -> list[Session]:
        """The other live sessions of its worktree."""
        others = (each for each in self.watched() if each.id != session.id)
        return [each for each in others if each.worktree == session.worktree and each.is_live(ts)]

    def trajectory(self, id: str) -> Trajectory | None:
        """As it was when first asked for, so its `last_at` may lag."""
        if id not in self._trajectories:
            self._trajectories[id] = trajectories.get(self.store, id) if id else None
        return self._trajectories[id]

    def is_open_and_named(self, id: str) -> bool:
        trajectory = self.trajectory(id)
        return bool(trajectory and trajectory.named and trajectory.status == "active")

    def set_facts(self, id: str, ts: int, facts: Json, source: str = "") -> None:
        trajectories.state(self.store, id, ts, facts, parents=[source] if source else [])
        self._trajectories.clear()

    def bindings(self, session: Session) -> list[tuple[int, str]]:
        if session.id not in self._bindings:
            self._bindings[session.id] = bindings.bindings(self.store, session.id)
        return self._bindings[session.id]

    def bound_at(self, session: Session, ts: int) -> str | None:
        return bindings.bound_at(self.bindings(session), ts)

    def bound_since(self, session: Session) -> int:
        """When its latest binding begins."""
        return max((at for at, _ in self.bindings(session)), default=0)

    def insert_binding(self, session: Session, since: int, trajectory: str) -> None:
        """Bind until the next binding, which stays."""
        bindings.bind(self.store, session.id, since, trajectory)
        self._bindings.pop(session.id, None)

    def bind(self, session: Session, since: int, trajectory: str) -> None:
        """Later bindings are overwritten too, in case the clock has been set back."""
        later = [at for at, _ in self.bindings(session) if at > since]
        for at in (since, *later):
            self.insert_binding(session, at, trajectory)
        session.assign(trajectory)
        session.set_away(False)
        session.set_answering("")

    def take_over(self, session: Session, since: int, trajectory: str) -> None:
        """Bind, and bring along what the session has recorded since then."""
        left = self.trajectory(session.trajectory)
        self.bind(session, since, trajectory)
        if left is None or left.id == trajectory:
            return
        moved = recent.of_session(self.store, left.id, session.id, since)
        events.move(self.store, [event.id for event in moved], trajectory)
        self.moves += 1
        for event in moved:
            self.title(trajectory, event)
        if not left.named and not events.has_any(self.store, left.id):
            self.set_facts(left.id, since, {"merged_into": trajectory})

    def turn_start(self, session: Session, ts: int) -> int:
        """From when a change of task at `ts` counts: the turn's start, unless it has done work."""
        left = self.trajectory(session.trajectory)
        if not session.turn_at or left is None or left.status == "abandoned" or session.ended_task:
            return ts
        worked = recent.has_worked(self.store, left.id, session.id, session.turn_at)
        return ts if worked else min(session.turn_at, ts)

    def title(self, id: str, event: Event) -> None:
        """Title a trajectory after its first request, if nothing else has."""
        found = self.trajectory(id)
        if (
            event.type == "prompt"
            and found
            and not found.title_source
            and is_request(event.content)
        ):
            self.set_facts(id, event.ts, {"title:prompt": title_from(event.content)}, event.id)

    def set_place(self, id: str, checkout: Checkout, ts: int, *, past: bool) -> None:
        """Log that a trajectory is worked on here, and link the issue that the branch names."""
        where = (checkout.worktree, checkout.branch)
        known = bindings.place_of(self.store, id)
        if known and (known[:2] == where or not checkout.branch or (past and ts < known.ts)):
            return
        (bindings.place if past else bindings.take_up)(self.store, id, *where, ts)
        trajectory = self.trajectory(id)
        if (
            trajectory
            and not trajectory.issues
            and git.is_feature_branch(checkout, checkout.branch)
        ):
            issue = issue_in_branch(checkout.branch)
            if issue:
                self.set_facts(id, ts, trajectories.link_fact(issue))

    def open(self, session: Session, checkout: Checkout, ts: int, seed: str, *, past: bool) -> str:
        """An automatic trajectory, whose id is the same wherever that history is imported."""
        id = "traj_" + short_hash(seed)[:12]
        self.set_facts(id, ts, {"started_at": ts})
        self.set_place(id, checkout, ts, past=past)
        session.mark_opened(id)
        return id

    def join(self, session: Session, checkout: Checkout, ts: int, *, past: bool) -> str | None:
        """Bind to what a new session here would continue, if there is such a thing."""
        found = lookup.joinable(self.store, checkout, ts, past=past)
        if found is None:
            return None
        if session.trajectory and not past:
            # Having finished its own task, a session does not take up its neighbour's.
            held = {each.trajectory for each in self.neighbours(session, ts)}
            if found.id in held and found.id != session.trajectory:
                return None
        self.bind(session, ts, found.id)
        self.set_place(found.id, checkout, ts, past=past)
        return found.id

    def reopen(self, trajectory: Trajectory, ts: int) -> None:
        if trajectory.status != "active":
            self.set_facts(trajectory.id, ts, trajectories.REOPENED)
