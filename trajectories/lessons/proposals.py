"""The lessons that an event, an import or a model proposes."""

from __future__ import annotations

import builtins
import errno
import re
from collections.abc import Iterator

from trajectories.lessons import extract, similarity, writing
from trajectories.lessons.model import KINDS, TEXT_LIMIT, Support, normalise
from trajectories.model import FOREIGN_SOURCE, PRIVATE_NOTE, Event, Proposal, lead_agent
from trajectories.parse.calls.looking import only_looks
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.redact import PRIVATE
from trajectories.store import events, sessions, trajectories
from trajectories.text import one_line

#: In `Trajectory.extra`: it came in a capsule, so it is someone else's finding.
FROM_CAPSULE = "capsule"
#: Tool output never becomes a lesson, so a failure is named only by words that we know already.
_FAILURES = {name for name in dir(builtins) if name.endswith("Error")} | {*errno.errorcode.values()}
#: What a test runner lacks is the same whichever tests it was given.
_CHOSEN_TESTS = regex(r"\b(\w*test|jest|rspec|mocha)(?: (?:-\S+|\S*[/.:]\S*|tests?))+$")


def _from_marker(project: Project, event: Event) -> Support:
    session = sessions.get(project.store, event.session)
    name = (session and session.given_name) or lead_agent(event.agent)
    kind, scope = (normalise(str(event.as_lesson.get(field, ""))) for field in ("kind", "scope"))
    return Support(
        source="marker",
        by=name,
        text=event.excerpt.get(PRIVATE_NOTE, "") if scope == "agent" else event.content,
        kind=kind if kind in KINDS else "",
        key=one_line(str(event.as_lesson.get("key") or ""), 100).lower(),
        agent=name.casefold() if scope == "agent" else "",
        for_all=scope == "global",
    )


def _from_fix(event: Event) -> Iterator[Support]:
    fix = event.as_fix
    command, error = str(fix.get("command") or ""), str(fix.get("error"))
    steps = [step for step in map(str, fix.get("steps") or []) if not only_looks(step)]
    # Changing files until a check passes is ordinary work, however often it is the same file.
    if event.files or not (command and steps and fix.get("fingerprint")):
        return
    command = _CHOSEN_TESTS.sub(r"\1", command)
    how = [f"running `{one_line(step, 120)}`" for step in steps]
    known = (word for word in re.findall(r"\w+", error) if word in _FAILURES)
    symptom = next((f" with {word}" for word in known), "")
    text = f"When `{one_line(command, 120)}` fails{symptom}, {' and '.join(how)} has fixed it."
    yield Support(source="fix", text=text, kind="how-to", fingerprint=str(fix["fingerprint"]))


def _drafts(project: Project, event: Event) -> Iterator[Support]:
    if event.type == "lesson":
        yield _from_marker(project, events.with_excerpts(project.store, [event], private=True)[0])
    elif event.type == "fix":
        yield from _from_fix(event)
    elif event.type == "prompt":
        yield from (
            Support(source="prompt", by="user", text=text) for text in extract.asked(event.content)
        )
    elif event.type == "decision" and not event.as_decision.get("derived"):
        reasons = extract.constraints(str(event.as_decision.get("reasoning", "")))
        yield from (Support(source="decision", text=text) for text in reasons)
    elif event.type == "retrospective" and not (written := event.as_retrospective).get("derived"):
        source = "model" if written.get("model_written") else "retrospective"
        yield from (Support(source=source, text=text) for text in extract.learned(written))


def propose_from(project: Project, id: str) -> None:
    event = events.by_id(project.store, [id])[id]
    if event.raw.get("undone"):
        return
    drafts = [draft for draft in _drafts(project, event) if draft.text.replace(PRIVATE, "").strip()]
    trajectory = trajectories.get(project.store, event.trajectory) if drafts else None
    if trajectory is None or trajectory.foreign or event.source == FOREIGN_SOURCE:
        return
    for draft in drafts:
        draft.text = one_line(draft.text, TEXT_LIMIT)
        draft.kind = draft.kind or similarity.kind_of(draft.text)
        draft.by, draft.event, draft.trajectory = (
            draft.by or event.agent,
            event.id,
            event.trajectory,
        )
        pasted = draft.source == "prompt" and extract.may_be_pasted(event.content)
        draft.counts = not (pasted or draft.source == "model" or FROM_CAPSULE in trajectory.extra)
        draft.files = writing.files_in(project, draft.text)
        writing.propose(project, draft, event.ts, event.session)


def propose_imported(
    project: Project, proposal: Proposal, source: str = "import", trajectory: str = ""
) -> bool | None:
    """Returns whether the lesson is new, or None if it is private or was forgotten."""
    store, clean = project.store, project.redactor.text
    text = one_line(clean(proposal.text), TEXT_LIMIT)
    if not text.replace(PRIVATE, "").strip():
        return None
    kind = normalise(proposal.kind)
    cited = next(iter(events.by_id(store, proposal.evidence).values()), None)
    support = Support(
        source=source,
        by=one_line(clean(proposal.origin), 100),
        event=cited.id if cited else "",
        trajectory=cited.trajectory if cited else trajectory,
        text=text,
        kind=kind if kind in KINDS else similarity.kind_of(text),
        key=one_line(clean(proposal.key), 100).lower(),
        files=writing.files_in(project, text),
    )
    with store.transaction():
        before = store.last_seq
        id = writing.propose(project, support, project.now())
        records = store.records([id])[id]
    return all(record.seq > before for record in records) if records else None
