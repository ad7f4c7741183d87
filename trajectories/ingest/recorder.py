"""Observations into the log: each event once, in its trajectory, with what follows from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from trajectories import times
from trajectories.git.checkout import Checkout
from trajectories.ingest import answers, dedupe, fixes, reverts, rewinds
from trajectories.ingest.attribution import Attribution
from trajectories.ingest.chapters import Chaptering
from trajectories.ingest.transitions import Transition
from trajectories.model import Event, Json, Rank, event_id, lead_agent
from trajectories.parse.observations import Observation
from trajectories.project import Project
from trajectories.store import events, messages, recent
from trajectories.store.bindings import NOWHERE
from trajectories.store.sessions import Session
from trajectories.story import decisions, steps
from trajectories.text import some

#: A `->relay:` line in an older reply is history, and is not delivered.
_DELIVERED_FOR = 12 * times.HOUR
#: The trajectory, session and outcome of a stored event.
_Known = tuple[str, str, str]


def file_change(step: Event, files: list[str]) -> Event:
    return Event(
        id=event_id("file_change", step.id),
        ts=step.ts,
        type="file_change",
        content=some(files),
        files=files,
        parents=[step.id],
    )


class Recorder:
    """Lasts for one transaction. See `recording`."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.store = project.store
        self.attribution = Attribution(project)
        self._known: dict[str, _Known] = {}
        self._forgotten: set[str] = set()
        self._chapterings: dict[str, Chaptering] = {}
        self._steps: dict[str, steps.Recent] = {}
        self._prompted: set[tuple[str, str]] = set()
        self._moves = 0

    def look_up(self, observations: Sequence[Observation]) -> None:
        """Find out in one query which events are known. Call it before `record`."""
        seen = [event for each in observations for event in each.events]
        # What an import placed by its time alone is placed anew by its session.
        paired = dedupe.across_sources(self.store, seen, observed=True)
        ids = [event.id for event in seen]
        self._known |= events.owners(self.store, [id for id in ids if id not in paired])
        self._forgotten |= self.store.forgotten([*ids, *{each.session for each in observations}])

    def _drop_stale_caches(self) -> None:
        if self._moves != self.attribution.moves:
            self._moves = self.attribution.moves
            self._chapterings.clear()
            self._steps.clear()
            self._known = events.owners(self.store, list(self._known))

    def record(self, seen: Observation, stamped: Checkout | None = None) -> Event | None:
        """Returns the observation's main event, unless it is not recorded.

        `stamped`: the checkout as a hook saw it. Without one, it comes from a transcript.
        """
        own = seen.events[0] if seen.events else None
        if seen.session in self._forgotten:
            return None
        session = self.attribution.session(seen.session)
        session.default_agent(seen.agent)
        if own is None:
            self._retitle(session, seen)
            return None
        is_new = own.id not in self._known
        if is_new and (paired := dedupe.hook_and_transcript(self.store, session, seen)):
            self._known |= events.owners(self.store, paired)
            self._forgotten |= self.store.forgotten(paired)
        if own.id in self._forgotten:
            return None
        past = stamped is None
        common_dir = self.project.checkout.common_dir
        checkout = stamped or Checkout(seen.root, seen.git_dir, common_dir, seen.branch)
        if own.id not in self._known:
            trajectory = self._follow(session, own, checkout, past)
            owner = session.id
        else:
            if own.kind and not past and self._known[own.id][1] == session.id:
                # The transcript had the call while it ran, before it could change the branch.
                self._follow(session, own, checkout, past)
            trajectory, owner, _ = self._known[own.id]
        if owner != session.id:
            self._inherit(session, trajectory, own.ts)
        if trajectory == NOWHERE:
            return None
        for event in seen.events:
            if session.given_name and lead_agent(event.agent) == seen.agent:
                event.agent = session.given_name + event.agent[len(seen.agent) :]
            if event.id not in self._forgotten:
                self._put(event, (trajectory, owner, ""), seen.rank)
        whole_prompt = own.type == "prompt" and seen.rank != Rank.PARTIAL
        if whole_prompt and (decision := answers.link_to_question(self.store, own)):
            self.add(decision, own)
        if is_new and own.as_note.get("kind") == "rewind":
            self._take_back(own, checkout.root)
        return own

    def _follow(self, session: Session, event: Event, checkout: Checkout, past: bool) -> str:
        """Move the session as the event shows, and return the event's trajectory."""
        transition = Transition(self.attribution, session, checkout, event.ts, past=past)
        trajectory = transition.follow(event)
        self._drop_stale_caches()
        return trajectory

    def _inherit(self, session: Session, trajectory: str, ts: int) -> None:
        """Another session's event is in this one's transcript, so it is a fork of that one."""
        if session.trajectory == trajectory:
            return
        if not session.hooked_at:
            bindings = self.attribution.bindings(session)
            if not bindings or (bindings[-1][0] <= ts and bindings[-1][1] != trajectory):
                self.attribution.bind(session, ts, trajectory)
        elif session.forked and self.attribution.is_open_and_named(trajectory):
            self.attribution.take_over(session, session.hooked_at, trajectory)
            self._drop_stale_caches()

    def _retitle(self, session: Session, seen: Observation) -> None:
        prompts = events.earliest(self.store, session.opened, "prompt", 1)
        opened = self.attribution.trajectory(session.opened)
        if opened and prompts and opened.title != seen.title:
            facts = {"title:client": seen.title}
            self.attribution.set_facts(opened.id, opened.started_at, facts, prompts[0].id)

    def _put(self, event: Event, owner: _Known, rank: int) -> None:
        known = self._known.get(event.id)
        event.trajectory, event.session, _ = known or owner
        if known is None:
            self._prepare(event)
        self.store.append(events.event_record(event, rank))
        if known is None and event.type == "decision":
            decisions.supersede_skewed(self.store, event, self.project.now())
        if known is None and event.type == "message_sent":
            self._post(event)
        outcome_arrived = known is not None and known[2] == "unknown" != event.outcome
        if known is None or outcome_arrived:
            self._known[event.id] = (event.trajectory, event.session, event.outcome)
            if event.kind and event.type in ("tool_call", "error"):
                self._derive_from(event)
        if event.type == "pull_request" and (title := event.as_pull_request.get("title")):
            facts = {"title:pull_request": title}
            self.attribution.set_facts(event.trajectory, event.ts, facts, event.id)

    def _post(self, message: Event) -> None:
        """Deliver a `->relay:` line, if a session with our hooks has just written it."""
        session, line = self.attribution.session(message.session), message.as_message
        hooked = 0 < session.hooked_at <= message.ts
        plain = line.get("to") and not (line.get("kind") or line.get("channel"))
        fresh = self.project.now() - message.ts < _DELIVERED_FOR
        if hooked and plain and fresh and not session.relayed:
            messages.post(self.store, message, session.name)

    def _prepare(self, event: Event) -> None:
        """Update its trajectory's chapter and title for an event that is about to be logged."""
        trajectory = event.trajectory
        if event.type == "usage":
            return
        if trajectory not in self._chapterings:
            self._chapterings[trajectory] = Chaptering(self.store, trajectory)
        self._chapterings[trajectory].before(event, new_session=self._is_first_prompt(event))
        if event.type == "prompt":
            self.attribution.title(trajectory, event)

    def _is_first_prompt(self, event: Event) -> bool:
        """Whether this is its session's first prompt in its trajectory."""
        if event.type != "prompt" or (event.trajectory, event.session) in self._prompted:
            return False
        self._prompted.add((event.trajectory, event.session))
        return not recent.has_prompted(self.store, event.trajectory, event.session)

    def add(self, event: Event, cause: Event) -> None:
        """Log an event that follows from another, and belongs where that one does."""
        event.agent, event.source = cause.agent, "derived"
        event.session, event.trajectory = cause.session, cause.trajectory
        self.store.append(events.event_record(event))

    def record_reported(self, reported: list[Event], trajectory: str) -> None:
        """Log redacted events whose trajectory is given. Only file changes are derived."""
        ids = [event.id for event in reported]
        skipped = {*events.owners(self.store, ids), *self.store.forgotten(ids)}
        for event in reported:
            if event.id not in skipped:
                event.trajectory = trajectory
                self.store.append(events.event_record(event))
                if changed := steps.changed(event):
                    self.add(file_change(event, changed), event)

    def recordable(self, paths: list[str]) -> list[str]:
        """Those of git's paths that the user has not excluded, redacted."""
        describer = self.project.describer()
        return [self.project.redactor.text(path) for path in paths if not describer.excluded(path)]

    def add_commit(self, commit: Event) -> None:
        self._drop_stale_caches()
        self._prepare(commit)
        self._recent(commit.trajectory).add(commit)
        self.store.append(events.event_record(commit))

    def _recent(self, trajectory: str) -> steps.Recent:
        if trajectory not in self._steps:
            self._steps[trajectory] = steps.Recent(self.store, trajectory)
        return self._steps[trajectory]

    def _derive_from(self, step: Event) -> None:
        if step.trajectory in self._steps:
            self._steps[step.trajectory].add(step)
        if step.outcome == "unknown" and step.kind == "edit":
            return
        undone = (
            reverts.undone_by(step, self._recent(step.trajectory)) if reverts.may_undo(step) else []
        )
        lost = {path for _, paths in undone for path in paths}
        for edit, paths in undone:
            self._mark_undone(edit, paths)
        if undone:
            self.add(reverts.revert(step, undone, self._recent(step.trajectory).before(step)), step)
            lost.update(step.as_call.get("deleted", ()))
            self._amend(step, {"changed": [p for p in steps.changed(step) if p not in lost]})
        if changed := steps.changed(step):
            self.add(file_change(step, changed), step)
        if step.outcome == "ok" and step.signature and step.kind not in ("read", "search"):
            for fix in fixes.fixes(step, self._recent(step.trajectory)):
                self.add(fix, step)

    def _take_back(self, rewind: Event, root: str) -> None:
        said, undone = rewinds.taken_back(self.store, rewind, root)
        for event in said:
            self._amend(event, {"undone": True})
        for edit, paths in undone:
            self._mark_undone(edit, paths)
        if undone:
            self.add(reverts.revert(rewind, undone, []), rewind)
        self._steps.clear()

    def _amend(self, step: Event, raw: Json) -> None:
        step.raw |= raw
        events.amend(self.store, step, {"raw": raw})

    def _mark_undone(self, edit: Event, paths: list[str]) -> None:
        kept = [path for path in steps.changed(edit) if path not in paths]
        self._amend(edit, {"changed": kept} if kept else {"undone": True})
        change = file_change(edit, kept)
        change.session, change.trajectory = edit.session, edit.trajectory
        events.amend(self.store, change, {"files": kept}, [edit.id])


@contextmanager
def recording(project: Project, wait: float | None = None) -> Iterator[Recorder]:
    """A recorder under the write lock, which is waited for `wait` seconds at most."""
    with project.store.transaction(wait):
        recorder = Recorder(project)
        yield recorder
        recorder.attribution.save()
