"""Keeping lessons' tables in step with the log."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from trajectories.lessons import similarity
from trajectories.lessons.model import HALF_LIFE, Lesson
from trajectories.lessons.reduce import Records, fold
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Record, decode, encode
from trajectories.times import END_OF_TIME

#: Bounds on the search for lessons that are alike, however many share one pattern.
_PER_BAND, _COMPARED = 30, 12
#: A person's word weighs as much as this many trajectories.
_ACCEPTANCE = 3
decode_lesson = msgspec.json.Decoder(Lesson).decode


def named(store: Store, name: str, limit: int) -> list[str]:
    return store.column("SELECT lesson FROM lesson_name WHERE name = ? LIMIT ?", name, limit)


def alike(store: Store, text: str, agent: str) -> dict[str, str]:
    """How each lesson of this owner that resembles a text compares with it, the closest first."""
    shared = Counter(id for band in similarity.bands(text) for id in named(store, band, _PER_BAND))
    closest = sorted(shared, key=lambda id: (-shared[id], id))[:_COMPARED]
    sql = f"SELECT id, text FROM lesson WHERE id {IN_LIST} AND agent = ?"
    texts = dict(store.rows(sql, encode(closest), agent))
    compared = ((id, similarity.compare(text, texts[id])) for id in closest if id in texts)
    return {id: relation for id, relation in compared if relation}


def with_key(store: Store, key: str, agent: str) -> list[str]:
    return named(store, f"key:{agent}:{key}", -1) if key else []


def weigh(store: Store, lesson: Lesson, until: int = END_OF_TIME) -> float:
    """Fill in its use and confidence. Returns its standing: log2 of its rank at time zero."""
    sql = "SELECT count(*), max(ts) FROM lesson_given WHERE lesson = ? AND used AND ts <= ?"
    lesson.uses, used_at = store.rows(sql, lesson.id, until)[0]
    lesson.last_at = max(lesson.last_at, used_at or 0)
    backing = lesson.support + _ACCEPTANCE * (lesson.accepted_at is not None)
    lesson.confidence = round(backing / (backing + 1) if backing else 0.25, 2)
    return math.log2(1 + backing + math.log2(1 + lesson.uses)) + lesson.last_at / HALF_LIFE


def _names(lesson: Lesson, records: Records) -> set[str]:
    names = {*similarity.bands(lesson.text)}
    names |= {f"word:{term}" for term in similarity.gist(lesson.text).terms}
    names |= {
        f"entity:{name.lower()}" for name in [*similarity.entities(lesson.text), *lesson.files]
    }
    for _, support in records.occasions:
        names |= {support.event, support.trajectory}
    return (names | {lesson.key and f"key:{lesson.agent}:{lesson.key}"}) - {""}


def _pair(store: Store, lesson: Lesson) -> None:
    found = alike(store, lesson.text, lesson.agent)
    for other in with_key(store, lesson.key, lesson.agent):
        found[other] = "same" if found.get(other) == "same" else "conflict"
    found.pop(lesson.id, None)
    rows = [
        (*pair, "conflict" if relation == "conflict" else "duplicate")
        for other, relation in found.items()
        for pair in ((lesson.id, other), (other, lesson.id))
    ]
    store.execute_many("INSERT OR REPLACE INTO lesson_pair VALUES (?, ?, ?)", rows)


def refresh_lessons(store: Store, changed: Mapping[str, list[Record]]) -> None:
    for id, raw in changed.items():
        records = Records(raw)
        it = fold(store, id, records)
        before = store.rows("DELETE FROM lesson WHERE id = ? RETURNING text, key, agent", id)
        store.execute("DELETE FROM lesson_name WHERE lesson = ?", id)
        reworded = it is None or before != [(it.text, it.key, it.agent)]
        if reworded:
            store.execute("DELETE FROM lesson_pair WHERE lesson = ?1 OR other = ?1", id)
        if it is None:
            continue
        if reworded:
            _pair(store, it)
        data = encode(it)
        # What another machine wrote is refused here if it is malformed, and not when read.
        decode_lesson(data)
        row = (id, it.text, it.key, it.agent, it.status, it.created_at, it.accepted_at)
        sql = "INSERT INTO lesson VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        store.execute(sql, *row, weigh(store, it), data)
        names = [(name, id) for name in _names(it, records)]
        store.execute_many("INSERT INTO lesson_name VALUES (?, ?)", names)


def refresh_supported(store: Store, trajectories: Iterable[str]) -> None:
    """Two trajectories that are merged count as one."""
    sql = f"SELECT DISTINCT lesson FROM lesson_name WHERE name {IN_LIST}"
    refresh_lessons(store, store.records(store.column(sql, encode(list(trajectories)))))


def refresh_connections(store: Store, changed: Mapping[str, list[Record]]) -> None:
    store.execute(f"DELETE FROM connection WHERE key {IN_LIST}", encode(list(changed)))
    for key, records in changed.items():
        last = max(records, key=lambda record: record.order, default=None)
        if last and (body := decode(last.body))["holds"]:
            row = (body["source"], body["relation"], body["target"], last.ts, body["by"])
            sql = "INSERT INTO connection VALUES (?, ?, ?, ?, ?, ?, ?)"
            store.execute(sql, key, *row, body["why"])


def refresh_given(store: Store, changed: Mapping[str, list[Record]]) -> None:
    sql = f"DELETE FROM lesson_given WHERE key {IN_LIST} RETURNING lesson"
    touched = store.column(sql, encode(list(changed)))
    for key, records in changed.items():
        if first := min(records, key=lambda record: record.ts, default=None):
            body = decode(first.body)
            rows = [(key, id, first.session, first.ts, body["used"]) for id in body["lessons"]]
            store.execute_many("INSERT INTO lesson_given VALUES (?, ?, ?, ?, ?)", rows)
            touched += body["lessons"] if body["used"] else []
    for data in store.column(f"SELECT data FROM lesson WHERE id {IN_LIST}", encode(touched)):
        it = decode_lesson(data)
        store.execute("UPDATE lesson SET standing = ? WHERE id = ?", weigh(store, it), it.id)
