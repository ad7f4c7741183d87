"""Lessons as they stand, or stood, for one caller. What depends on the day is worked out here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from trajectories.errors import NotFound
from trajectories.lessons import staleness
from trajectories.lessons.model import HALF_LIFE, PREFIX, Lesson, is_lesson
from trajectories.lessons.projection import decode_lesson, weigh
from trajectories.lessons.reduce import fold, records_of
from trajectories.project import Project
from trajectories.store import events, names
from trajectories.story import decisions
from trajectories.tasks.notes import PERSON, author
from trajectories.times import END_OF_TIME

#: A person has said that two lessons are neither duplicates nor at odds.
DISTINCT = "distinct"
_DECISIONS = 20
_STATED = """SELECT target, relation, 1, ts FROM connection WHERE source = ?1 AND ts <= ?2
    UNION ALL SELECT source, relation, 0, ts FROM connection WHERE target = ?1 AND ts <= ?2"""


class View:
    """For one read: it keeps what it has loaded."""

    def __init__(self, project: Project, as_of: int | None = None, agent: str = "") -> None:
        self.project, self.store = project, project.store
        self.until = END_OF_TIME if as_of is None else as_of
        self.now = project.now() if as_of is None else as_of
        self.caller = agent or author(project)[0]
        self._own: dict[str, Lesson | None] = {}

    def may_see(self, lesson: Lesson) -> bool:
        """A person curates every agent's notes. An agent sees only its own."""
        return not lesson.agent or self.caller.casefold() in (PERSON, lesson.agent)

    def _alone(self, id: str) -> Lesson | None:
        """By its own records."""
        if id not in self._own:
            if self.until == END_OF_TIME:
                data = self.store.value("SELECT data FROM lesson WHERE id = ?", id)
                self._own[id] = decode_lesson(data) if data else None
            else:
                records = records_of(self.store, id, self.until)
                self._own[id] = fold(self.store, id, records)
        return self._own[id]

    def _successor(self, id: str) -> str:
        """A lesson supersedes on a person's word. Two that supersede each other are a conflict."""
        stated = [row for row in self.store.rows(_STATED, id, self.until) if row[1] == "supersedes"]
        replaced = {other for other, _, outward, _ in stated if outward}
        decided = []
        for other, _, outward, ts in sorted(stated, key=lambda row: (-row[3], row[0])):
            if outward or other in replaced:
                continue
            if not is_lesson(other):
                decided.append((ts, other))
            elif (newer := self._alone(other)) and newer.accepted_at is not None:
                return newer.id
        it = self._alone(id)
        decided += self._decided_against(it) if it else ()
        ts, decision = max((each for each in decided if each[1] not in replaced), default=(0, ""))
        return decision if decision and ts >= self._vouched_at(id) else ""

    def _decided_against(self, it: Lesson) -> Iterator[tuple[int, str]]:
        """The decisions that name it or its key, or that replace the one whose reason it was."""
        matters = names.matters({"supersedes": it.id, "key": "" if it.agent else it.key})
        for each in events.named(self.store, matters, _DECISIONS):
            if it.created_at <= each.ts <= self.until and each.id != it.origin:
                yield each.ts, each.id
        if it.source == "decision":
            origin = events.by_id(self.store, [it.origin]).values()
            newer = decisions.replaced_by(self.store, origin, self.until).get(it.origin)
            yield from [(newer.ts, newer.id)] if newer and newer.id != it.id else []

    def _vouched_at(self, id: str) -> int:
        """When a person last stood behind it, which outweighs any decision before then."""
        changes = records_of(self.store, id, self.until).changes
        return max(
            (it.ts for it, said in changes if said.fields.get("status") == "active"), default=0
        )

    def _is_live(self, id: str) -> bool:
        it = self._alone(id)
        return bool(it and it.status != "retired" and not self._successor(id))

    def paired(self, id: str, relation: str) -> list[str]:
        """The live lessons that are a `conflict` with this one, or its `duplicate`."""
        sql = "SELECT other FROM lesson_pair WHERE lesson = ? AND relation = ?"
        others = set(self.store.column(sql, id, relation))
        stated = self.store.rows(_STATED, id, self.until)
        if relation == "conflict":
            others |= {row[0] for row in stated if row[1] in ("contradicts", "supersedes")}
        others -= {row[0] for row in stated if row[1] == DISTINCT}
        return sorted(filter(self._is_live, others))

    def get(self, id: str) -> Lesson | None:
        alone = self._alone(id)
        if alone is None or not self.may_see(alone):
            return None
        it = replace(alone)
        if it.status != "retired" and (successor := self._successor(id)):
            it.status, it.retired_as, it.replaced_by = "retired", "superseded", successor
        if it.status == "retired" and not it.versions:
            it.for_all = None
        else:
            it.conflicts = self.paired(id, "conflict")
            it.stale = staleness.stale(self.project.root, it.files)
        if it.conflicts and it.status == "active" and it.accepted_at is None:
            it.status = "proposed"
        standing = weigh(self.store, it, self.until)
        it.rank = round(2 ** (standing - max(self.now, it.last_at) / HALF_LIFE), 4)
        return it

    def each(self, ids: Iterable[str]) -> Iterator[Lesson]:
        return filter(None, map(self.get, ids))

    def current(self, lesson: Lesson) -> Lesson:
        """What stands in a lesson's place, or itself."""
        seen = {lesson.id}
        while lesson.replaced_by not in seen and (newer := self.get(lesson.replaced_by)):
            seen.add(newer.id)
            lesson = newer
        return lesson

    def find(self, ref: str) -> Lesson:
        """By id, unique prefix or key."""
        typed = ref.strip().lower()
        prefix = typed if typed.startswith(PREFIX) else PREFIX + typed
        sql = "SELECT id FROM lesson WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 5"
        owners = ["", self.caller.casefold()]
        keyed = "SELECT lesson FROM lesson_name WHERE name IN (?, ?)"
        ids = self.store.column(keyed, *(f"key:{owner}:{typed}" for owner in owners))
        found = [it for it in self.each(ids) if it.status != "retired"]
        found = found or list(self.each(self.store.column(sql, prefix) if typed else ()))
        if len(found) > 1:
            raise NotFound(f"{ref!r} could be {found[0].id} or {found[1].id}. Type the whole id.")
        if not found:
            raise NotFound(
                f"No lesson matches {ref[:80]!r} by id or key. "
                "`trajectory lessons` lists them, and --match looks for words."
            )
        return found[0]
