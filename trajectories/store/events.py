"""Events: into the log, from the log into their table, and out of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from trajectories.model import (
    DERIVED_TYPES,
    HIDDEN,
    LOCAL_RANKS,
    PRIVATE_NOTE,
    STORY_TYPES,
    Event,
    Json,
    Rank,
)
from trajectories.store import derived, names
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Audience, Record, decode, encode, new_record
from trajectories.times import END_OF_TIME

OLDEST_FIRST = "ORDER BY ts, clock, id"
NEWEST_FIRST = "ORDER BY ts DESC, clock DESC, id DESC"
COLUMNS = (
    "id, ts, trajectory, session, type, content, source, agent, kind, outcome, significance, "
    "signature, rest"
)
#: Added to a prefix, it sorts after every id that starts with the prefix.
LAST_CHARACTER = "\U0010ffff"
_IN_RECORD_COLUMNS = ("id", "ts", "trajectory", "session", "parents", "excerpt")
_TEXT_COLUMNS = COLUMNS.split(", ")[4:-1]
#: A change to an event of any other type makes its trajectory's derived events stale.
_STEP_TYPES = frozenset({"tool_call", "error", "file_change", "usage", "thinking"})
#: A hook and then the transcript report these, which leaves the row as it was.
_REPORTED_TWICE = ("prompt", "reply")
_ROW = f"n, clock, {COLUMNS}"
_TRAJECTORY, _TYPE, _KIND = map(_ROW.split(", ").index, ("trajectory", "type", "kind"))
_INSERT = f"INSERT INTO event ({_ROW}) VALUES ({', '.join('?' * 15)})"


def _audience(event: Event) -> Audience:
    if event.type == "lesson" and event.as_lesson.get("scope") == "agent":
        return "private"
    return "story" if event.type in STORY_TYPES else "detail"


def body_of(event: Event) -> Json:
    body: Json = msgspec.to_builtins(event)
    for name in _IN_RECORD_COLUMNS:
        body.pop(name, None)
    return body


def event_record(event: Event, rank: int = Rank.STATED) -> Record:
    return new_record(
        "event",
        event.id,
        event.ts,
        body_of(event),
        audience="private" if rank in LOCAL_RANKS else _audience(event),
        rank=rank,
        trajectory=event.trajectory,
        session=event.session,
        parents=event.parents,
        excerpt=event.excerpt,
    )


def hiding_record(event: Event) -> Record:
    """The reading that an event is not, or is no longer, a decision or a dead end."""
    return new_record(
        "event",
        event.id,
        event.ts,
        {"type": HIDDEN},
        audience="private",
        rank=Rank.DERIVED,
        trajectory=event.trajectory,
        session=event.session,
        parents=event.parents,
    )


def amend(store: Store, event: Event, body: Json, parents: Sequence[str] = ()) -> None:
    """Change some fields of a stored event. Keys of `raw` are added to those that it has."""
    store.append(
        new_record(
            "event",
            event.id,
            0,
            body,
            audience=_audience(event),
            trajectory=event.trajectory,
            session=event.session,
            parents=parents,
        )
    )


def move(store: Store, ids: Iterable[str], trajectory: str) -> None:
    """Give events to another trajectory.

    Their records are copied whole, so they outlive a `forget` of the trajectory that they left.
    """
    salt = f"{store.origin}:{store.last_seq}"
    for records in store.records(ids).values():
        copies: dict[str, Record] = {}
        for old in sorted(records, key=_merge_order):
            copy = new_record(
                old.kind,
                old.key,
                old.ts,
                decode(old.body),
                audience=old.audience,
                rank=old.rank,
                trajectory=trajectory,
                session=old.session,
                parents=old.parents.split(),
                salt=salt,
            )
            copy.excerpt = old.excerpt or copies.get(copy.id, copy).excerpt
            copies[copy.id] = copy
        store.append(*copies.values())


def _merge_order(record: Record) -> tuple[int, int, str]:
    # Observed records go by when they happened, so that it does not matter which arrived first.
    observed = Rank.PARTIAL <= record.rank <= Rank.OBSERVED
    return (record.rank, record.ts, record.body) if observed else record.order


def _corrected(fields: Json, correction: Json) -> Json:
    """A person's latest correction wins over any reading. An empty one undoes those before it."""
    raw, read = correction["raw"], fields.get("raw", {})
    verdict = raw.pop("correction")
    if not verdict:
        return fields
    if "content" in correction:
        read = {"overturnedBy": read["overturnedBy"]} if "overturnedBy" in read else {}
    return fields | correction | {"raw": read | raw | {"corrected": verdict}}


def _merged(records: list[Record]) -> tuple[int, Json]:
    if len(records) == 1 and '"correction":' not in records[0].body:
        return records[0].ts, decode(records[0].body)
    ts = hooked_at = 0
    fields: Json = {}
    correction: Json = {}
    for record in sorted(records, key=_merge_order):
        body = decode(record.body)
        ts = record.ts or ts
        if "raw" in body:
            if "correction" in body["raw"] and body.get("type") in (*DERIVED_TYPES, HIDDEN):
                correction = body
                continue
            if "readFrom" in body["raw"]:
                # Each reading is whole, so nothing of an earlier one may remain.
                fields = {}
            body["raw"] = fields.get("raw", {}) | body["raw"]
        fields |= body
        if body.get("source") == "hook":
            hooked_at = hooked_at or record.ts
    if correction:
        fields = _corrected(fields, correction)
    # Chapters and bindings were timed by the hook, so the transcript must not move the event.
    return (hooked_at, fields | {"source": "hook"}) if hooked_at else (ts, fields)


def surviving(store: Store, trajectory: str) -> str:
    """The trajectory that this one was merged into, or itself."""
    seen = [trajectory]
    while target := store.value("SELECT merged_into FROM trajectory WHERE id = ?", seen[-1]):
        if target in seen:
            # Two machines merged each into the other.
            return min(seen[seen.index(target) :])
        seen.append(target)
    return seen[-1]


def note_activity(store: Store, trajectories: Iterable[str]) -> None:
    store.execute(
        f"""UPDATE trajectory SET last_at = max(started_at, coalesce(
                (SELECT max(ts) FROM event WHERE event.trajectory = trajectory.id), 0))
            WHERE id {IN_LIST}""",
        encode(list(trajectories)),
    )


def _with_changed_prose(old: list[tuple[Any, ...]], new: list[tuple[Any, ...]]) -> set[str]:
    """The trajectories to read again when some rows of the table take the place of others."""
    same = set(old).intersection(new) if old else set()
    return {
        row[_TRAJECTORY]
        for row in (*old, *new)
        if (row[_TYPE] not in _STEP_TYPES or row[_KIND] == "plan")
        and not (row[_TYPE] in _REPORTED_TWICE and row in same)
    }


def refresh(store: Store, changed: Mapping[str, list[Record]]) -> None:
    old = store.rows(
        f"DELETE FROM event WHERE id {IN_LIST} RETURNING {_ROW}", encode(list(changed))
    )
    for table in ("touch", "name"):
        store.execute_many(f"DELETE FROM {table} WHERE event = ?", [(n,) for n, *_ in old])
    owners: dict[str, str] = {}
    rows: list[tuple[Any, ...]] = []
    touches: list[tuple[int, str]] = []
    labels: list[tuple[int, str, int]] = []
    for key, records in changed.items():
        trusted = [record for record in records if record.rank != Rank.FOREIGN] or records
        ts, fields = _merged(trusted) if records else (0, {})
        if "type" not in fields or (fields["type"] == HIDDEN and "content" not in fields):
            continue
        if fields["type"] == "decision" and fields.get("raw", {}).get("undone"):
            fields["type"] = HIDDEN
        first = last = records[0]
        n = first.seq
        if len(records) > 1:
            by_clock = sorted(trusted, key=lambda record: (record.clock, record.id))
            first, last = by_clock[0], by_clock[-1]
            n = min(record.seq for record in records)
        if last.trajectory not in owners:
            owners[last.trajectory] = surviving(store, last.trajectory)
        if first.parents:
            fields["parents"] = first.parents.split()
        if fields["type"] in names.NAMED_TYPES:
            foreign = first.rank == Rank.FOREIGN
            labels += [(n, name, ts) for name in names.of_event(fields, foreign=foreign)]
        owner = owners[last.trajectory]
        texts = [fields.pop(name, "") for name in _TEXT_COLUMNS]
        rows.append((n, first.clock, key, ts, owner, last.session, *texts, encode(fields)))
        touches += [(n, path) for path in fields.get("files", ())]
    store.execute_many(_INSERT, rows)
    store.execute_many("INSERT OR IGNORE INTO touch VALUES (?, ?)", touches)
    store.execute_many("INSERT INTO name VALUES (?, ?, ?)", labels)
    note_activity(store, {*owners.values(), *(row[_TRAJECTORY] for row in old)})
    derived.mark_stale(store, _with_changed_prose(old, rows))


def from_row(row: Sequence[Any]) -> Event:
    """An event from `COLUMNS`."""
    return Event(
        id=row[0],
        ts=row[1],
        trajectory=row[2],
        session=row[3],
        type=row[4],
        content=row[5],
        source=row[6],
        agent=row[7],
        kind=row[8],
        outcome=row[9],
        significance=row[10],
        signature=row[11],
        **decode(row[12]),
    )


def select(store: Store, clause: str, *parameters: object) -> list[Event]:
    """Events, without excerpts. `clause` follows WHERE, so only `store/` calls this."""
    rows = store.rows(f"SELECT {COLUMNS} FROM event WHERE {clause}", *parameters)
    return [from_row(row) for row in rows]


def by_id(store: Store, ids: Iterable[str]) -> dict[str, Event]:
    return {event.id: event for event in select(store, f"id {IN_LIST}", encode(list(ids)))}


def owners(store: Store, ids: list[str]) -> dict[str, tuple[str, str, str]]:
    """The trajectory, session and outcome of each of these events that is stored."""
    sql = f"SELECT id, trajectory, session, outcome FROM event WHERE id {IN_LIST}"
    return {row[0]: row[1:] for row in store.rows(sql, encode(ids))}


def ids_in(store: Store, trajectories: Iterable[str]) -> list[str]:
    sql = f"SELECT id FROM event WHERE trajectory {IN_LIST}"
    return store.column(sql, encode(list(trajectories)))


def by_prefix(store: Store, prefix: str, limit: int) -> list[Event]:
    return select(store, "id >= ? AND id < ? LIMIT ?", prefix, prefix + LAST_CHARACTER, limit)


def named(store: Store, wanted: Iterable[str], limit: int) -> list[Event]:
    """The latest events that have any of these names, newest first."""
    among = f"SELECT event FROM name WHERE name {IN_LIST} ORDER BY ts DESC LIMIT ?"
    return select(store, f"n IN ({among}) {NEWEST_FIRST}", encode(list(wanted)), limit)


def of_type(
    store: Store, trajectory: str, type: str, last: int = -1, *, until: int = END_OF_TIME
) -> list[Event]:
    """A trajectory's events of one type up to a time, or the last few of them, oldest first."""
    clause = f"type = ? AND trajectory = ? AND ts <= ? {NEWEST_FIRST} LIMIT ?"
    return select(store, clause, type, trajectory, until, last)[::-1]


def latest(store: Store, trajectory: str, type: str, *, until: int = END_OF_TIME) -> Event | None:
    return next(iter(of_type(store, trajectory, type, 1, until=until)), None)


def earliest(
    store: Store, trajectory: str, type: str, limit: int, *, since: int = -END_OF_TIME
) -> list[Event]:
    """A trajectory's first few events of one type from a time on, oldest first."""
    clause = f"type = ? AND trajectory = ? AND ts >= ? {OLDEST_FIRST} LIMIT ?"
    return select(store, clause, type, trajectory, since, limit)


def of_trajectory(store: Store, trajectory: str, *, since: int = -END_OF_TIME) -> list[Event]:
    """Its events of every type from a time on, oldest first."""
    return select(store, f"trajectory = ? AND ts >= ? {OLDEST_FIRST}", trajectory, since)


def newest(store: Store, trajectory: str, limit: int) -> list[Event]:
    """A trajectory's last few events of every type, newest first."""
    return select(store, f"trajectory = ? {NEWEST_FIRST} LIMIT ?", trajectory, limit)


def has_any(store: Store, trajectory: str, *, before: int = END_OF_TIME) -> bool:
    sql = "SELECT 1 FROM event WHERE trajectory = ? AND ts < ? LIMIT 1"
    return bool(store.value(sql, trajectory, before))


def count_by_type(store: Store, trajectory: str, types: Sequence[str]) -> dict[str, int]:
    sql = f"SELECT type, count(*) FROM event WHERE type {IN_LIST} AND trajectory = ? GROUP BY type"
    return dict(store.rows(sql, encode(types), trajectory))


def current_chapter(store: Store, trajectory: str) -> Event | None:
    """The latest given chapter, or else the latest automatic one."""
    clause = """type = 'chapter' AND trajectory = ?
                ORDER BY rest LIKE '%"automatic":%', ts DESC, clock DESC, id DESC LIMIT 1"""
    return next(iter(select(store, clause, trajectory)), None)


def with_excerpts(store: Store, events: list[Event], *, private: bool = False) -> list[Event]:
    """Fill in `excerpt`, which only the log holds. `private`: with an agent's private note."""
    records = store.records(event.id for event in events)
    for event in events:
        for record in sorted(records[event.id], key=_merge_order):
            if record.excerpt:
                event.excerpt = event.excerpt | decode(record.excerpt)
        if not private:
            event.excerpt.pop(PRIVATE_NOTE, None)
    return events
