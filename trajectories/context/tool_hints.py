"""Hints at a tool call: the decisions about a file, and what fixed an error before."""

from __future__ import annotations

from functools import partial
from posixpath import basename

from trajectories.context.hints import Hint
from trajectories.ingest import transcripts
from trajectories.ingest.parsed import ParsedHook
from trajectories.lessons import queries
from trajectories.model import Event
from trajectories.parse.calls.failures import is_generic
from trajectories.project import Project
from trajectories.search import documents
from trajectories.search.settings import HintSettings
from trajectories.sightings import Call
from trajectories.store import events, history, names, trajectories
from trajectories.store.log import Store
from trajectories.store.sessions import Session
from trajectories.story import decisions

_MOST = 2
_CONSIDERED = 6
#: A decision that came with changes to more files than this is not about any one of them.
_FEW_FILES = 3


def _hints(store: Store, found: list[Event]) -> list[Hint]:
    owned = ((event, trajectories.get(store, event.trajectory)) for event in found)
    return [Hint.of(event, task) for event, task in owned if task and not task.foreign]


def _names_file(store: Store, decision: Event, path: str) -> bool:
    """A bare `index.ts` means the one that its trajectory changed, if it changed any."""
    if not decisions.mentions(decision, path):
        return False
    if "readFrom" in decision.raw and len(decision.files) > _FEW_FILES:
        # Its files may be all those of its turn.
        return path in decision.files and basename(path) in decision.content
    same_name = [
        each for each in decisions.files_of(store, decision) if basename(each) == basename(path)
    ]
    return path in same_name or not same_name


def about_file(project: Project, path: str, own: str = "") -> list[Hint]:
    """The decisions in force about a file, newest first, except those of the trajectory `own`."""
    store = project.store
    naming = events.named(store, [names.name("file", basename(path))], _CONSIDERED * 3)
    found = {
        each.id: each
        for each in naming
        if each.trajectory != own
        and not decisions.is_minor(each)
        and _names_file(store, each, path)
    }
    nearby = partial(history.decisions_of_changers, store, path, own, _CONSIDERED)
    for decision in nearby() if len(found) < _MOST else ():
        if decision.id not in found and not decision.as_decision.get("derived"):
            files = decisions.files_of(store, decision)
            if path in files and len(files) <= _FEW_FILES:
                found[decision.id] = decision
    replaced = decisions.replaced_by(store, found.values())
    return _hints(store, [each for id, each in found.items() if id not in replaced][:_MOST])


def _is_another_bug(store: Store, fix: Event, failure: Event) -> bool:
    """A fix to the file that an error named does not help with the same error in another file."""
    if fix.as_fix.get("steps"):
        return False
    earlier = events.by_id(store, [str(fix.as_fix.get("failure"))]).values()

    def names_them(event: Event) -> bool:
        return any(basename(path) in event.excerpt.get("output", "") for path in fix.files)

    was_local = any(map(names_them, events.with_excerpts(store, list(earlier))))
    return is_generic(str(fix.as_fix.get("error", ""))) or (was_local and not names_them(failure))


def fixes_for(project: Project, failure: Event, session: str = "") -> list[Hint]:
    """What last fixed the same error, unless that was in this very session."""
    store, key = project.store, names.name("error", failure.as_call.get("fingerprint"))
    found = (fix for fix in events.named(store, [key], 1) if not session or fix.session != session)
    return _hints(store, [fix for fix in found if not _is_another_bug(store, fix, failure)])


def _lessons(project: Project, path: str) -> list[Hint]:
    keys = queries.about_file(project.store, path)
    lessons = documents.load(project, keys, "hint").values() if keys else ()
    return [Hint.of(lesson, None) for lesson in lessons if path in lesson.files]


def event_of(project: Project, payload: ParsedHook, call: Call) -> Event | None:
    """The call as it will be recorded, unless it is excluded. It is described only once."""
    seen = payload.observed(
        call, lambda each: transcripts.observer(project).observe(each, stamped=project.checkout)
    )
    return seen.events[0] if seen else None


def at_call(project: Project, payload: ParsedHook, call: Call, session: Session) -> list[Hint]:
    wanted = project.settings.get(HintSettings)
    event = event_of(project, payload, call)
    if event is None:
        return []
    if event.outcome == "failed" and event.signature and wanted.failures:
        return fixes_for(project, event, session.id)
    if event.kind == "read" and event.outcome == "ok" and wanted.files:
        paths = event.files[:_MOST]
        decided = [hint for path in paths for hint in about_file(project, path, session.trajectory)]
        return decided[:_MOST] + [hint for path in paths for hint in _lessons(project, path)][:1]
    return []
