"""Recognising what a session does, and acting on it by `states.TRANSITIONS`.

Throughout, `past` means that the event comes from a transcript and not from a hook.
"""

from __future__ import annotations

import os

from trajectories import lookup, times
from trajectories.git import commands as git
from trajectories.git import reflog
from trajectories.git.checkout import Checkout, find_checkout
from trajectories.ingest import states
from trajectories.ingest.attribution import Attribution
from trajectories.ingest.states import Action, State, Trigger
from trajectories.model import Event, Trajectory
from trajectories.parse.branch_commands import BranchSteps, branch_steps
from trajectories.parse.choices import is_request
from trajectories.patterns import regex
from trajectories.store import bindings, events, recent
from trajectories.store.bindings import NOWHERE
from trajectories.store.sessions import Session

#: The types of event that begin a turn.
_PROMPTS = ("prompt", "message_received")
_OWN_COMMAND = regex(r"/trajectory:(?:status|why|search|complete)\b")
_CHANGES = ("file_change", "commit")


class Transition:
    """One session, seen in a checkout at one time."""

    def __init__(
        self, attribution: Attribution, session: Session, checkout: Checkout, ts: int, *, past: bool
    ) -> None:
        self.attribution, self.store, self.session = attribution, attribution.store, session
        self.checkout, self.ts, self.past = checkout, ts, past
        #: Hooks or later lines have already told where the session was and what it did.
        self._stale = past and (ts < session.branch_at or 0 < session.hooked_at <= ts)

    def _state(self, bound: str | None) -> tuple[Trajectory | None, State]:
        own = self.attribution.trajectory(bound or NOWHERE)
        if own is None:
            return None, states.without_trajectory(bound, past=self.past)
        here = self.checkout.on(self.session.branch)
        in_review = own.status != "active" and lookup.is_unfinished(self.store, here, own)
        return own, states.in_trajectory(
            own, self.ts, away=self.session.away, past=self.past, in_review=in_review
        )

    def _joinable(self) -> Trajectory | None:
        return lookup.joinable(self.store, self.checkout, self.ts, past=self.past)

    def _branch_of(self, task: Trajectory) -> str:
        place = bindings.place_of(self.store, task.id)
        return place.branch if place else ""

    def _has_branch(self, task: Trajectory) -> bool:
        return git.is_feature_branch(self.checkout, self._branch_of(task))

    def start_session(self, cause: str, earlier: Session | None) -> None:
        """`earlier`: the session that ran in the same client before a `/clear` or a fork."""
        attribution, session = self.attribution, self.session
        trigger = self._start_trigger(cause, earlier)
        if trigger is Trigger.TASK_WAITS:
            session.clear_branch()
        self._note_branch()
        own, state = self._state(session.trajectory or None)
        action = states.action_for(state, trigger)
        if action is Action.JOIN:
            attribution.join(session, self.checkout, self.ts, past=False)
        elif action is Action.INHERIT and earlier:
            attribution.bind(session, self.ts, earlier.trajectory)
        elif action is Action.REOPEN and own:
            attribution.reopen(own, self.ts)

    def _start_trigger(self, cause: str, earlier: Session | None) -> Trigger:
        if cause == "compact":
            return Trigger.COMPACTED
        own = self.attribution.trajectory(self.session.trajectory)
        if own:
            found = None if own.named else self._joinable()
            waits = found and found.named and not recent.has_session_events(self.store, found.id)
            return Trigger.TASK_WAITS if waits else Trigger.OPENED
        task = earlier and self.attribution.trajectory(earlier.trajectory)
        if task and self.attribution.is_open_and_named(task.id):
            left = self._has_branch(task) and self.checkout.branch not in (
                "",
                self._branch_of(task),
            )
            return Trigger.OPENED if left else Trigger.SUCCEEDS
        return Trigger.OPENED

    def follow(self, event: Event) -> str:
        """The trajectory for an event of the session, or NOWHERE."""
        session, steps = self.session, branch_steps(event)
        if self.past:
            session.seen_in_transcript(event.ts)
        if event.type in _PROMPTS and (not self.past or event.ts >= session.turn_at):
            is_own = _OWN_COMMAND.match(event.content) is not None
            session.begin_turn(
                event.ts, is_request=is_request(event.content), is_own_command=is_own
            )
        # A subagent may have a worktree of its own, which does not move its session.
        if event.by_subagent and session.root:
            return self._owner(event, steps)
        after = self.checkout
        self.checkout = after.on(self._branch_during(steps))
        self._note_branch(switched=steps.switches)
        owner = self._owner(event, steps)
        if steps.leaves and not self.past:
            self.checkout, self.ts = after, self.ts + 1
            self._note_branch(switched=True, committed=True)
        return owner

    def follow_edit(self, call: Event) -> str:
        """As `follow`, for a call that has been followed already."""
        return self._owner(call, BranchSteps())

    def _branch_during(self, steps: BranchSteps) -> str:
        """Where a command commits. A hook sees the branch after it, and a transcript before."""
        checkout, name = self.checkout, steps.commits_on
        if not (self.past or steps.leaves):
            return checkout.branch
        if name and (steps.creates or not git.is_gone(checkout, name)):
            return self.attribution.project.redacted(checkout.on(name)).branch
        return checkout.branch if self.past else self.session.branch

    def _owner(self, event: Event, steps: BranchSteps) -> str:
        attribution, session = self.attribution, self.session
        bound = attribution.bound_at(session, event.ts)
        if not self.past and bound and event.ts < attribution.bound_since(session) - times.HOUR:
            # A hook's event is never that old: the clock has been set back.
            bound = session.trajectory
        own, state = self._state(bound)
        if own and steps.merges:
            names = {word.removeprefix("origin/") for word in steps.merges}
            if self._branch_of(own) in names:
                session.begin_merge()
        trigger = self._event_trigger(own, state, event)
        if trigger in (Trigger.EDIT, Trigger.COMMIT):
            session.set_answering("")
        elif session.in_own_command:
            trigger = Trigger.OWN_COMMAND
        action = states.action_for(state, trigger)
        if action is Action.START:
            return self._start(event)
        if own is None:
            return NOWHERE
        if action is Action.SPLIT_OFF:
            self._split_off(own)
            return session.trajectory
        if action is Action.REOPEN:
            attribution.reopen(own, event.ts)
        elif action is Action.SETTLE and own.named and not self._has_branch(own):
            attribution.set_place(own.id, self.checkout, self.ts, past=self.past)
        answers = event.type == "reply" and event.ts >= attribution.bound_since(session)
        asked_in = attribution.trajectory(session.answering) if answers else None
        return (asked_in or own).id

    def _event_trigger(self, own: Trajectory | None, state: State, event: Event) -> Trigger:
        session = self.session
        if event.type in _PROMPTS and event.ts == session.turn_at:
            if (
                own
                and state is State.MERGED
                and not recent.has_prompted(self.store, own.id, session.id)
            ):
                return Trigger.REQUEST
            automatic = own and not own.named
            return Trigger.REQUEST if automatic and is_request(event.content) else Trigger.TURN
        if not event.kind or (session.ended_task and not session.away):
            return Trigger.EVENT
        # Where no prompt says that a turn has begun, the agent's own next call does.
        begins = not (
            event.by_subagent or self.past or session.reports_prompts or session.ended_task
        )
        if begins and states.action_for(state, Trigger.TURN) is not Action.STAY:
            return Trigger.TURN
        if self._stale or session.merging or self.checkout.worktree != session.worktree:
            return Trigger.EVENT
        if not all(map(os.path.isabs, event.as_call.get("changed", ()))):
            return Trigger.EDIT
        commits = event.kind == "commit" and event.outcome == "ok" and not session.ended_task
        return Trigger.COMMIT if commits and own and self._is_clean(own) else Trigger.EVENT

    def _is_clean(self, task: Trajectory) -> bool:
        """Whether it has committed since it last changed a file."""
        change, commit = (events.latest(self.store, task.id, type) for type in _CHANGES)
        return change is None or bool(commit and commit.ts >= change.ts)

    def _start(self, event: Event) -> str:
        attribution, session = self.attribution, self.session
        following = next((id for at, id in attribution.bindings(session) if at > event.ts), "")
        if self.past and session.hooked_at and attribution.trajectory(following):
            # The prompt has been read after the calls that it led to.
            attribution.insert_binding(session, event.ts, following)
            return following
        joined = attribution.join(session, self.checkout, event.ts, past=self.past)
        if joined is None:
            joined = attribution.open(session, self.checkout, event.ts, event.id, past=self.past)
            attribution.bind(session, event.ts, joined)
        found = attribution.trajectory(joined)
        if found and found.lapsed:
            attribution.reopen(found, event.ts)
        return joined

    def _note_branch(self, *, switched: bool = False, committed: bool = False) -> None:
        """`switched`: its command may change the branch. `committed`: after making a commit."""
        session, checkout = self.session, self.checkout
        if self._stale:
            return
        worktree, left = session.worktree, session.branch
        session.enter(checkout.root, checkout.worktree, checkout.branch, self.ts)
        if not (left and checkout.branch) or (worktree, left) == (session.worktree, session.branch):
            return
        # In a shared worktree, another session may be the one that changed the branch.
        by_itself = self.past or switched or worktree != session.worktree
        if by_itself or not self.attribution.neighbours(session, self.ts):
            self._change_branch(left, committed)

    def _change_branch(self, left: str, committed: bool) -> None:
        attribution, session = self.attribution, self.session
        own, state = self._state(session.trajectory)
        if own is None:
            return
        there = self._joinable()
        there = there if there and self._branch_of(there) == self.checkout.branch else None
        action = states.action_for(state, self._branch_trigger(own, there, left))
        session.changed_branch(self.ts, away=action is Action.LEAVE)
        if action is Action.SWITCH and there:
            since = self.ts if committed else attribution.turn_start(session, self.ts)
            if committed:
                attribution.bind(session, since, there.id)
            else:
                attribution.take_over(session, since, there.id)
            # Its closing reply tells of the work that it has left, unless it does more here.
            session.set_answering(own.id if 0 < session.turn_at < since else "")
        elif action is Action.BRANCH_OFF:
            self._branch_off(own, left, committed)

    def _branch_trigger(self, own: Trajectory, there: Trajectory | None, left: str) -> Trigger:
        checkout = self.checkout
        on_feature = git.is_feature_branch(checkout, checkout.branch)
        # A named task passes through the default branch to pull or merge.
        if there and there.id != own.id and (on_feature or not own.named):
            return Trigger.TASK_BRANCH
        if self._branch_of(own) == checkout.branch:
            return Trigger.OWN_BRANCH
        if not on_feature:
            return Trigger.OTHER_BRANCH
        cut = None if self.past else reflog.cut_from(checkout)
        is_new = self.past or (cut and cut.ts + times.SECOND > own.started_at)
        return Trigger.NEW_BRANCH if is_new or git.is_gone(checkout, left) else Trigger.OTHER_BRANCH

    def _request_start(self) -> int:
        return min(
            max(self.session.request_at, self.attribution.bound_since(self.session)), self.ts
        )

    def _branch_off(self, own: Trajectory, left: str, committed: bool) -> None:
        store, checkout, since = self.store, self.checkout, self._request_start()
        if self._has_branch(own) and (
            committed or recent.has_worked(store, own.id, self.session.id, since, ["commit"])
        ):
            since = self.ts
        cut = None if self.past else reflog.cut_from(checkout)
        renamed = not self.past and left == self._branch_of(own) and git.is_gone(checkout, left)
        if renamed or lookup.carries_on(store, own, checkout, cut.parent if cut else left, since):
            self.attribution.set_place(own.id, checkout, self.ts, past=self.past)
        else:
            self._move_to_new(own, since)

    def _split_off(self, own: Trajectory) -> None:
        attribution, store, session = self.attribution, self.store, self.session
        asked_at = self._request_start()
        starts = (at for at in (asked_at, session.moved_at) if at >= asked_at)
        unworked = (
            at for at in starts if not recent.has_worked(store, own.id, session.id, at, _CHANGES)
        )
        since = next(unworked, self.ts)
        there = self._joinable()
        begun = self._has_branch(own) or recent.has_edits(store, own.id, self.ts)
        fresh = own.status == "active" and not begun
        same = lookup.is_same_issue(own, self.checkout)
        if there and there.id != own.id:
            attribution.take_over(session, since, there.id)
            attribution.set_place(there.id, self.checkout, self.ts, past=self.past)
        elif (same and session.away and own.status != "abandoned") or (fresh and same is None):
            attribution.reopen(own, self.ts)
            attribution.set_place(own.id, self.checkout, self.ts, past=self.past)
            session.set_away(False)
        else:
            self._move_to_new(own, since)

    def _move_to_new(self, own: Trajectory, since: int) -> None:
        seed = f"{own.id}:{self.checkout.branch}:{since}"
        opened = self.attribution.open(self.session, self.checkout, since, seed, past=self.past)
        self.attribution.take_over(self.session, since, opened)


def changed_by_command(attribution: Attribution, call: Event, changed: list[str]) -> None:
    """A recorded command has turned out to change files. Updates `call.trajectory`."""
    session = attribution.session(call.session)
    own = attribution.trajectory(session.trajectory)
    if (
        own is None
        or own.id != call.trajectory
        or max(session.moved_at, session.request_at) > call.ts
    ):
        return
    if not own.lapsed and (own.completed_at or -1) >= session.request_at:
        # It was ended during this request, whose remaining work stays with it.
        return
    call.as_call["changed"] = changed
    checkout = find_checkout(session.root).on(session.branch)
    call.trajectory = Transition(attribution, session, checkout, call.ts, past=False).follow_edit(
        call
    )
