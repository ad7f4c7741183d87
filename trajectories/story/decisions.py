"""Whether a decision has been replaced, and which files it is about."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import filterfalse, takewhile

from trajectories.git import commands as git
from trajectories.model import FOREIGN_SOURCE, Event, Json
from trajectories.project import Project
from trajectories.store import events, names, stories, trajectories
from trajectories.store.log import Store
from trajectories.text import one_line
from trajectories.times import END_OF_TIME, HOUR, SECOND

_MOST_FILES = 8
#: A decision that is recorded later than this comes from an import, and knew of nothing here.
_JUST_MADE = HOUR
_QUOTE_CHARACTERS = 600


def _alternatives(decision: Event) -> list[tuple[str, str]]:
    """Each option with why it was rejected. An import may give an option as a bare string."""
    given = decision.as_decision.get("alternatives", [])
    options = (each if isinstance(each, dict) else {"option": each} for each in given)
    return [(str(each.get("option", "")), str(each.get("reason") or "")) for each in options]


def is_minor(decision: Event) -> bool:
    """A quotation that may not matter. It answers questions, and is never offered unasked."""
    is_unreviewed = "readFrom" in decision.raw and "corrected" not in decision.raw
    return is_unreviewed and decision.significance == "medium"


def summary(event: Event) -> str:
    """A decision in one line, with why and what was rejected."""
    if "readFrom" in event.raw:
        # Cut short, a quotation could name only the option that it goes on to reject.
        return one_line(event.content, _QUOTE_CHARACTERS)
    line = one_line(event.content, 200)
    if reasoning := event.as_decision.get("reasoning"):
        line += f". Why: {one_line(str(reasoning), 220)}"
    rejected = "; ".join(
        one_line(option, 70) + (f" ({one_line(reason, 90)})" if reason else "")
        for option, reason in _alternatives(event)[:4]
    )
    return line.rstrip(".") + (f". Rejected: {rejected}" if rejected else "")


def label(event: Event) -> str:
    """Where a derived decision or dead end is from, and what a person has made of it."""
    raw = event.as_decision
    return ", ".join(filter(None, [f"derived from {raw.get('readFrom')}", raw.get("corrected")]))


def _choice(event: Event) -> str:
    """A decision that has only a title states its choice there."""
    said = event.as_decision.get("chosen") or event.as_decision.get("question") or ""
    return str(said).casefold().strip(" .")


def _related(store: Store, old: Event, new: Event) -> bool:
    """Whether two trajectories' answers to one question are about the same thing."""
    files = [set(files_of(store, each)) for each in (old, new)]
    tasks = trajectories.by_id(store, [old.trajectory, new.trajectory])
    issues = [(issue.system, issue.id) for task in tasks for issue in task.issues]
    if files[0] & files[1] or len(set(issues)) < len(issues):
        return True
    rejected = [option.casefold().strip(" .") for option, _ in _alternatives(new)]
    return not all(files) and _choice(old) in rejected


def _same_topic(store: Store, old: Event, new: Event) -> bool:
    """For two that share a key or question. Many tasks have their own "Error handling"."""
    keys = [names.name("key", each.as_decision.get("key")) for each in (old, new)]
    if all(keys):
        return keys[0] == keys[1]
    if any(each.as_decision.get("derived") for each in (old, new)):
        return False
    return old.trajectory == new.trajectory or _related(store, old, new)


def _decided_at(store: Store, decision: Event) -> int:
    """It came after the one that it supersedes, whatever the two machines' clocks said."""
    id = decision.as_decision.get("supersedes")
    older = events.by_id(store, [id]).values() if id else ()
    return max([decision.ts, *(each.ts + 1 for each in older if each.ts > decision.ts)])


def _replacement(
    store: Store, old: Event, until: int, counts: Callable[[Event], bool]
) -> Event | None:
    topics = names.topics(old.raw | {"supersedes": old.id})
    candidates = list(filter(counts, stories.decisions_on(store, topics, old.ts, until)))
    for later in candidates:
        if later.as_decision.get("supersedes") == old.id:
            return later
    for later in takewhile(lambda each: each.id != old.id, candidates):
        differs = _choice(later) != _choice(old) and _same_topic(store, old, later)
        if differs and _decided_at(store, later) >= _decided_at(store, old):
            return later
    return None


def supersede_skewed(store: Store, event: Event, now: int) -> None:
    """For an event just recorded: it replaces a known decision that a fast clock dated later."""
    if event.type != "decision" or event.raw.get("supersedes") or now - event.ts > _JUST_MADE:
        return
    topics = names.topics(event.raw | {"supersedes": event.id})
    for known in stories.decisions_on(store, topics, event.ts + 1, END_OF_TIME):
        elsewhere = store.records([known.id])[known.id][0].origin != store.origin
        if (elsewhere or known.ts > now) and _same_topic(store, known, event):
            event.as_decision["supersedes"] = known.id
            events.amend(store, event, {"raw": {"supersedes": known.id}})
            return


def _lesson_event(lesson: Json) -> Event:
    """A stored lesson in the form that search gives it, with its flags in front."""
    flags = [] if lesson["status"] == "active" else [lesson["retiredAs"] or lesson["status"]]
    flags += ["conflict"] if lesson["versions"] else []
    flags += ["model-written"] if lesson["source"] == "model" else []
    text = f"{lesson['text']} ({lesson['key']})" if lesson["key"] else lesson["text"]
    return Event(
        id=lesson["id"],
        ts=lesson["createdAt"],
        type="lesson",
        content=f"[{', '.join(flags)}] {text}" if flags else text,
        agent=lesson["agent"],
        files=list(lesson["files"]),
        raw={"replacedBy": lesson["replacedBy"]} if lesson["replacedBy"] else {},
    )


def _linked_successor(store: Store, old: Event, until: int) -> Event | None:
    """The latest decision or accepted lesson that was linked as superseding it."""
    for id in stories.linked_successors(store, old.id, until):
        if decision := events.by_id(store, [id]).get(id):
            return decision
        if lesson := stories.accepted_lesson(store, id, until):
            return _lesson_event(lesson)
    return None


def _overturned_by(store: Store, old: Event, until: int) -> Event | None:
    """The decision that the reader found to replace it, unless a person has since confirmed it."""
    raw = old.as_decision
    id = raw.get("overturnedBy")
    later = events.by_id(store, [id]).get(id) if id else None
    confirmed_at = raw.get("correctedAt", 0) if raw.get("corrected") == "confirmed" else 0
    return (
        later if later and later.type == "decision" and confirmed_at < later.ts <= until else None
    )


def _replacement_in_story(store: Store, old: Event, until: int) -> Event | None:
    """A teammate's decision is compared only with the others of its story."""
    topics = set(names.topics(old.raw))
    for later in reversed(events.of_type(store, old.trajectory, "decision", until=until)):
        if later.raw.get("supersedes") == old.id:
            return later
        differs = later.ts > old.ts and _choice(later) != _choice(old)
        if differs and topics & set(names.topics(later.raw)) and _same_topic(store, old, later):
            return later
    return None


def replaced_by(
    store: Store,
    decisions: Iterable[Event],
    until: int = END_OF_TIME,
    counts: Callable[[Event], bool] = bool,
) -> dict[str, Event]:
    """For each of these that had been replaced by `until`, what replaced it.

    A decision is replaced by one that supersedes it, has its key, or answers its question again,
    or by a lesson that supersedes it.
    `counts`: whether a later one is to be considered at all.
    """
    found = {}
    for old in decisions:
        if old.type != "decision":
            continue
        if old.source == FOREIGN_SOURCE:
            later = _replacement_in_story(store, old, until)
        else:
            later = _replacement(store, old, until, counts) or _linked_successor(store, old, until)
        later = later or _overturned_by(store, old, until)
        if later and counts(later):
            found[old.id] = later
    return found


def standing(store: Store, found: Iterable[Event]) -> Iterator[Event]:
    """Each of these, or if it was replaced what stands in its place, once."""
    seen = set()
    for first in found:
        event: Event | None = first
        while event and event.id not in seen:
            seen.add(event.id)
            later = replaced_by(store, [event]).get(event.id)
            if later is None:
                yield event
            event = later


def mark_replaced(store: Store, found: list[Event], counts: Callable[[Event], bool] = bool) -> None:
    """Give each replaced decision among these a `raw.replacedBy`."""
    replaced = replaced_by(store, found, counts=counts)
    for event in found:
        if event.id in replaced:
            event.as_decision["replacedBy"] = replaced[event.id].id


def mentions(decision: Event, path: str) -> bool:
    """Whether it names this file, by its path or by the end of that."""
    named = names.mentioned_files(decision.content, decision.raw)
    return path in decision.files or any(f"/{path}".endswith(f"/{each}") for each in named)


def files_of(store: Store, decision: Event) -> list[str]:
    """Those that it names, else the few that were changed for the request during which it came."""
    if decision.files:
        return decision.files
    task = decision.trajectory
    changed = partial(stories.changed_paths, store, task, _MOST_FILES + 1)
    mentioned = names.mentioned_files(decision.content, decision.raw)
    if mentioned and (named := changed(0, END_OF_TIME, mentioned)):
        return named[:_MOST_FILES]
    request = events.latest(store, task, "prompt", until=decision.ts)
    start = request.ts if request else 0
    first_change = events.earliest(store, task, "file_change", 1, since=start)
    after = max(each.ts for each in (decision, *first_change))
    next_request = events.earliest(store, task, "prompt", 1, since=after + 1)
    end = next_request[0].ts if next_request else END_OF_TIME
    near = changed(start, end) or changed(0, END_OF_TIME)
    return near if len(near) <= _MOST_FILES else []


@lru_cache(maxsize=256)
def _differing(root: str, sha: str, versions: tuple[tuple[str, int], ...]) -> list[str] | None:
    return git.differing(root, sha, [path for path, _ in versions])


def changed_since(project: Project, decision: Event) -> list[str]:
    """Those of its files that have changed or gone since its trajectory's work on them."""
    store, task = project.store, decision.trajectory
    trajectory = trajectories.get(store, task)
    last_at = trajectory.last_at if trajectory else decision.ts
    touched = []
    # A path outside the checkout may be another machine's, and is no sign of anything.
    for path in filterfalse(os.path.isabs, files_of(store, decision)):
        try:
            changed_at = os.stat(project.root / path).st_mtime_ns // 1_000_000
        except (OSError, ValueError):
            changed_at = END_OF_TIME
        if changed_at > last_at:
            touched.append((path, changed_at))
    commit = events.latest(store, task, "commit") if touched else None
    change = events.latest(store, task, "file_change") if commit else None
    if (
        commit
        and (sha := commit.as_commit.get("sha"))
        and (change is None or change.ts <= commit.ts)
    ):
        # A checkout gives a file a new time without changing it.
        differing = _differing(str(project.root), sha, tuple(touched))
        if differing is not None:
            return differing
    return [path for path, changed_at in touched if changed_at > last_at + SECOND]
