"""Adding lessons' records to the log, each with the audience that it may have."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from trajectories.errors import StoreError
from trajectories.lessons import global_store, projection, queries, similarity, staleness
from trajectories.lessons.model import PREFIX, Change, Files, Lesson, Support
from trajectories.lessons.reading import View
from trajectories.lessons.reduce import records_of
from trajectories.model import short_hash
from trajectories.project import Project
from trajectories.store import bindings, listings
from trajectories.store.log import Store
from trajectories.store.record import Audience, Record, new_record
from trajectories.tasks.notes import PERSON

#: What comes from these stays on this machine until the lesson is active.
_HELD_BACK = ("prompt", "decision", "fix", "import", "model")
_GIVEN_WAIT_SECONDS = 0.1


def id_for(text: str, owner: str, generation: int = 0) -> str:
    """Two machines that learn the same thing give it one id."""
    return PREFIX + short_hash(owner, similarity.identity(text), str(generation))[:12]


def unused_id(store: Store, text: str, owner: str) -> str:
    ids = (id_for(text, owner, generation) for generation in count())
    return next(id for id in ids if not (store.records([id])[id] or store.forgotten([id])))


def files_in(project: Project, text: str, given: Iterable[str] = ()) -> Files:
    """Those given, and those that the text names and that are, or were, in the checkout."""
    named = (
        path
        for path in similarity.paths(text)
        if len(path) < 200
        and ((project.root / path).is_file() or listings.was_touched(project.store, path))
    )
    return staleness.sampled(project.root, [*given, *named])


def find_existing(view: View, text: str, agent: str, key: str = "") -> Lesson | None:
    """The lesson that already says this: a live one if there is one, else a retired one."""
    same = view.saying(text, agent)
    fitting = (
        lesson
        for lesson in same
        if lesson.scope != "global" and (not key or lesson.key in ("", key))
    )
    found = min(fitting, key=lambda lesson: lesson.status == "retired", default=None)
    return view.current(found) if found and found.retired_as == "merged" else found


def support_record(id: str, ts: int, support: Support, session: str, audience: Audience) -> Record:
    return new_record(
        "lesson",
        id,
        ts,
        support,
        audience=audience,
        trajectory=support.trajectory,
        session=session,
        parents=[support.event] if support.event else [],
        # A shared copy of a private record may say just the same.
        salt=audience,
    )


def without_text(support: Support) -> Support:
    return replace(support, text="", kind="", key="", files={}, agent="", for_all=False)


def is_typed(project: Project, lesson: Lesson) -> bool:
    """Whether its words are a prompt's, and no person has agreed to them as a lesson."""
    worded = records_of(project.store, lesson.id).wording
    return lesson.accepted_at is None and worded is not None and worded[1].source == "prompt"


def publish(project: Project, id: str) -> None:
    """Share an active project lesson's records: one with its text, the rest with ids alone."""
    lesson = View(project, agent=PERSON).get(id)
    if lesson is None or lesson.scope != "project" or lesson.status != "active":
        return
    if is_typed(project, lesson):
        return
    records = records_of(project.store, id)
    worded = records.wording if lesson.accepted_at is None else None
    held = {
        record.id: (record, without_text(support))
        for record, support in records.occasions
        if record.audience == "private" and support.source != "import"
    }
    if worded and worded[0].audience == "private":
        held[worded[0].id] = worded
    project.store.append(
        *(
            support_record(id, old.ts, support, old.session, "story")
            for old, support in held.values()
        )
    )


def propose(project: Project, support: Support, ts: int, session: str = "") -> str:
    """Add an occasion to the lesson that says this, or to a new one. Returns its id."""
    store = project.store
    is_fix = support.source == "fix"
    same = (
        None if is_fix else find_existing(View(project, agent=PERSON), support.text, support.agent)
    )
    id = same.id if same else id_for(support.text, support.agent)
    occasion = (support.source, support.trajectory, support.event)
    earlier = [each for _, each in records_of(store, id).occasions]
    if any((each.source, each.trajectory, each.event) == occasion for each in earlier):
        return id
    if support.counts:
        # It may have been told the same thing in other words, or as a global lesson.
        near = projection.alike(store, support.text, "")
        ids = [id, *(other for other, relation in near.items() if relation != "conflict")]
        # A fix is borne out by the check that then passed, whoever suggested it.
        ids += [] if is_fix else [each.event for each in earlier]
        sessions = [session, *bindings.sessions_of(store, support.trajectory)]
        support.counts = not queries.was_given(store, ids, sessions, ts)
    held = support.agent or support.for_all or support.source in _HELD_BACK
    store.append(support_record(id, ts, support, session, "private" if held else "story"))
    publish(project, id)
    return id


def log_change(
    project: Project, lesson: Lesson, change: Change, parents: Sequence[str] = ()
) -> None:
    """Log a person's change to a lesson, which need not be in the store yet."""
    store = global_store.store_of(project) if lesson.scope == "global" else project.store
    with store.transaction():
        records = records_of(store, lesson.id)
        change.saw = [record.id for record, _ in records.changes]
        known = any(each.audience == "story" for each, _ in [*records.changes, *records.supports])
        shared = lesson.scope == "project" and (known or change.fields.get("status") == "active")
        audience: Audience = "story" if shared else "private"
        store.append(
            new_record(
                "lesson", lesson.id, project.now(), change, audience=audience, parents=parents
            )
        )
    global_store.copy_all(project)
    publish(project, lesson.id)


def log_acceptance(
    project: Project, lesson: Lesson, change: Change, parents: Sequence[str] = ()
) -> None:
    """With every field, since another machine may have none of the earlier records."""
    names = ("text", "kind", "key", "scope", "agent", "source", "files")
    fields = {name: getattr(lesson, name) for name in names}
    fields |= {"status": "active", "retired_as": "", "replaced_by": ""}
    log_change(project, lesson, replace(change, fields=fields), parents)


def connect(
    project: Project, source: str, relation: str, target: str, change: Change, holds: bool = True
) -> None:
    ends = list(View(project, agent=PERSON).each([source, target]))
    everywhere = [lesson.scope for lesson in ends] == ["global", "global"]
    store = global_store.store_of(project) if everywhere else project.store
    body = {"source": source, "relation": relation, "target": target, "holds": holds}
    body |= {"verdict": change.verdict} if change.verdict else {}
    store.append(
        new_record(
            "connection",
            f"connection:{short_hash(source, relation, target)}",
            project.now(),
            body | {"by": change.by, "why": change.why},
            audience="story" if all(lesson.scope == "project" for lesson in ends) else "private",
            parents=[source, target],
            salt=f"{store.origin}:{store.last_seq}",
        )
    )
    global_store.copy_all(project)


def note_given(project: Project, session: str, ids: Iterable[str], *, used: bool) -> None:
    """Log that a session was shown these. Skipped if the store is busy, so no reader waits."""
    lessons = sorted(set(ids))
    if not lessons or not session:
        return
    key = f"given:{short_hash(session, str(used), *lessons)}"
    body = {"lessons": lessons, "used": used}
    record = new_record("given", key, project.now(), body, audience="private", session=session)
    if not project.store.records([key])[key]:
        with suppress(StoreError), project.store.transaction(_GIVEN_WAIT_SECONDS):
            project.store.append(record)
