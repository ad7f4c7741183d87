"""What one hook's entry does to the store."""

from __future__ import annotations

from typing import NamedTuple

from trajectories import lookup
from trajectories.git.checkout import Checkout
from trajectories.ingest import commits, shell_changes
from trajectories.ingest.attribution import Attribution
from trajectories.ingest.recorder import Recorder
from trajectories.ingest.relay_files import is_wrapped
from trajectories.ingest.transitions import Transition
from trajectories.parse.observations import Observation
from trajectories.sightings import Hook
from trajectories.spool import DISABLED, Entry
from trajectories.store.bindings import NOWHERE
from trajectories.store.sessions import Session

_DOCTOR_SESSION = "doctor-"


class ParsedEntry(NamedTuple):
    """A parsed and redacted spool entry."""

    path: str
    entry: Entry
    #: The entry's, but outside git the project's own folder.
    checkout: Checkout
    hook: Hook
    observations: list[Observation]
    #: What it reports is private or excluded.
    withheld: bool


def _predecessor(attribution: Attribution, session: Session) -> Session | None:
    """The session that ran in the same client before a `/clear` or a fork."""
    others = (each for each in attribution.watched() if each.id != session.id)
    same = [each for each in others if session.pid and each.pid == session.pid]
    earlier = max(same, key=lambda each: each.last_at, default=None)
    return earlier and attribution.session(earlier.id)


def _start_session(attribution: Attribution, session: Session, item: ParsedEntry) -> None:
    cause = item.hook.cause
    if cause != "compact":
        session.end_turn()
    if cause == "fork" and not attribution.bindings(session):
        # What it copied is recorded already, or was never meant to be.
        attribution.bind(session, 0, NOWHERE)
        session.mark_forked()
    succeeds = cause in ("clear", "fork") and not session.trajectory
    earlier = _predecessor(attribution, session) if succeeds else None
    if earlier:
        session.succeed(earlier)
    transition = Transition(attribution, session, item.checkout, item.entry.ts, past=False)
    transition.start_session(cause, earlier)


def _update_session(recorder: Recorder, session: Session, item: ParsedEntry) -> None:
    hook, entry, checkout = item.hook, item.entry, item.checkout
    session.hook_ran(hook, entry.ts, checkout.root, recorder.store)
    name = lookup.agent_name(recorder.project, entry.env)
    relayed = is_wrapped([checkout.root, checkout.main], entry.env)
    session.identify(entry.agent, name, relayed=relayed)
    # The end of a background task also comes as a prompt, and an agent can start those itself.
    if hook.moment == "prompt" and (item.observations or item.withheld):
        session.mail.reset_counts()


def apply(recorder: Recorder, item: ParsedEntry) -> shell_changes.Run | None:
    """Returns the shell command that it reports, if that may have changed files."""
    hook, entry, checkout = item.hook, item.entry, item.checkout
    attribution = recorder.attribution
    if hook.session.startswith(_DOCTOR_SESSION) and hook.moment == "session-end":
        recorder.store.set_local("probe", hook.session)
        return None
    if not hook.session or recorder.store.forgotten([hook.session]):
        return None
    session = attribution.session(hook.session)
    session.set_disabled(entry.event == DISABLED)
    if session.disabled:
        if attribution.bound_at(session, entry.ts) != NOWHERE:
            attribution.bind(session, entry.ts, NOWHERE)
        return None
    previous_hook_at = session.last_at
    _update_session(recorder, session, item)
    if hook.moment != "tool":
        commits.follow(recorder, checkout, entry.ts)
    if hook.moment == "session-start":
        _start_session(attribution, session, item)
    recorded = [recorder.record(seen, checkout) for seen in item.observations]
    if hook.moment == "prompt" and (recorded or item.withheld):
        session.set_reports_prompts(not item.withheld)
    if hook.moment in ("prompt", "stop", "session-end"):
        session.set_ended_task(False)
    if hook.moment in ("stop", "session-end"):
        session.end_turn()
    if hook.moment != "tool":
        return None
    call = next((event for event in recorded if event and event.kind), None)
    commits.follow(recorder, checkout, entry.ts, call)
    if call and checkout.git_dir and shell_changes.may_change(call):
        return shell_changes.Run(call, checkout.root, previous_hook_at, entry.ts)
    return None
