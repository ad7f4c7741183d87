"""The queries that read lessons' tables. Hooks import this module, so it stays light."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode


class Connection(NamedTuple):
    source: str
    relation: str
    target: str
    ts: int
    by: str
    why: str


def data(store: Store, ids: Sequence[str]) -> list[str]:
    """Each lesson as JSON."""
    return store.column(f"SELECT data FROM lesson WHERE id {IN_LIST}", encode(ids))


def texts(store: Store, ids: Sequence[str], agent: str) -> dict[str, str]:
    sql = f"SELECT id, text FROM lesson WHERE id {IN_LIST} AND agent = ?"
    return dict(store.rows(sql, encode(ids), agent))


def texts_by_rank(store: Store, status: str) -> Iterable[tuple[str, str, str]]:
    """Ids, texts and keys, fetched as they are used."""
    sql = "SELECT id, text, key FROM lesson WHERE status = ? ORDER BY standing DESC"
    return store.execute(sql, status)


def with_prefix(store: Store, prefix: str) -> list[str]:
    return store.column("SELECT id FROM lesson WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 5", prefix)


def starting_with(store: Store, prefix: str, limit: int) -> list[tuple[str, str]]:
    """Ids and texts for shell completion, best first."""
    sql = (
        "SELECT id, text FROM lesson WHERE status != 'retired' AND agent = '' AND instr(id, ?) = 1"
    )
    return store.rows(f"{sql} ORDER BY standing DESC LIMIT ?", prefix, limit)


def from_fixes_or_in_conflict(store: Store) -> list[str]:
    sql = """SELECT id FROM lesson WHERE json_extract(data, '$.source') = 'fix'
             UNION SELECT lesson FROM lesson_pair WHERE relation = 'conflict'"""
    return store.column(sql)


def has_active(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM lesson WHERE status = 'active' LIMIT 1"))


def active_among(store: Store, ids: Iterable[str]) -> list[str]:
    sql = f"SELECT id FROM lesson WHERE id {IN_LIST} AND +status = 'active'"
    return store.column(sql, encode(sorted(ids)))


def best_active(store: Store, agent: str, limit: int) -> list[str]:
    sql = "SELECT id FROM lesson WHERE status = 'active' AND agent IN ('', ?)"
    return store.column(f"{sql} ORDER BY standing DESC LIMIT ?", agent, limit)


def active_with_files(store: Store) -> list[str]:
    sql = """SELECT id FROM lesson WHERE status = 'active' AND data NOT LIKE '%"files":{}%'"""
    return store.column(f"{sql} ORDER BY standing DESC")


def created_since(store: Store, since: int) -> list[str]:
    sql = "SELECT id FROM lesson WHERE created_at >= ? ORDER BY status, standing DESC"
    return store.column(sql, since)


def named(store: Store, name: str, limit: int = -1) -> list[str]:
    return store.column("SELECT lesson FROM lesson_name WHERE name = ? LIMIT ?", name, limit)


def with_key(store: Store, key: str, agent: str) -> list[str]:
    return named(store, f"key:{agent}:{key}") if key else []


def about_file(store: Store, path: str) -> list[str]:
    """The best few."""
    sql = """SELECT id FROM lesson WHERE id IN
        (SELECT lesson FROM lesson_name WHERE name = ? LIMIT 100)
        ORDER BY status, standing DESC LIMIT 10"""
    return store.column(sql, f"entity:{path.lower()}")


def paired(store: Store, id: str, relation: str) -> list[str]:
    sql = "SELECT other FROM lesson_pair WHERE lesson = ? AND relation = ?"
    return store.column(sql, id, relation)


def possible_duplicates(store: Store) -> list[str]:
    return store.column("SELECT DISTINCT lesson FROM lesson_pair WHERE relation = 'duplicate'")


def possible_conflicts(store: Store) -> list[str]:
    return store.column(
        """SELECT lesson FROM lesson_pair WHERE relation = 'conflict'
        UNION SELECT source FROM connection WHERE relation IN ('contradicts', 'supersedes')
        UNION SELECT id FROM lesson WHERE data NOT LIKE '%"versions":[]%'"""
    )


def connections(store: Store, id: str, until: int) -> list[Connection]:
    """Those that have this id at either end."""
    sql = """SELECT source, relation, target, ts, by, why FROM connection
        WHERE (source = ?1 OR target = ?1) AND ts <= ?2"""
    return [Connection(*row) for row in store.rows(sql, id, until)]


def derived_from(store: Store, id: str, until: int) -> list[str]:
    stated = connections(store, id, until)
    return [each.source for each in stated if each.relation == "derived-from" and each.target == id]


def judged_keys(store: Store) -> list[str]:
    """The keys of the lessons and connections that have a record of a verdict or its undoing."""
    sql = """SELECT DISTINCT key FROM record WHERE (key GLOB 'les_*' OR key GLOB 'connection:*')
        AND coalesce(json_extract(body, '$.verdict'), json_extract(body, '$.undoes')) NOT NULL"""
    return store.column(sql)


def uses(store: Store, id: str, until: int) -> tuple[int, int]:
    """How often a lesson was used, and when last."""
    sql = "SELECT count(*), max(ts) FROM lesson_given WHERE lesson = ? AND used AND ts <= ?"
    count, last_at = store.rows(sql, id, until)[0]
    return count, last_at or 0


def was_given(store: Store, ids: Sequence[str], sessions: Sequence[str], until: int) -> bool:
    sql = f"SELECT 1 FROM lesson_given WHERE lesson {IN_LIST} AND session {IN_LIST} AND +ts <= ?"
    return bool(store.value(f"{sql} LIMIT 1", encode(ids), encode(sessions), until))


def given_since(store: Store, since: int) -> Mapping[str, Mapping[str, int]]:
    """For each lesson, when each session was first given it."""
    given: dict[str, dict[str, int]] = {}
    sql = "SELECT lesson, session, ts FROM lesson_given WHERE ts >= ? ORDER BY ts DESC"
    for id, session, ts in store.rows(sql, since):
        given.setdefault(id, {})[session] = ts
    return given
