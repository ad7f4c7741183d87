"""The queries behind a trajectory's story and its decisions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from trajectories.model import CHECKS, FOREIGN_SOURCE, KINDS_WITH_PROSE, MODEL_ANSWER, Event, Json
from trajectories.store.events import NEWEST_FIRST, OLDEST_FIRST, select
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import decode, encode


def of_types(store: Store, trajectory: str, types: Iterable[str]) -> list[Event]:
    """A trajectory's events of these types, oldest first."""
    clause = f"type {IN_LIST} AND trajectory = ? ORDER BY +ts, clock, id"
    return select(store, clause, encode(list(types)), trajectory)


def recent_steps(store: Store, trajectory: str, limit: int) -> list[Event]:
    """Its latest calls and commits, oldest first."""
    clause = f"trajectory = ? AND +type IN ('tool_call', 'error', 'commit') {NEWEST_FIRST} LIMIT ?"
    return select(store, clause, trajectory, limit)[::-1]


def for_summary(store: Store, trajectory: str, limit: int) -> list[Event]:
    """The latest of what was said, changed, checked and committed, oldest first."""
    types = encode(
        ["prompt", "reply", "file_change", "commit", "pull_request", "decision", "revert"]
    )
    kinds = encode([*CHECKS, *KINDS_WITH_PROSE, "edit", "todo", MODEL_ANSWER])
    clause = f"trajectory = ? AND (+type {IN_LIST} OR +kind {IN_LIST}) {NEWEST_FIRST} LIMIT ?"
    return select(store, clause, trajectory, types, kinds, limit)[::-1]


def has_more_events(store: Store, trajectory: str, than: int) -> bool:
    sql = "SELECT 1 FROM event WHERE trajectory = ? LIMIT 1 OFFSET ?"
    return bool(store.value(sql, trajectory, than))


def around(store: Store, event: Event, span: int) -> list[Event]:
    """An event between the `span` events on each side of it, oldest first."""
    position = store.rows("SELECT ts, clock, id FROM event WHERE id = ?", event.id)[0]

    def side(comparison: str, order: str) -> list[Event]:
        clause = f"""trajectory = ? AND (ts, clock, id) {comparison} (?, ?, ?)
                     AND type NOT IN ('usage', 'file_change', 'chapter', 'hidden')
                     {order} LIMIT ?"""
        return select(store, clause, event.trajectory, *position, span)

    return [*side("<", NEWEST_FIRST)[::-1], event, *side(">", OLDEST_FIRST)]


def changes_after_retrospective(store: Store, trajectory: str) -> list[Event]:
    """The last few `file_change` events that came after the latest retrospective."""
    clause = f"""type = 'file_change' AND trajectory = ?1 AND ts >
                     (SELECT max(ts) FROM event WHERE type = 'retrospective' AND trajectory = ?1)
                 {NEWEST_FIRST} LIMIT 20"""
    return select(store, clause, trajectory)


def changed_paths(
    store: Store, trajectory: str, limit: int, start: int, end: int, names: Sequence[str] = ()
) -> list[str]:
    """The first paths changed between two times. `names`: only those that end in one of these."""
    named = "SELECT 1 FROM json_each(?5) WHERE substr('/' || touch.path, -length(value)) = value"
    sql = f"""SELECT DISTINCT path FROM event CROSS JOIN touch ON touch.event = n
              WHERE type = 'file_change' AND trajectory = ?1 AND ts >= ?2 AND ts < ?3
              AND (?5 = '[]' OR EXISTS ({named})) ORDER BY ts LIMIT ?4"""
    return store.column(sql, trajectory, start, end, limit, encode([f"/{each}" for each in names]))


def decisions_on(store: Store, topics: list[str], since: int, until: int) -> list[Event]:
    """The latest on any of these topics, newest first. `since` does not limit the first topic."""
    clause = f"""n IN (SELECT event FROM name WHERE name {IN_LIST} AND ts <= ?
                       AND (ts >= ? OR name = ?) ORDER BY ts DESC LIMIT 20) {NEWEST_FIRST}"""
    return select(store, clause, encode(topics), until, since, topics[0])


def linked_successors(store: Store, decision: str, until: int) -> list[str]:
    """The ids of the lessons and decisions that were linked as superseding it, newest first."""
    sql = """SELECT source FROM connection WHERE target = ? AND relation = 'supersedes'
             AND ts <= ? ORDER BY ts DESC"""
    return store.column(sql, decision, until)


def accepted_lesson(store: Store, id: str, until: int) -> Json | None:
    """A lesson as it is stored, if a person had accepted it by then and not rejected it since."""
    undone = """SELECT 1 FROM record WHERE key = ?1 AND ts <= ?2
                AND json_extract(body, '$.undoes') = json_extract(change.body, '$.verdict')"""
    verdict = f"""SELECT json_extract(body, '$.fields.retired_as')
                 FROM record AS change WHERE key = ?1 AND ts <= ?2
                 AND json_extract(body, '$.fields.status') NOT NULL AND NOT EXISTS ({undone})
                 ORDER BY clock DESC, id DESC LIMIT 1"""
    sql = "SELECT data FROM lesson WHERE id = ?1 AND accepted_at <= ?2"
    data = store.value(f"{sql} AND ({verdict}) IS NOT 'rejected'", id, until)
    return decode(data) if data else None


def lesson_owners(store: Store, prefix: str) -> dict[str, str]:
    """A few lessons whose ids start so, each with its agent if it is a private note."""
    sql = "SELECT id, agent FROM lesson WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 5"
    return dict(store.rows(sql, prefix))


def usage_in_totals(store: Store, trajectories: Iterable[str]) -> set[str]:
    """The ids of the `usage` events whose tokens an imported total already includes."""
    sql = f"""SELECT turn.id FROM event total CROSS JOIN event turn ON turn.type = 'usage'
                  AND turn.trajectory = total.trajectory AND turn.ts <= total.ts
              WHERE total.type = 'usage' AND total.trajectory {IN_LIST}
                  AND instr(total.rest, '"listed":true') AND turn.content = total.content
                  AND NOT instr(turn.rest, '"listed":true')"""
    return set(store.column(sql, encode(list(trajectories))))


def taken_ids(store: Store, ids: list[str], trajectory: str, *, foreign: bool) -> set[str]:
    """Those that an import must not overwrite: our own, and if `foreign` another trajectory's."""
    sql = f"SELECT id FROM event WHERE id {IN_LIST} AND (source != ? OR ? AND trajectory != ?)"
    return set(store.column(sql, encode(ids), FOREIGN_SOURCE, foreign, trajectory))
