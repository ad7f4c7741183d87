"""What one hook's entry does to the store."""

from __future__ import annotations

from dataclasses import dataclass, field

from trajectories import lookup
from trajectories.git.checkout import Checkout
from trajectories.ingest import commits, shell_changes
from trajectories.ingest.attribution import Attribution
from trajectories.ingest.recorder import Recorder
from trajectories.ingest.relay_files import is_wrapped
from trajectories.parse.observations import Observation
from trajectories.sightings import Cursor, Hook
from trajectories.spool import Entry
from trajectories.store import sessions
from trajectories.store.bindings import NOWHERE
from trajectories.store.sessions import Session

DISABLED, OVERSIZED = "disabled", "oversized"
_PROBE = "doctor-"


@dataclass
class Arrival:
    """A spool entry, understood."""

    path: str
    entry: Entry
    #: The entry's, but outside git the project's own folder.
    checkout: Checkout
    hook: Hook
    observations: list[Observation] = field(default_factory=list)
    #: What it reports is private or excluded.
    withheld: bool = False


def _predecessor(attribution: Attribution, session: Session) -> Session | None:
    """The session that ran in the same client before a `/clear` or a fork."""
    others = (each for each in attribution.watched() if each.id != session.id)
    same = [each for each in others if session.pid and each.pid == session.pid]
    earlier = max(same, key=lambda each: each.last_at, default=None)
    return earlier and attribution.session(earlier.id)


def _task_waits(attribution: Attribution, arrival: Arrival) -> bool:
    """Whether someone has started a task here that no session has worked on yet."""
    found = lookup.joinable(attribution.store, arrival.checkout, arrival.entry.ts, past=False)
    worked = "SELECT 1 FROM event WHERE trajectory = ? AND session != '' LIMIT 1"
    return bool(found and found.named and not attribution.store.value(worked, found.id))


def _start(attribution: Attribution, session: Session, arrival: Arrival) -> None:
    cause, checkout, ts = arrival.hook.cause, arrival.checkout, arrival.entry.ts
    session.successor = ""
    if cause != "compact":
        session.turn_at = 0
    own = attribution.trajectory(session.trajectory)
    yields = own and not own.named and cause != "compact" and _task_waits(attribution, arrival)
    if own and not yields and (own.lapsed or own.status == "active"):
        attribution.reopen(own, ts)
        attribution.note_branch(session, checkout, ts, past=False, by_itself=False)
        return
    session.branch = ""
    attribution.note_branch(session, checkout, ts, past=False, by_itself=False)
    if cause == "fork" and not attribution.bindings(session):
        # What it copied is recorded already, or was never meant to be.
        attribution.bind(session, 0, NOWHERE)
        session.forked = True
    earlier = _predecessor(attribution, session) if cause in ("clear", "fork") else None
    kept = earlier and attribution.trajectory(earlier.trajectory)
    if earlier:
        earlier.ended, earlier.successor = True, session.id
        session.first_id, session.mail.read_to = (
            earlier.first_id or earlier.id,
            earlier.mail.read_to,
        )
    if kept and kept.named and kept.status == "active":
        attribution.bind(session, ts, kept.id)
    elif cause != "compact":
        attribution.join(session, checkout, ts, past=False)


def update_session(recorder: Recorder, session: Session, arrival: Arrival) -> None:
    hook, entry = arrival.hook, arrival.entry
    session.agent = entry.agent
    if not session.hooked_at:
        session.hooked_at, session.mail.read_to = entry.ts, recorder.store.last_seq
    session.last_at = entry.ts
    session.watched, session.ended = True, hook.moment == "session-end"
    session.pid = hook.pid or session.pid
    session.root = session.root or arrival.checkout.root
    session.given_name = (
        sessions.name_in(entry.env, recorder.project.redactor) or session.given_name
    )
    session.relayed = is_wrapped([arrival.checkout.root, arrival.checkout.main], entry.env)
    # The end of a background task also comes as a prompt, and an agent can start those itself.
    if hook.moment == "prompt" and (arrival.observations or arrival.withheld):
        session.mail.deliveries = session.mail.stop_deliveries = 0
    for transcript in hook.transcripts:
        session.cursors.setdefault(transcript, Cursor())


def apply(recorder: Recorder, arrival: Arrival) -> shell_changes.Run | None:
    """Returns the shell command that it reports, if that may have changed files."""
    hook, entry, checkout = arrival.hook, arrival.entry, arrival.checkout
    attribution = recorder.attribution
    if hook.session.startswith(_PROBE) and hook.moment == "session-end":
        recorder.store.set_local("probe", hook.session)
        return None
    if not hook.session or recorder.store.forgotten([hook.session]):
        return None
    session = attribution.session(hook.session)
    session.disabled = entry.event == DISABLED
    if session.disabled:
        if attribution.bound_at(session, entry.ts) != NOWHERE:
            attribution.bind(session, entry.ts, NOWHERE)
        return None
    previous_hook_at = session.last_at
    update_session(recorder, session, arrival)
    if hook.moment != "tool":
        commits.follow(recorder, checkout, entry.ts)
    if hook.moment == "session-start":
        _start(attribution, session, arrival)
    recorded = [recorder.record(seen, checkout) for seen in arrival.observations]
    if hook.moment == "prompt" and (recorded or arrival.withheld):
        session.reports_prompts = not arrival.withheld
    if hook.moment in ("prompt", "stop", "session-end"):
        session.ended_task = False
    if hook.moment in ("stop", "session-end"):
        session.turn_at = 0
    if hook.moment != "tool":
        return None
    call = next((event for event in recorded if event and event.kind), None)
    commits.follow(recorder, checkout, entry.ts, call)
    if call and checkout.git_dir and shell_changes.may_change(call):
        return shell_changes.Run(call, checkout.root, previous_hook_at, entry.ts)
    return None
