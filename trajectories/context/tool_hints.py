"""Hints at a tool call: the decisions about a file, and what fixed an error before."""

from __future__ import annotations

from posixpath import basename

from trajectories import features
from trajectories.context.hints import Hint
from trajectories.ingest import transcripts
from trajectories.model import FOREIGN_SOURCE, Event
from trajectories.parse.calls.failures import is_generic
from trajectories.project import Project
from trajectories.search import documents
from trajectories.search.settings import HintSettings
from trajectories.sightings import Call
from trajectories.store import events, names, trajectories
from trajectories.store.log import Store
from trajectories.store.sessions import Session
from trajectories.story import decisions

_MOST = 2
_CONSIDERED = 6
#: A decision that came with changes to more files than this is not about any one of them.
_FEW_FILES = 3


def _hints(store: Store, found: list[Event]) -> list[Hint]:
    owned = ((event, trajectories.get(store, event.trajectory)) for event in found)
    return [Hint.of(event, it) for event, it in owned if it and not it.foreign]


def _names_it(store: Store, decision: Event, path: str) -> bool:
    """A bare `index.ts` means the one that its trajectory changed, if it changed any."""
    if not decisions.mentions(decision, path):
        return False
    same_name = [
        each for each in decisions.files_of(store, decision) if basename(each) == basename(path)
    ]
    return path in same_name or not same_name


def about_file(project: Project, path: str, own: str = "") -> list[Hint]:
    """The standing decisions about a file, newest first, less those of the trajectory `own`."""
    store = project.store
    naming = events.named(store, [names.name("file", basename(path))], _CONSIDERED * 3)
    changers = """SELECT trajectory FROM touch CROSS JOIN event ON n = touch.event
                  WHERE path = ? AND type = 'file_change' ORDER BY touch.event DESC LIMIT 20"""
    clause = f"type = 'decision' AND trajectory IN ({changers}) AND trajectory != ? AND source != ?"
    beside = events.select(
        store, f"{clause} {events.NEWEST_FIRST} LIMIT ?", path, own, FOREIGN_SOURCE, _CONSIDERED
    )
    found = {e.id: e for e in naming if e.trajectory != own and _names_it(store, e, path)}
    for decision in beside if len(found) < _MOST else ():
        if decision.id not in found and not decision.raw.get("derived"):
            files = decisions.files_of(store, decision)
            if path in files and len(files) <= _FEW_FILES:
                found[decision.id] = decision
    replaced = decisions.replaced_by(store, found.values())
    return _hints(store, [each for id, each in found.items() if id not in replaced][:_MOST])


def _is_another_bug(store: Store, fix: Event, failure: Event) -> bool:
    """A fix to the very file that was complained of says nothing of the same slip in another."""
    if fix.raw.get("steps"):
        return False
    earlier = events.by_id(store, [str(fix.raw.get("failure"))]).values()

    def names_them(it: Event) -> bool:
        return any(basename(path) in it.excerpt.get("output", "") for path in fix.files)

    was_local = any(map(names_them, events.with_excerpts(store, list(earlier))))
    return is_generic(str(fix.raw.get("error", ""))) or (was_local and not names_them(failure))


def fixes_for(project: Project, failure: Event, session: str = "") -> list[Hint]:
    """What last fixed the same error, unless that was in this very session."""
    store, key = project.store, names.name("error", failure.raw.get("fingerprint"))
    found = (fix for fix in events.named(store, [key], 1) if not session or fix.session != session)
    return _hints(store, [fix for fix in found if not _is_another_bug(store, fix, failure)])


def _lessons(project: Project, path: str) -> list[Hint]:
    keys = [key for feature in features.every() for key in feature.about(project, path)]
    told = documents.load(project, keys, "hint").values() if keys else ()
    return [Hint.of(it, None) for it in told if path in it.files]


def at_call(project: Project, call: Call, session: Session) -> list[Hint]:
    wanted = project.settings.get(HintSettings)
    seen = transcripts.observer(project).observe(call, project.checkout)
    if seen is None:
        return []
    event = seen.events[0]
    if event.outcome == "failed" and event.signature and wanted.failures:
        return fixes_for(project, event, session.id)
    if event.kind == "read" and event.outcome == "ok" and wanted.files:
        paths = event.files[:_MOST]
        decided = [it for path in paths for it in about_file(project, path, session.trajectory)]
        return decided[:_MOST] + [it for path in paths for it in _lessons(project, path)][:1]
    return []
