"""What the readers find in one trajectory, as the records that must change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import msgspec

from trajectories.model import (
    HIDDEN,
    KINDS_WITH_PROSE,
    MODEL_TITLES,
    STORY_TYPES,
    Event,
    Json,
    Rank,
    Trajectory,
)
from trajectories.spare_time import give_way
from trajectories.store import bindings, derived, events, trajectories
from trajectories.store.log import Store
from trajectories.store.record import Record
from trajectories.story import prose
from trajectories.story.by_model.answers import Answer, answers_in, main_title
from trajectories.story.by_model.decisions import with_answers
from trajectories.story.derived import as_read, is_rewound
from trajectories.story.stories import without_rewritten
from trajectories.story.titles import Names, best_title

_WITH_EXCERPTS = {*KINDS_WITH_PROSE, "edit"}


def _is_pick(event: Event) -> bool:
    """A recorded answer or approval. It is a decision only if the reader finds it to be one."""
    raw = event.as_decision
    return event.type in ("decision", HIDDEN) and bool(raw.get("derived")) and "readFrom" not in raw


def _with_prose(found: list[Event], stored: dict[str, list[Record]]) -> set[str]:
    """The sessions that are read here. Of a teammate's, there is only what they shared."""
    sessions = {each.session for each in found if each.type not in (*STORY_TYPES, HIDDEN)}
    imported = any(
        not each.session and each.id in stored and not derived.current(stored[each.id])
        for each in found
    )
    return sessions - {""} if imported or not sessions else sessions | {""}


def sources_of(store: Store, found: list[Event]) -> list[Event]:
    """What is read: nothing derived or rewound, and with the excerpts that hold prose or diffs."""
    sources = [
        msgspec.structs.replace(each, type="decision") if _is_pick(each) else each
        for each in found
        if "readFrom" not in each.raw and not is_rewound(each)
    ]
    events.with_excerpts(store, [each for each in sources if each.kind in _WITH_EXCERPTS])
    return sources


def _as_events(findings: list[prose.Finding], ids: dict[str, str], task: str) -> list[Event]:
    """One that was overturned is kept only beside the decision that replaced it."""
    kept: dict[str, Event] = {}
    later_in_source = Counter(each.source for each in findings)
    for finding in reversed(findings):
        later_in_source[finding.source] -= 1
        successor = kept.get(finding.replaced_by)
        if finding.replaced_by and (successor is None or successor.type != "decision"):
            continue
        typed = finding.typed or (successor and successor.as_decision.get("typed"))
        raw: Json = {
            "question": finding.text,
            "derived": finding.origin,
            "readFrom": finding.source,
            "rejected": finding.rejected,
            "overturnedBy": successor.id if successor else "",
            "typed": ["question"] if typed else [],
        }
        kept[finding.id] = Event(
            id=ids.get(finding.id, finding.id),
            # A millisecond apart, those of one source have the same order on every machine.
            ts=finding.ts + later_in_source[finding.source],
            type="dead_end" if finding.kind == "dead_end" else "decision",
            content=finding.text,
            source="derived",
            agent=finding.agent,
            session=finding.session,
            trajectory=task,
            significance="high" if finding.clear else "medium",
            files=finding.files,
            raw={name: value for name, value in raw.items() if value},
            parents=list(dict.fromkeys([finding.source, *finding.sources])),
        )
    return list(kept.values())[::-1]


def _under_corrections(
    findings: list[prose.Finding], corrected: list[Event], stored: dict[str, list[Record]]
) -> tuple[list[prose.Finding], dict[str, str]]:
    """A correction holds for its matter, even when the reader comes to quote other words.

    Returns those that do not repeat corrected words, and the corrected id that some take over.
    """
    ids: dict[str, str] = {}
    repeats: set[str] = set()
    found = {each.id for each in findings}
    for event in corrected:
        text = as_read(stored[event.id]) or event.content
        new = [each for each in findings if each.id not in ids and each.id not in stored]
        sharing = [each for each in new if prose.share_a_sentence(text, each.text)]
        same = sharing or [each for each in new if prose.same_matter(text, each.text)]
        if same and event.id not in found:
            ids[max(same, key=lambda each: prose.likeness(text, each.text)).id] = event.id
        repeats.update(each.id for each in sharing)
    return [each for each in findings if each.id in ids or each.id not in repeats], ids


def _differs(record: Record, records: list[Record]) -> bool:
    old = derived.current(records)
    return old is None or (old.id, old.parents) != (record.id, record.parents)


def _title_records(
    store: Store, task: Trajectory, sources: list[Event], answers: list[Answer]
) -> Iterator[Record]:
    records, place = store.records([task.id])[task.id], bindings.place_of(store, task.id)
    client = trajectories.merged_facts(records).get("title:client", "")
    names = Names(place.branch if place else "", client)
    title = best_title(without_rewritten(sources), names=names)
    # The client's title is logged already.
    facts = {f"title:{title.source}": title.text} if title and title.source != "client" else {}
    parents = [title.event] if title else []
    if answers:
        # An empty one takes the place of any that was shared before.
        facts |= {f"title:{source}": "" for source in MODEL_TITLES}
    if written := main_title(answers, sources, title):
        facts[f"title:{written.source}"] = written.text
        parents.append(written.event)
    record = trajectories.facts_record(task.id, task.started_at, facts, parents, Rank.DERIVED)
    if (facts or derived.current(records)) and _differs(record, records):
        yield record


def changed_records(
    store: Store, trajectory: str, found: list[Event], *, whole: bool
) -> list[Record]:
    """The readings that are new, changed or withdrawn. `found`: all its events, or the latest."""
    task = trajectories.get(store, trajectory)
    if task is None or task.foreign or task.id != trajectory:
        return []
    stored = store.records(each.id for each in found if "readFrom" in each.raw)
    sessions = _with_prose(found, stored)
    found = [each for each in found if each.session in sessions]
    sources = sources_of(store, found)
    give_way()
    findings = prose.read(filter(prose.reads, sources))
    give_way()
    if answers := answers_in(sources):
        findings = with_answers(findings, answers, sources, found)
    corrected = [each for each in found if each.id in stored and each.raw.get("corrected")]
    read = _as_events(*_under_corrections(findings, corrected, stored), trajectory)
    stored |= store.records(each.id for each in read if each.id not in stored)
    present, forgotten = {each.id for each in found}, store.forgotten(stored)
    records = [
        record
        for record in (events.event_record(each, Rank.DERIVED) for each in read)
        if record.key not in forgotten
        and (record.key not in present or _differs(record, stored[record.key]))
    ]
    standing = {each.id for each in read}
    records += [
        events.hiding_record(each)
        for each in found
        if (each.id in stored or _is_pick(each))
        and not (each.id in standing or each.type == HIDDEN or each.raw.get("corrected"))
    ]
    return [*records, *_title_records(store, task, sources, answers)] if whole else records
