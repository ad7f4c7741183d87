"""Whose work is it? Binding sessions to trajectories, as time passes and branches change."""

from __future__ import annotations

from bisect import bisect_right

from trajectories import lookup, times
from trajectories.git import commands as git
from trajectories.git import reflog
from trajectories.git.checkout import Checkout
from trajectories.model import Event, Trajectory, short_hash
from trajectories.parse.branch_names import issue_in_branch
from trajectories.parse.requests import is_request
from trajectories.parse.topics import title_from
from trajectories.project import Project
from trajectories.store import bindings, events, sessions, trajectories
from trajectories.store.bindings import NOWHERE
from trajectories.store.sessions import Session


class Attribution:
    """Lasts for one transaction, at the end of which `save` must be called."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = project.store
        #: Rises whenever events change hands, which outdates what others remember of them.
        self.moves = 0
        self._sessions: dict[str, Session] = {}
        self._bindings: dict[str, list[tuple[int, str]]] = {}
        self._trajectories: dict[str, Trajectory | None] = {}

    def session(self, id: str) -> Session:
        if id not in self._sessions:
            self._sessions[id] = session = sessions.get(self.store, id) or Session(id=id)
            session.trajectory = events.surviving(self.store, session.trajectory)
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

    def state(self, id: str, ts: int, stated: dict[str, object], source: str = "") -> None:
        trajectories.state(self.store, id, ts, stated, parents=[source] if source else [])
        self._trajectories.clear()

    def bindings(self, session: Session) -> list[tuple[int, str]]:
        if session.id not in self._bindings:
            self._bindings[session.id] = bindings.bindings(self.store, session.id)
        return self._bindings[session.id]

    def bound_at(self, session: Session, ts: int) -> str | None:
        """What came before its first binding goes with that one. None: it has none."""
        bindings = self.bindings(session)
        index = bisect_right(bindings, ts, key=lambda binding: binding[0])
        return bindings[max(index - 1, 0)][1] if bindings else None

    def bind(self, session: Session, since: int, trajectory: str) -> None:
        """Later bindings give way, so that it holds even after the clock has been set back."""
        later = [at for at, _ in self.bindings(session) if at > since]
        for at in (since, *later):
            bindings.bind(self.store, session.id, at, trajectory)
        del self._bindings[session.id]
        session.trajectory, session.away = trajectory, False

    def take_over(self, session: Session, since: int, trajectory: str) -> None:
        """Bind, and bring along what the session has recorded since then."""
        left = self.trajectory(session.trajectory)
        self.bind(session, since, trajectory)
        if left is None or left.id == trajectory:
            return
        clause = """trajectory = ?1 AND ts >= ?2 AND session = ?3
                    AND NOT (ts = ?2 AND type IN ('reply', 'usage'))"""
        moved = events.select(self.store, clause, left.id, since, session.id)
        events.move(self.store, [event.id for event in moved], trajectory)
        self.moves += 1
        for event in moved:
            self.title(trajectory, event)
        remains = self.store.value("SELECT 1 FROM event WHERE trajectory = ? LIMIT 1", left.id)
        if not left.named and not remains:
            self.state(left.id, since, {"merged_into": trajectory})

    def turn_start(self, session: Session, ts: int) -> int:
        """From when a change of task at `ts` counts: the turn's start, unless it has done work."""
        left = self.trajectory(session.trajectory)
        if not session.turn_at or left is None or left.status != "active":
            return ts
        worked = self.store.value(
            """SELECT 1 FROM event WHERE type IN ('file_change', 'commit', 'decision')
               AND trajectory = ? AND ts >= ? AND session = ? LIMIT 1""",
            left.id,
            session.turn_at,
            session.id,
        )
        return ts if worked else min(session.turn_at, ts)

    def holds_edits(self, trajectory: str, before: int) -> bool:
        sql = """SELECT 1 FROM event WHERE type IN ('file_change', 'commit')
                 AND trajectory = ? AND ts < ? LIMIT 1"""
        return bool(self.store.value(sql, trajectory, before))

    def title(self, trajectory: str, event: Event) -> None:
        """Title a trajectory after its first request, if nothing else has."""
        it = self.trajectory(trajectory)
        if event.type == "prompt" and it and not it.title_source and is_request(event.content):
            self.state(it.id, event.ts, {"title:prompt": title_from(event.content)}, event.id)

    def settle(self, trajectory: str, checkout: Checkout, ts: int, *, past: bool) -> None:
        """The trajectory is being worked on here now."""
        where = (checkout.worktree, checkout.branch)
        known = bindings.place_of(self.store, trajectory)
        if known and (known[:2] == where or not checkout.branch or (past and ts < known[2])):
            return
        (bindings.place if past else bindings.take_up)(self.store, trajectory, *where, ts)
        it = self.trajectory(trajectory)
        if it and not it.issues and git.is_feature_branch(checkout, checkout.branch):
            issue = issue_in_branch(checkout.branch)
            if issue:
                self.state(it.id, ts, trajectories.link_fact(issue))

    def open(self, session: Session, checkout: Checkout, ts: int, seed: str, *, past: bool) -> str:
        """An automatic trajectory, whose id is the same wherever that history is imported."""
        id = "traj_" + short_hash(seed)[:12]
        self.state(id, ts, {"started_at": ts})
        self.settle(id, checkout, ts, past=past)
        session.opened = session.opened or id
        session.mark_briefed(id)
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
        self.settle(found.id, checkout, ts, past=past)
        return found.id

    def owner(self, session: Session, event: Event, checkout: Checkout, *, past: bool) -> str:
        """The trajectory for an event that was never seen before, or NOWHERE."""
        bound = self.bound_at(session, event.ts)
        if not past and bound and event.ts < self.bindings(session)[-1][0] - times.HOUR:
            # A hook's event is never that old: the clock has been set back.
            bound = session.trajectory
        it = self.trajectory(bound or "")
        prompted = event.type in ("prompt", "message_received") and event.ts == session.turn_at
        # Where no prompt says that a turn has begun, the agent's own next call does.
        acts = bool(event.kind) and "/" not in event.agent and not past
        begins = prompted or (acts and not session.reports_prompts and not session.ended_task)
        if it is None:
            anew = bound is None or (not past and (bound == NOWHERE or begins))
        elif session.away and not it.named and prompted and is_request(event.content):
            anew = True
        elif it.lapsed and event.ts >= (it.completed_at or 0):
            if begins and not session.away:
                self.reopen(it, event.ts)
            anew = False
        else:
            ended = it.status != "active" and (not past or event.ts >= (it.completed_at or 0))
            anew = ended and begins
        if not anew:
            return it.id if it else NOWHERE
        following = next((id for at, id in self.bindings(session) if at > event.ts), "")
        if past and session.hooked_at and (led_to := self.trajectory(following)):
            # The prompt has been read after the calls that it led to.
            bindings.bind(self.store, session.id, event.ts, led_to.id)
            del self._bindings[session.id]
            return led_to.id
        joined = self.join(session, checkout, event.ts, past=past)
        if joined is None:
            joined = self.open(session, checkout, event.ts, event.id, past=past)
            self.bind(session, event.ts, joined)
        self.reopen(self.trajectory(joined), event.ts)
        return joined

    def reopen(self, it: Trajectory | None, ts: int) -> None:
        if it and it.lapsed:
            self.state(it.id, ts, trajectories.REOPENED)

    def note_branch(
        self, session: Session, checkout: Checkout, ts: int, *, past: bool, by_itself: bool
    ) -> None:
        """The session is seen on a branch. `by_itself`: it may just have switched to it."""
        before = (session.worktree, session.branch)
        if past and (ts < session.branch_at or 0 < session.hooked_at <= ts):
            return
        session.root, session.worktree = checkout.root, checkout.worktree
        if not checkout.branch:
            return
        session.branch, session.branch_at = checkout.branch, ts
        own = self.trajectory(session.trajectory)
        if own is None or not before[1] or before == (session.worktree, session.branch):
            return
        if past or by_itself or before[0] != session.worktree or not self.neighbours(session, ts):
            self._change_branch(session, own, before[1], checkout, ts, past)

    def _change_branch(
        self, session: Session, own: Trajectory, left: str, checkout: Checkout, ts: int, past: bool
    ) -> None:
        on_feature = git.is_feature_branch(checkout, checkout.branch)
        there = lookup.joinable(self.store, checkout, ts, past=past)
        placed = there and bindings.place_of(self.store, there.id)
        if there and placed and placed[1] == checkout.branch:
            session.away = False
            # A named task passes through the default branch to pull or merge.
            if there.id != own.id and (on_feature or not own.named):
                self.take_over(session, self.turn_start(session, ts), there.id)
        elif own.status != "active":
            session.away = True
        elif on_feature and (past or self._is_fresh(checkout, left, own)):
            renamed = not past and git.is_gone(checkout, left)
            since = session.request_at
            if own.named or renamed or not self.holds_edits(own.id, since):
                session.away = False
                self.settle(own.id, checkout, ts, past=past)
            else:
                seed = f"{own.id}:{checkout.branch}:{since}"
                self.take_over(session, since, self.open(session, checkout, since, seed, past=past))
        else:
            session.away = True

    def _is_fresh(self, checkout: Checkout, left: str, own: Trajectory) -> bool:
        cut = reflog.cut_from(checkout)
        made_since = cut is not None and cut.ts + times.SECOND > own.started_at
        return made_since or git.is_gone(checkout, left)
