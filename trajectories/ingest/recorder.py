"""Observations into the log: each event once, in its trajectory, with what follows from it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from trajectories import times
from trajectories.git.checkout import Checkout
from trajectories.ingest import dedupe, echoes, fixes, reverts
from trajectories.ingest.attribution import Attribution
from trajectories.ingest.chapters import Chaptering
from trajectories.model import STORY_TYPES, Event, Json, Rank, event_id
from trajectories.parse.choices import closing_question, is_substantial, may_answer, picked_option
from trajectories.parse.describe import Describer
from trajectories.parse.observations import Observation
from trajectories.parse.requests import is_request
from trajectories.project import Project
from trajectories.settings import Privacy
from trajectories.store import events, messages
from trajectories.store.bindings import NOWHERE
from trajectories.store.log import IN_LIST
from trajectories.store.record import encode
from trajectories.store.sessions import Session
from trajectories.story import steps, story_files
from trajectories.text import some

_SWITCHES_BRANCH = re.compile(r"\b(?:git|gh)\b[^;&|\n]* (?:checkout|switch|branch -[mM])\b")
#: A `->relay:` line in an older reply is history, and is not delivered.
_DELIVERED_FOR = 12 * times.HOUR
#: Its trajectory, its session and, for a call, its outcome.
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
        #: The trajectories whose stories have changed.
        self.retold: set[str] = set()
        self._known: dict[str, _Known] = {}
        self._forgotten: set[str] = set()
        self._chapterings: dict[str, Chaptering] = {}
        self._steps: dict[str, steps.Recent] = {}
        self._present: set[tuple[str, str]] = set()
        self._settled: set[tuple[str, str, str]] = set()
        self._moves = 0

    def look_up(self, observations: Sequence[Observation]) -> None:
        """Find out in one query which events are known. Call it before `record`."""
        seen = [event for each in observations for event in each.events]
        # What an import placed by its time alone is placed anew by its session.
        paired = dedupe.pair(self.store, seen, observed=True)
        ids = [event.id for event in seen]
        self._known |= self._stored([id for id in ids if id not in paired])
        self._forgotten |= self.store.forgotten([*ids, *{each.session for each in observations}])

    def _stored(self, ids: list[str]) -> dict[str, _Known]:
        sql = f"SELECT id, trajectory, session, outcome FROM event WHERE id {IN_LIST}"
        return {row[0]: row[1:] for row in self.store.rows(sql, encode(ids))}

    def _after_moves(self) -> None:
        if self._moves != self.attribution.moves:
            self._moves = self.attribution.moves
            self._chapterings.clear()
            self._steps.clear()
            self._known = self._stored(list(self._known))

    def record(self, seen: Observation, stamped: Checkout | None = None) -> Event | None:
        """Returns the observation's own event, unless it is not recorded."""
        own = seen.events[0] if seen.events else None
        if seen.session in self._forgotten:
            return None
        session = self.attribution.session(seen.session)
        session.agent = session.agent or seen.agent
        if own is None:
            self._retitle(session, seen)
            return None
        if own.id not in self._known and (paired := echoes.pair(self.store, session, seen)):
            self._known |= self._stored(paired)
            self._forgotten |= self.store.forgotten(paired)
        if own.id in self._forgotten:
            return None
        past = stamped is None
        common_dir = self.project.checkout.common_dir
        checkout = stamped or Checkout(seen.root, seen.git_dir, common_dir, seen.branch)
        known = self._known.get(own.id)
        if known is None:
            self._advance(session, own, checkout, past)
            owner = self.attribution.owner(session, own, checkout, past=past)
            self._after_moves()
            known = (owner, session.id, "")
        elif known[1] != session.id:
            self._inherit(session, known[0], own.ts)
        elif own.kind and not past:
            # The transcript had the call while it ran, before it could change the branch.
            self._advance(session, own, checkout, past)
            self._after_moves()
            known = self._known[own.id]
        if known[0] == NOWHERE:
            return None
        for event in seen.events:
            if session.given_name and event.agent.partition("/")[0] == seen.agent:
                event.agent = session.given_name + event.agent[len(seen.agent) :]
            if event.id not in self._forgotten:
                self._put(event, known, seen.rank)
        if own.type == "prompt":
            self._read_as_answer(own, seen.rank)
        if own.raw.get("changed") and known[1] == session.id:
            self._settle(own, checkout, past)
        return own

    def _advance(self, session: Session, event: Event, checkout: Checkout, past: bool) -> None:
        if past:
            session.last_at = max(session.last_at, event.ts)
        prompted = event.type in ("prompt", "message_received")
        if prompted and (not past or event.ts >= session.turn_at):
            session.turn_at = event.ts
            if is_request(event.content):
                session.request_at = event.ts
        if "/" not in event.agent or not session.root:
            # A subagent may have a worktree of its own, which does not move its session.
            command = f"{event.content} {event.excerpt.get('input', '')}" if event.signature else ""
            by_itself = bool(_SWITCHES_BRANCH.search(command))
            self.attribution.note_branch(
                session, checkout, event.ts, past=past, by_itself=by_itself
            )

    def _settle(self, edit: Event, checkout: Checkout, past: bool) -> None:
        where = (edit.trajectory, checkout.worktree, checkout.branch)
        if where not in self._settled and "/" not in edit.agent:
            self._settled.add(where)
            it = self.attribution.trajectory(edit.trajectory)
            if it and it.named and it.status == "active":
                self.attribution.settle(it.id, checkout, edit.ts, past=past)

    def _inherit(self, session: Session, trajectory: str, ts: int) -> None:
        """Another session's event is in this one's transcript, so it is a fork of that one."""
        if session.trajectory == trajectory:
            return
        it = self.attribution.trajectory(trajectory)
        if not session.hooked_at:
            bindings = self.attribution.bindings(session)
            if not bindings or (bindings[-1][0] <= ts and bindings[-1][1] != trajectory):
                self.attribution.bind(session, ts, trajectory)
        elif session.forked and it and it.named and it.status == "active":
            self.attribution.take_over(session, session.hooked_at, it.id)
            self._after_moves()

    def _retitle(self, session: Session, seen: Observation) -> None:
        prompts = events.select(
            self.store,
            f"type = 'prompt' AND trajectory = ? {events.OLDEST_FIRST} LIMIT 1",
            session.opened,
        )
        it = self.attribution.trajectory(session.opened)
        if it and prompts and it.title != seen.title:
            facts: dict[str, object] = {"title:client": seen.title}
            self.attribution.state(it.id, it.started_at, facts, prompts[0].id)

    def _put(self, event: Event, owner: _Known, rank: int) -> None:
        known = self._known.get(event.id)
        event.trajectory, event.session, _ = known or owner
        if known is None:
            self._before(event)
        self.store.append(events.event_record(event, rank))
        if known is None and event.type == "message_sent":
            self._post(event)
        settles = known is not None and known[2] == "unknown" != event.outcome
        if known is None or settles:
            self._known[event.id] = (event.trajectory, event.session, event.outcome)
            if event.kind and event.type in ("tool_call", "error"):
                self._follow_from(event)
        title = event.raw.get("title") if event.type == "pull_request" else None
        if title:
            self.attribution.state(
                event.trajectory, event.ts, {"title:pull_request": title}, event.id
            )

    def _post(self, message: Event) -> None:
        """Deliver a `->relay:` line, if a session with our hooks has just written it."""
        session, line = self.attribution.session(message.session), message.as_message
        hooked = 0 < session.hooked_at <= message.ts
        plain = line.get("to") and not (line.get("kind") or line.get("channel"))
        fresh = self.project.now() - message.ts < _DELIVERED_FOR
        if hooked and plain and fresh and not session.relayed:
            messages.post(self.store, message, session.name)

    def _before(self, event: Event) -> None:
        trajectory = event.trajectory
        if event.type in STORY_TYPES:
            self.retold.add(trajectory)
        if event.type == "usage":
            return
        if trajectory not in self._chapterings:
            self._chapterings[trajectory] = Chaptering(self.store, trajectory)
        self._chapterings[trajectory].before(event, newcomer=self._arrives(event))
        if event.type == "prompt":
            self.attribution.title(trajectory, event)

    def _arrives(self, event: Event) -> bool:
        """Whether this is its session's first prompt in its trajectory."""
        if event.type != "prompt" or (event.trajectory, event.session) in self._present:
            return False
        self._present.add((event.trajectory, event.session))
        sql = """SELECT 1 FROM event WHERE type = 'prompt' AND trajectory = ? AND session = ?
                 ORDER BY ts DESC LIMIT 1"""
        return not self.store.value(sql, event.trajectory, event.session)

    def add(self, event: Event, cause: Event) -> None:
        """Log an event that follows from another, and belongs where that one does."""
        event.agent, event.source = cause.agent, "derived"
        event.session, event.trajectory = cause.session, cause.trajectory
        if event.type in STORY_TYPES:
            self.retold.add(event.trajectory)
        self.store.append(events.event_record(event))

    def recordable(self, paths: list[str]) -> list[str]:
        """Those of git's paths that the user has not excluded, redacted."""
        describer = Describer(str(self.project.root), self.project.settings.get(Privacy))
        return [self.project.redactor.text(path) for path in paths if not describer.excluded(path)]

    def add_commit(self, commit: Event) -> None:
        self._after_moves()
        self._before(commit)
        self._recent(commit.trajectory).add(commit)
        self.store.append(events.event_record(commit))

    def _read_as_answer(self, prompt: Event, rank: int) -> None:
        """Tie a prompt to the question before it."""
        # Told apart first, because a query makes the log write what it has buffered.
        if rank == Rank.PARTIAL or not may_answer(prompt.content):
            return
        replies = events.select(
            self.store,
            f"""type = 'reply' AND trajectory = ? AND ts <= ? AND session = ?
                AND agent NOT LIKE '%/%' {events.NEWEST_FIRST} LIMIT 1""",
            prompt.trajectory,
            prompt.ts,
            prompt.session,
        )
        if not replies:
            return
        reply = replies[0]
        answered = """SELECT 1 FROM event WHERE type = 'prompt' AND trajectory = ? AND ts > ?
                      AND ts < ? AND session = ? AND id != ? LIMIT 1"""
        if self.store.value(
            answered, prompt.trajectory, reply.ts, prompt.ts, prompt.session, prompt.id
        ):
            return
        decision = picked_option(reply.content, prompt.content)
        question = closing_question(reply.content) or (decision.question if decision else "")
        if question and (decision or not is_substantial(prompt.content)):
            events.amend(self.store, prompt, {"raw": {"question": question}}, [reply.id])
        id = event_id("decision", prompt.id)
        if decision and not events.by_id(self.store, [id]):
            picked = Event(
                id=id,
                ts=prompt.ts,
                type="decision",
                content=decision.sentence,
                significance="high",
                raw=msgspec.to_builtins(decision),
                parents=[prompt.id, reply.id],
            )
            self.add(picked, prompt)

    def _recent(self, trajectory: str) -> steps.Recent:
        if trajectory not in self._steps:
            self._steps[trajectory] = steps.Recent(self.store, trajectory)
        return self._steps[trajectory]

    def _follow_from(self, step: Event) -> None:
        if step.trajectory in self._steps:
            self._steps[step.trajectory].add(step)
        if step.outcome == "unknown" and step.kind == "edit":
            return
        undone = (
            reverts.undone_by(step, self._recent(step.trajectory)) if reverts.may_undo(step) else []
        )
        lost = {path for _, paths in undone for path in paths}
        for edit, paths in undone:
            self._take_back(edit, paths)
        if undone:
            self.add(reverts.revert(step, undone, self._recent(step.trajectory).before(step)), step)
            lost.update(step.raw.get("deleted", ()))
            self._amend(step, {"changed": [p for p in steps.changed(step) if p not in lost]})
        if changed := steps.changed(step):
            self.add(file_change(step, changed), step)
        if step.outcome == "ok" and step.signature and step.kind not in ("read", "search"):
            for fix in fixes.fixes(step, self._recent(step.trajectory)):
                self.add(fix, step)

    def _amend(self, step: Event, raw: Json) -> None:
        step.raw |= raw
        events.amend(self.store, step, {"raw": raw})

    def _take_back(self, edit: Event, paths: list[str]) -> None:
        kept = [path for path in steps.changed(edit) if path not in paths]
        self._amend(edit, {"changed": kept} if kept else {"undone": True})
        mirror = file_change(edit, kept)
        mirror.session, mirror.trajectory = edit.session, edit.trajectory
        events.amend(self.store, mirror, {"files": kept}, [edit.id])
        self.retold.add(edit.trajectory)


@contextmanager
def recording(project: Project, wait: float | None = None) -> Iterator[Recorder]:
    """A recorder under the write lock, which is waited for `wait` seconds at most."""
    with project.store.transaction(wait):
        recorder = Recorder(project)
        yield recorder
        recorder.attribution.save()
    story_files.refresh(project, recorder.retold)
