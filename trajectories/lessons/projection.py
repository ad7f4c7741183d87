"""Keeping lessons' tables in step with the log."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec

from trajectories.lessons import queries, similarity
from trajectories.lessons.model import HALF_LIFE, Lesson
from trajectories.lessons.reduce import Records, build_lesson
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Record, Refresh, decode, encode
from trajectories.times import END_OF_TIME

#: Bounds on the search for lessons that are alike, however many share one pattern.
_PER_BAND, _COMPARED = 30, 12
#: A person's word weighs as much as this many trajectories.
_ACCEPTANCE = 3
_decode = msgspec.json.Decoder(Lesson).decode


def load(store: Store, ids: list[str]) -> list[Lesson]:
    """Lessons by their own records alone. `View` adds what other lessons do to them."""
    return [_decode(data) for data in queries.data(store, ids)]


def alike(store: Store, text: str, agent: str) -> dict[str, str]:
    """How each lesson of this owner that resembles a text compares with it, the closest first."""
    shared = Counter(
        id for band in similarity.bands(text) for id in queries.named(store, band, _PER_BAND)
    )
    closest = sorted(shared, key=lambda id: (-shared[id], id))[:_COMPARED]
    texts = queries.texts(store, closest, agent)
    compared = ((id, similarity.compare(text, texts[id])) for id in closest if id in texts)
    return {id: relation for id, relation in compared if relation}


def weigh(store: Store, lesson: Lesson, until: int = END_OF_TIME) -> float:
    """Fill in its use and confidence. Returns the log2 of its rank at time zero."""
    lesson.uses, used_at = queries.uses(store, lesson.id, until)
    lesson.last_at = max(lesson.last_at, used_at)
    backing = lesson.support + _ACCEPTANCE * (lesson.accepted_at is not None)
    lesson.confidence = round(backing / (backing + 1) if backing else 0.25, 2)
    return math.log2(1 + backing + math.log2(1 + lesson.uses)) + lesson.last_at / HALF_LIFE


def _names(lesson: Lesson, records: Records) -> set[str]:
    names = {*similarity.bands(lesson.text)}
    names |= {f"word:{term}" for term in similarity.analyse(lesson.text).terms}
    names |= {
        f"entity:{name.lower()}" for name in [*similarity.entities(lesson.text), *lesson.files]
    }
    for _, support in records.occasions:
        names |= {support.event, support.trajectory}
    return (names | {lesson.key and f"key:{lesson.agent}:{lesson.key}"}) - {""}


def _pair(store: Store, lesson: Lesson) -> None:
    found = alike(store, lesson.text, lesson.agent)
    for other in queries.with_key(store, lesson.key, lesson.agent):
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
        lesson = build_lesson(store, id, records)
        before = store.rows("DELETE FROM lesson WHERE id = ? RETURNING text, key, agent", id)
        store.execute("DELETE FROM lesson_name WHERE lesson = ?", id)
        reworded = lesson is None or before != [(lesson.text, lesson.key, lesson.agent)]
        if reworded:
            store.execute("DELETE FROM lesson_pair WHERE lesson = ?1 OR other = ?1", id)
        if lesson is None:
            continue
        if reworded:
            _pair(store, lesson)
        data = encode(lesson)
        # What another machine wrote is refused here if it is malformed, and not when read.
        _decode(data)
        row = (
            id,
            lesson.text,
            lesson.key,
            lesson.agent,
            lesson.status,
            lesson.created_at,
            lesson.accepted_at,
        )
        sql = "INSERT INTO lesson VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        store.execute(sql, *row, weigh(store, lesson), data)
        names = [(name, id) for name in _names(lesson, records)]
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
    for lesson in load(store, touched):
        store.execute(
            "UPDATE lesson SET standing = ? WHERE id = ?", weigh(store, lesson), lesson.id
        )


REFRESH: dict[str, Refresh] = {
    "trajectory": refresh_supported,
    "given": refresh_given,
    "lesson": refresh_lessons,
    "connection": refresh_connections,
}
