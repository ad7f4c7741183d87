"""Trajectories as sets of facts, each of which has the value in its latest record.

Tags, links and extra facts are `tag:NAME`, `link:SYSTEM:ID` and `extra:NAME`, so that
machines that add different ones keep both. None takes a fact away.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from trajectories import times
from trajectories.model import (
    LOCAL_RANKS,
    MODEL_TITLES,
    PAUSED_AFTER,
    PLANNED,
    STATES,
    TYPED_PLAN,
    TYPED_TITLES,
    Issue,
    Json,
    Rank,
    Trajectory,
)
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import Record, decode, encode, new_record

UNTITLED = "Untitled work"
REOPENED: Json = {"status": "active", "completed_at": None, "lapsed": False, "branch_end": None}
UNPLANNED: Json = {f"extra:{PLANNED}": None, f"tag:{PLANNED}": None}
#: The facts that can title a trajectory, best first.
_TITLES = (
    "given",
    "issue",
    "pull_request",
    *MODEL_TITLES,
    "plan",
    TYPED_PLAN,
    "commit",
    "branch",
    "client",
    "summary",
    "prompt",
)
#: The condition that a trajectory does not wait in the queue.
UNQUEUED = "id NOT IN (SELECT trajectory FROM planned)"
#: The condition that a trajectory is neither foreign nor merged into another.
OWN = "NOT is_foreign AND merged_into = ''"
_decode_trajectory = msgspec.json.Decoder(Trajectory).decode


def facts_record(
    trajectory: str, ts: int, facts: Json, parents: Sequence[str], rank: int, salt: str = ""
) -> Record:
    return new_record(
        "trajectory",
        trajectory,
        ts,
        facts,
        audience="private" if rank in LOCAL_RANKS else "story",
        rank=rank,
        trajectory=trajectory,
        parents=parents,
        salt=salt,
    )


def state(
    store: Store,
    trajectory: str,
    ts: int,
    facts: Json,
    *,
    parents: Sequence[str] = (),
    rank: int = Rank.STATED,
    salt: str = "",
) -> None:
    """Log facts about a trajectory: `title:SOURCE`, `merged_into` and `Trajectory`'s own fields."""
    store.append(facts_record(trajectory, ts, facts, parents, rank, salt))


def restate(
    store: Store, trajectory: str, ts: int, facts: Json, *, parents: Sequence[str] = ()
) -> None:
    """`state`, as a new record even if the same facts were logged in that millisecond."""
    state(store, trajectory, ts, facts, parents=parents, salt=f"{store.origin}:{store.last_seq}")


def claimed(ts: int) -> Json:
    """A planned task starts when it is claimed, so its time in the queue is not idleness."""
    return UNPLANNED | {"started_at": ts}


def link_fact(issue: Issue) -> Json:
    return {f"link:{issue.system}:{issue.id.lower()}": issue}


def merged_facts(records: list[Record]) -> Json:
    facts: Json = {}
    trusted = [record for record in records if record.rank != Rank.FOREIGN]
    for record in sorted(trusted or records, key=lambda record: record.order):
        facts |= decode(record.body)
    return {name: value for name, value in facts.items() if value is not None}


def _under(prefix: str, facts: Json) -> Json:
    return {name[len(prefix) :]: value for name, value in facts.items() if name.startswith(prefix)}


def _title(facts: Json, issues: list[Issue]) -> tuple[str, str]:
    """The best title and its source. A shared summary has one for when a prompt's is withheld."""
    titles = _under("title:", facts) | {"issue": issues[0].title if issues else ""}
    if source := next((source for source in _TITLES if titles.get(source)), ""):
        return titles[source], source
    match facts.get("extra:summary"):
        case {"title": {"text": str(text)}} if text:
            return text, "summary"
    return titles.get("") or (issues[0].id if issues else UNTITLED), ""


def untyped_title(store: Store, task: Trajectory) -> tuple[str, str]:
    """Its title and the source, as a machine has them that was sent no typed words."""
    facts = merged_facts(store.records([task.id])[task.id])
    facts |= {f"title:{source}": None for source in TYPED_TITLES}
    return _title(facts | {"extra:summary": task.extra.get("summary")}, task.issues)


def _trajectory(key: str, facts: Json, foreign: bool) -> Trajectory:
    issues = [msgspec.convert(issue, Issue) for issue in _under("link:", facts).values()]
    title, source = _title(facts, issues)
    return Trajectory(
        id=key,
        title=title,
        title_source=source,
        status=facts.get("status", "active"),
        started_at=facts["started_at"],
        description=facts.get("description", ""),
        named=facts.get("named", False),
        completed_at=facts.get("completed_at"),
        lapsed=facts.get("lapsed", False),
        branch_end=facts.get("branch_end", ""),
        issues=issues,
        tags=list(_under("tag:", facts)),
        foreign=foreign,
        extra=_under("extra:", facts),
    )


def refresh(store: Store, changed: Mapping[str, list[Record]]) -> None:
    keys = encode(list(changed))
    before = dict(store.rows(f"SELECT id, merged_into FROM trajectory WHERE id {IN_LIST}", keys))
    holders = {key: events.surviving(store, key) if before.get(key) else key for key in changed}
    store.execute(f"DELETE FROM trajectory WHERE id {IN_LIST}", keys)
    store.execute(f"DELETE FROM link WHERE trajectory {IN_LIST}", keys)
    regrouped = set()
    for key, records in changed.items():
        facts = merged_facts(records)
        if "started_at" not in facts:
            continue
        task = _trajectory(key, facts, all(record.rank == Rank.FOREIGN for record in records))
        merged_into = facts.get("merged_into", "")
        row = (key, task.title, task.status, task.named, task.foreign, task.started_at, merged_into)
        store.execute(
            "INSERT INTO trajectory VALUES (?, ?, ?, ?, ?, ?, 0, ?, ?)", *row, encode(task)
        )
        links = [(key, issue.system, issue.id.lower()) for issue in task.issues]
        store.execute_many("INSERT OR IGNORE INTO link VALUES (?, ?, ?)", links)
        if merged_into != before.get(key, ""):
            regrouped |= {key, holders[key]}
    if regrouped:
        events.refresh(store, store.records(events.ids_in(store, regrouped)))
    events.note_activity(store, changed)


def select(store: Store, clause: str, *parameters: object) -> list[Trajectory]:
    """Merged ones included. `clause` follows WHERE, so only `store/` calls this."""
    found = []
    for data, last_at in store.rows(
        f"SELECT data, last_at FROM trajectory WHERE {clause}", *parameters
    ):
        found.append(_decode_trajectory(data))
        found[-1].last_at = last_at
    return found


def get(store: Store, trajectory: str) -> Trajectory | None:
    """The trajectory with this id, or the one that it was merged into."""
    return next(iter(select(store, "id = ?", events.surviving(store, trajectory))), None)


def by_id(store: Store, ids: Iterable[str]) -> list[Trajectory]:
    """Those with these ids that have not been merged into another."""
    return select(store, f"merged_into = '' AND id {IN_LIST}", encode(list(ids)))


def merged_among(store: Store, ids: Iterable[str]) -> list[str]:
    sql = f"SELECT id FROM trajectory WHERE id {IN_LIST} AND +merged_into != ''"
    return store.column(sql, encode(list(ids)))


def with_merged(store: Store, trajectory: str) -> dict[str, Trajectory | None]:
    """A trajectory and all that were merged into it, by id. None if it is not on this machine."""
    sql = """WITH RECURSIVE family(id) AS (SELECT ? UNION
                 SELECT trajectory.id FROM trajectory JOIN family
                 ON merged_into = family.id AND merged_into != '')
             SELECT id FROM family"""
    ids = store.column(sql, trajectory)
    found = select(store, f"id {IN_LIST}", encode(ids))
    return dict.fromkeys(ids) | {each.id: each for each in found}


def worked_since(store: Store, ts: int) -> list[Trajectory]:
    """Leaves out foreign and merged ones."""
    return select(store, f"last_at >= ? AND {OWN}", ts)


def latest_own(store: Store, limit: int) -> list[Trajectory]:
    """The most recently worked first. Not foreign or merged ones."""
    return select(store, f"{OWN} ORDER BY last_at DESC LIMIT ?", limit)


def idle_since(store: Store, ts: int) -> list[Trajectory]:
    """Active ones with no event since then, the longest idle first. Not foreign or merged ones."""
    return select(store, f"status = 'active' AND {OWN} AND last_at < ? ORDER BY last_at", ts)


def idle_automatic(store: Store, since: int) -> list[str]:
    """The ids of the open automatic ones with no event since then."""
    clause = f"status = 'active' AND named = 0 AND {OWN} AND last_at < ?"
    return store.column(f"SELECT id FROM trajectory WHERE {clause}", since)


def last_added(store: Store) -> int:
    """A number that grows when one is added."""
    return store.value("SELECT max(rowid) FROM trajectory") or 0


def open_named(store: Store, excluding: str, limit: int) -> list[Trajectory]:
    """Active ones that someone named and that are not queued, the most recently worked first."""
    clause = f"status = 'active' AND named = 1 AND {OWN} AND id != ? AND {UNQUEUED}"
    return select(store, f"{clause} ORDER BY last_at DESC LIMIT ?", excluding, limit)


def page(
    store: Store,
    status: str,
    tag: str,
    since: int | None,
    foreign: bool,
    planned: bool,
    limit: int,
    offset: int,
) -> list[Trajectory]:
    """Unmerged ones, the most recently worked first. `status` is one of `STATES`, or empty."""
    tagged = "EXISTS (SELECT 1 FROM json_each(data, '$.tags') WHERE lower(value) = lower(?))"
    filters = {
        "+status = ?": STATES.get(status),
        "last_at < ?": status == "paused" and times.now() - PAUSED_AFTER,
        "json_extract(data, '$.branch_end') = ?": status == "merged" and status,
        "last_at >= ?": since,
        tagged: tag,
    }
    given = {clause: value for clause, value in filters.items() if value}
    clauses = ["merged_into = ''" if foreign else OWN, *given]
    if status == PLANNED:
        clauses.append(f"NOT {UNQUEUED}")
    if not planned or status == "paused":
        clauses.append(UNQUEUED)
    clause = f"{' AND '.join(clauses)} ORDER BY last_at DESC, rowid DESC LIMIT ? OFFSET ?"
    return select(store, clause, *given.values(), limit, offset)


def ids_by_prefix(store: Store, prefix: str) -> list[str]:
    """A few of them, merged ones included."""
    sql = "SELECT id FROM trajectory WHERE id >= ? AND id < ? LIMIT 3"
    return store.column(sql, prefix, prefix + events.LAST_CHARACTER)


def ids_by_issue(store: Store, issue: str) -> list[str]:
    return store.column("SELECT trajectory FROM link WHERE issue = ?", issue.lower())


def ids_by_issue_number(store: Store, number: str) -> list[str]:
    """In any repository."""
    return store.column("SELECT trajectory FROM link WHERE issue LIKE ?", f"%#{number}")
