"""Lessons as one caller sees them, now or at a past time, with rank, conflicts and staleness."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from trajectories.errors import NotFound
from trajectories.lessons import queries, staleness
from trajectories.lessons.model import HALF_LIFE, PREFIX, Lesson, is_lesson
from trajectories.lessons.projection import alike, load, weigh
from trajectories.lessons.reduce import build_lesson, records_of
from trajectories.project import Project
from trajectories.store import events, names
from trajectories.story import decisions
from trajectories.tasks.notes import PERSON, author
from trajectories.times import END_OF_TIME

#: A person has said that two lessons are neither duplicates nor at odds.
DISTINCT = "distinct"
_DECISIONS = 20


class View:
    """Caches what it loads, so use one for each read."""

    def __init__(self, project: Project, as_of: int | None = None, agent: str = "") -> None:
        self.project, self.store = project, project.store
        self.until = END_OF_TIME if as_of is None else as_of
        self.now = project.now() if as_of is None else as_of
        self.caller = agent or author(project)[0]
        self._own: dict[str, Lesson | None] = {}

    def may_see(self, lesson: Lesson) -> bool:
        """A person curates every agent's notes. An agent sees only its own."""
        return not lesson.agent or self.caller.casefold() in (PERSON, lesson.agent)

    def _stored(self, id: str) -> Lesson | None:
        """By its own records."""
        if id not in self._own:
            if self.until == END_OF_TIME:
                self._own[id] = next(iter(load(self.store, [id])), None)
            else:
                records = records_of(self.store, id, self.until)
                self._own[id] = build_lesson(self.store, id, records)
        return self._own[id]

    def _successor(self, id: str) -> str:
        """A lesson supersedes on a person's word. Two that supersede each other are a conflict."""
        connections = queries.connections(self.store, id, self.until)
        stated = [each for each in connections if each.relation == "supersedes"]
        replaced = {each.target for each in stated if each.source == id}
        decided = []
        for other, _, _, ts, *_ in sorted(stated, key=lambda each: (-each.ts, each.source)):
            if other == id or other in replaced:
                continue
            if not is_lesson(other):
                decided.append((ts, other))
            elif (newer := self._stored(other)) and newer.accepted_at is not None:
                return newer.id
        lesson = self._stored(id)
        decided += self._decided_against(lesson) if lesson else ()
        ts, decision = max((each for each in decided if each[1] not in replaced), default=(0, ""))
        return decision if decision and ts >= self._last_accepted_at(id) else ""

    def _decided_against(self, lesson: Lesson) -> Iterator[tuple[int, str]]:
        """The decisions that name it or its key, or that replace the one whose reason it was."""
        matters = names.topics({"supersedes": lesson.id, "key": "" if lesson.agent else lesson.key})
        for each in events.named(self.store, matters, _DECISIONS):
            if lesson.created_at <= each.ts <= self.until and each.id != lesson.origin:
                yield each.ts, each.id
        if lesson.source == "decision":
            origin = events.by_id(self.store, [lesson.origin]).values()
            newer = decisions.replaced_by(self.store, origin, self.until).get(lesson.origin)
            yield from [(newer.ts, newer.id)] if newer and newer.id != lesson.id else []

    def _last_accepted_at(self, id: str) -> int:
        """When a person last accepted it, which outweighs any decision before then."""
        changes = records_of(self.store, id, self.until).changes
        return max(
            (record.ts for record, change in changes if change.fields.get("status") == "active"),
            default=0,
        )

    def _is_live(self, id: str) -> bool:
        lesson = self._stored(id)
        return bool(lesson and lesson.status != "retired" and not self._successor(id))

    def paired(self, id: str, relation: str) -> list[str]:
        """The live lessons that are a `conflict` with this one, or its `duplicate`."""
        others = set(queries.paired(self.store, id, relation))
        stated = [
            (each.target if each.source == id else each.source, each.relation)
            for each in queries.connections(self.store, id, self.until)
        ]
        if relation == "conflict":
            others |= {other for other, how in stated if how in ("contradicts", "supersedes")}
        others -= {other for other, how in stated if how == DISTINCT}
        return sorted(filter(self._is_live, others))

    def get(self, id: str) -> Lesson | None:
        stored = self._stored(id)
        if stored is None or not self.may_see(stored):
            return None
        lesson = replace(stored)
        if lesson.status != "retired" and (successor := self._successor(id)):
            lesson.status, lesson.retired_as, lesson.replaced_by = (
                "retired",
                "superseded",
                successor,
            )
        if lesson.status == "retired" and not lesson.versions:
            lesson.for_all = None
        else:
            lesson.conflicts = self.paired(id, "conflict")
            lesson.stale = staleness.stale(self.project.root, lesson.files)
        if lesson.conflicts and lesson.status == "active" and lesson.accepted_at is None:
            lesson.status = "proposed"
        log_rank = weigh(self.store, lesson, self.until)
        lesson.rank = round(2 ** (log_rank - max(self.now, lesson.last_at) / HALF_LIFE), 4)
        return lesson

    def each(self, ids: Iterable[str]) -> Iterator[Lesson]:
        return filter(None, map(self.get, ids))

    def saying(self, text: str, agent: str = "") -> Iterator[Lesson]:
        """This owner's lessons that say the same as a text, the closest first."""
        compared = alike(self.store, text, agent)
        return self.each(id for id, relation in compared.items() if relation == "same")

    def current(self, lesson: Lesson) -> Lesson:
        """The last in a lesson's chain of replacements, or the lesson itself."""
        seen = {lesson.id}
        while lesson.replaced_by not in seen and (newer := self.get(lesson.replaced_by)):
            seen.add(newer.id)
            lesson = newer
        return lesson

    def find(self, ref: str) -> Lesson:
        """By id, unique prefix or key."""
        typed = ref.strip().lower()
        prefix = typed if typed.startswith(PREFIX) else PREFIX + typed
        owners = dict.fromkeys(["", self.caller.casefold()])
        ids = [id for owner in owners for id in queries.with_key(self.store, typed, owner)]
        found = [lesson for lesson in self.each(ids) if lesson.status != "retired"]
        found = found or list(self.each(queries.with_prefix(self.store, prefix) if typed else ()))
        if len(found) > 1:
            raise NotFound(f"{ref!r} could be {found[0].id} or {found[1].id}. Type the whole id.")
        if not found:
            raise NotFound(
                f"No lesson matches {ref[:80]!r} by id or key. "
                "`trajectory lessons` lists them, and --match looks for words."
            )
        return found[0]
