"""What people and agents say about lessons on purpose. Only a person accepts or rejects one."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from trajectories import lookup
from trajectories.errors import BadInput, NotFound
from trajectories.git.queries import user_name
from trajectories.lessons import mining, queries, similarity, staleness, writing
from trajectories.lessons.model import (
    KINDS,
    RELATIONS,
    SCOPES,
    TEXT_LIMIT,
    Change,
    Lesson,
    Support,
    is_lesson,
    one_of,
)
from trajectories.lessons.reading import DISTINCT, View
from trajectories.lessons.reduce import records_of
from trajectories.model import FOREIGN_SOURCE, Event, Json, short_hash
from trajectories.project import Project
from trajectories.redact import PRIVATE
from trajectories.store import events, listings, names, sessions
from trajectories.store.record import Audience
from trajectories.story import decisions
from trajectories.story.sharing import is_in_repository
from trajectories.tasks.notes import PERSON, author, checked, require_person
from trajectories.text import some
from trajectories.times import END_OF_TIME

_KEY_LIMIT = 100
_KEYED_DECISIONS = 20


def _statement(project: Project, text: str) -> str:
    clean = " ".join(checked(project, "lesson", text, TEXT_LIMIT).split())
    if not clean.replace(PRIVATE, "").strip():
        raise BadInput("All of the lesson is marked <private>. Say what may be kept.")
    return clean


def _key(project: Project, key: str) -> str:
    return checked(project, "key", key, _KEY_LIMIT).lower() if key.strip() else ""


def change_by_person(project: Project, action: str, why: str) -> Change:
    require_person(project)
    name = user_name(project.root)
    reason = checked(project, "reason", why, TEXT_LIMIT) if why.strip() else ""
    verdict = short_hash(project.store.origin, str(project.store.last_seq))
    return Change(action=action, by=name or PERSON, why=reason, verdict=verdict)


def current_view(project: Project) -> View:
    mining.catch_up(project)
    return View(project)


def _reload(project: Project, id: str) -> Lesson:
    return View(project, agent=PERSON).find(id)


def is_event(ref: str) -> bool:
    return ref.strip().lower().startswith("evt_")


def _event(project: Project, ref: str) -> Event:
    event = lookup.find_event(project, ref)
    if event is None:
        raise NotFound(f"No event matches {ref[:80]!r}. Find its id with `trajectory search`.")
    if event.source == FOREIGN_SOURCE:
        raise BadInput(f"{event.id} came in the repository's files. Import its story first.")
    return event


def _paths(project: Project, files: Sequence[str]) -> list[str]:
    paths = [project.relative(path) for path in files]
    for path in paths:
        if not is_in_repository(path) or not (project.root / path).exists():
            raise BadInput(f"{path} is not in this checkout. Name a file that is.")
    return paths


def _cite(project: Project, id: str, cited: list[Event], by: str) -> None:
    lesson = _reload(project, id)
    audience: Audience = "story" if lesson.scope == "project" and lesson.accepted_at else "private"
    for event in cited:
        support = Support(source="cited", by=by, event=event.id, trajectory=event.trajectory)
        support.fingerprint = event.as_call.get("fingerprint", "")
        record = writing.support_record(id, project.now(), support, event.session, audience)
        project.store.append(record)


def _replaceable(view: View, ref: str, owner: str) -> str:
    """The id of the lesson or decision that a new lesson of this owner is to supersede."""
    if is_event(ref):
        decision = _event(view.project, ref)
        if decision.type != "decision":
            raise BadInput(f"{decision.id} is no decision. See `trajectory lessons --decisions`.")
        id, whose = decision.id, ""
    else:
        lesson = view.find(ref)
        id, whose = lesson.id, lesson.agent
    if whose != owner:
        raise BadInput(
            "A private note and what is shared cannot supersede each other. "
            "Reject the lesson instead."
        )
    return id


def _supersede(project: Project, lesson: Lesson, older: Sequence[str], change: Change) -> None:
    """Replace `older`, and all that has its key. A global lesson replaces only global ones."""
    store, view = project.store, View(project, agent=PERSON)
    keyed = view.each(queries.with_key(store, lesson.key, lesson.agent))
    rivals = [
        other.id
        for other in keyed
        if other.status != "retired" and (lesson.scope != "global" or other.scope == "global")
    ]
    if lesson.scope == "project":
        decided = events.named(store, names.topics({"key": lesson.key}), _KEYED_DECISIONS)
        replaced = decisions.replaced_by(store, decided)
        rivals += [each.id for each in decided if each.id not in replaced]
        # A lesson that was shared must not live on here as its global copy.
        copies = view.each(c for id in older for c in queries.derived_from(store, id, END_OF_TIME))
        rivals += [copy.id for copy in copies if copy.scope == "global"]
    for id in {*older, *rivals} - {lesson.id}:
        writing.connect(project, lesson.id, "supersedes", id, change)
        stated = queries.connections(store, id, END_OF_TIME)
        if any(each.target == lesson.id for each in stated):
            writing.connect(project, id, "supersedes", lesson.id, change, holds=False)


def _from_agent(project: Project, draft: Lesson, name: str, session: str) -> str:
    if sessions.is_unrecorded(project.store, session):
        raise BadInput("This session is not being recorded. Start another to record again.")
    calling = sessions.calling(project.store, project.session)
    own = lookup.current(project) if calling is None or calling.trajectory else None
    support = Support(
        source="agent",
        by=name,
        event=listings.last_event_id(project.store, own.id) if own else "",
        trajectory=own.id if own else "",
        counts=True,
        **{field: getattr(draft, field) for field in ("text", "kind", "key", "files", "agent")},
        for_all=draft.scope == "global",
    )
    id = writing.propose(project, support, project.now(), session)
    if project.store.forgotten([id]):
        raise BadInput("The user had that lesson erased. Only they can add it again.")
    return id


def _from_person(view: View, draft: Lesson, older: list[str], chosen: Json) -> str:
    project = view.project
    change = replace(change_by_person(project, "remembered", ""), verdict="")
    if draft.scope == "global":
        same = (each for each in view.saying(draft.text) if each.scope == "global")
        existing = next((each for each in same if each.status == "active"), None)
    else:
        existing = writing.find_existing(
            View(project, agent=PERSON), draft.text, draft.agent, draft.key
        )
    # A person's two statements are both kept unless they differ in nothing that matters.
    reworded = existing and similarity.identity(existing.text) != similarity.identity(draft.text)
    if (
        existing
        and existing.status != "retired"
        and existing.id not in older
        and not (reworded and existing.accepted_at)
    ):
        draft = replace(
            existing, text=draft.text, files=existing.files | draft.files, source="person", **chosen
        )
    else:
        owner = "*" if draft.scope == "global" else draft.agent
        draft.id = writing.unused_id(view.store, draft.text, owner)
    writing.log_acceptance(project, draft, change)
    _supersede(project, draft, older, change)
    return draft.id


def remember(
    project: Project,
    text: str,
    *,
    kind: str = "",
    scope: str = "",
    key: str = "",
    supersedes: str = "",
    files: Sequence[str] = (),
    evidence: Sequence[str] = (),
    agent: str = "",
) -> Lesson:
    """Add a lesson: active from a person, and a proposal from an agent.

    `agent`: whose private note it is. `evidence`: ids of events. With no `kind` one is guessed.
    """
    text, view = _statement(project, text), current_view(project)
    name, session = author(project)
    scope = one_of("scope", scope, SCOPES) or ("agent" if agent.strip() else "project")
    owner = (_key(project, agent) or name).casefold() if scope == "agent" else ""
    if agent.strip() and scope != "agent":
        raise BadInput(f"An agent's note cannot have the scope {scope}. Drop one of the two.")
    if owner == PERSON:
        raise BadInput("A private note is one agent's. Name it with --agent NAME.")
    if project.by_agent and owner not in ("", name.casefold()):
        raise BadInput("An agent keeps only its own notes. Drop --agent.")
    chosen = {"kind": one_of("kind", kind, KINDS), "key": _key(project, key)}
    chosen = {field: value for field, value in chosen.items() if value}
    about = writing.files_in(project, text, _paths(project, files))
    draft = Lesson(id="", text=text, kind=similarity.kind_of(text), scope=scope, agent=owner)
    draft = replace(draft, files={} if scope == "global" else about, **chosen)
    older = [_replaceable(view, supersedes, owner)] if supersedes else []
    cited = [_event(project, ref) for ref in evidence]
    with project.store.transaction():
        if project.by_agent:
            id = _from_agent(project, draft, name, session)
            change = Change(action="proposed", by=name)
            # Only a proposal: a lesson that a person has accepted would take effect at once.
            for other in older if _reload(project, id).accepted_at is None else ():
                if other != id:
                    writing.connect(project, id, "supersedes", other, change)
        else:
            id = _from_person(view, draft, older, chosen)
        _cite(project, id, cited, name)
    return _reload(project, id)


def receipt(lesson: Lesson) -> str:
    """What `remember` made of a statement, for whoever said it."""
    if lesson.status == "retired":
        return f"This is {lesson.id}, which was {lesson.retired_as}. It stays so."
    verb = "Remembered" if lesson.status == "active" else "Proposed"
    lines = [f"{verb} {lesson.id} ({lesson.kind}): {lesson.text}"]
    if lesson.conflicts:
        settle = f"`trajectory review --accept {lesson.id}`"
        lines.append(
            f"It disagrees with {some(lesson.conflicts)}. Neither is given out until {settle}."
        )
    elif lesson.status == "proposed":
        lines.append("It becomes active once the user accepts it or three trajectories support it.")
    return "\n".join(lines)


def _origin(project: Project, lesson: Lesson) -> list[str]:
    """The event whose text a lesson repeats, if it repeats one."""
    records = records_of(project.store, lesson.id)
    worded = [record for record, change in records.changes if "text" in change.fields]
    source = worded[-1] if worded else records.wording and records.wording[0]
    return source.parents.split() if source else []


def _accept(project: Project, lesson: Lesson, change: Change, rivals: Sequence[str]) -> Lesson:
    parents = _origin(project, lesson)
    present = (path for path in lesson.files if (project.root / path).exists())
    lesson.files = staleness.sampled(project.root, present)
    with project.store.transaction():
        writing.log_acceptance(project, lesson, change, parents)
        _supersede(project, lesson, rivals, change)
    return _reload(project, lesson.id)


def accept_lesson(project: Project, ref: str, *, why: str = "") -> Lesson:
    """Make it active and no longer stale. It supersedes whatever it is in conflict with."""
    change, lesson = change_by_person(project, "accepted", why), current_view(project).find(ref)
    if lesson.retired_as == "superseded" and is_lesson(lesson.replaced_by):
        return _accept(project, lesson, change, [*lesson.conflicts, lesson.replaced_by])
    return _accept(project, lesson, change, lesson.conflicts)


def edit_lesson(
    project: Project, ref: str, text: str = "", *, kind: str = "", key: str = "", why: str = ""
) -> Lesson:
    """Reword and accept it. It keeps its evidence, and supersedes what it still disagrees with."""
    change, lesson = change_by_person(project, "edited", why), current_view(project).find(ref)
    if not (text.strip() or kind.strip() or key.strip()):
        raise BadInput("There is nothing to change. Give a text, a kind or a key.")
    if text.strip():
        lesson.text, lesson.source = _statement(project, text), "person"
        lesson.files = (
            {} if lesson.scope == "global" else writing.files_in(project, lesson.text, lesson.files)
        )
    lesson.kind = one_of("kind", kind, KINDS) or lesson.kind
    lesson.key = _key(project, key) or lesson.key
    with project.store.transaction():
        edited = _accept(project, lesson, change, [])
        _supersede(
            project, edited, [id for id in edited.conflicts if id in lesson.conflicts], change
        )
    return _reload(project, lesson.id)


def reject_lesson(project: Project, ref: str, *, why: str = "") -> Lesson:
    """Retire it. However often it comes up again, it is not proposed again."""
    change, lesson = change_by_person(project, "rejected", why), current_view(project).find(ref)
    change.fields = {"status": "retired", "retired_as": "rejected"}
    with project.store.transaction():
        writing.log_change(project, lesson, change)
        for rival in lesson.conflicts:
            writing.publish(project, rival)
    return _reload(project, lesson.id)


def merge_lessons(project: Project, ref: str, into: str, *, why: str = "") -> Lesson:
    """Retire one, and give its evidence to the other, which is returned."""
    change, view = change_by_person(project, "merged", why), current_view(project)
    lesson, kept = view.find(ref), view.find(into)
    if lesson.id == kept.id or kept.status == "retired":
        raise BadInput(
            f"{lesson.id} cannot be merged into itself or a retired lesson. Name another."
        )
    if lesson.scope != kept.scope or lesson.agent != kept.agent:
        raise BadInput("Lessons of different scopes cannot be merged. Reject one instead.")
    change.fields = {"status": "retired", "retired_as": "merged", "replaced_by": kept.id}
    with project.store.transaction():
        for old, support in records_of(project.store, lesson.id).occasions:
            moved = replace(writing.without_text(support), verdict=change.verdict)
            project.store.append(
                writing.support_record(kept.id, old.ts, moved, old.session, old.audience)
            )
        writing.log_change(project, lesson, change)
        if lesson.accepted_at and not kept.accepted_at:
            return _accept(project, kept, replace(change, action="accepted"), [])
        writing.publish(project, kept.id)
    return _reload(project, kept.id)


def keep_both(project: Project, ref: str, other: str, *more: str, why: str = "") -> Lesson:
    """Say that a lesson and each of the others are neither duplicates nor in conflict."""
    change, view = change_by_person(project, "kept", why), current_view(project)
    id, others = view.find(ref).id, [view.find(each).id for each in (other, *more)]
    with project.store.transaction():
        for each in others:
            writing.connect(project, min(id, each), DISTINCT, max(id, each), change)
        for each in (id, *others):
            writing.publish(project, each)
    return _reload(project, id)


def share_lesson(project: Project, ref: str, *, share: bool = True, why: str = "") -> Lesson:
    """Make a global copy of a lesson and return it, or say that it is for this project alone."""
    change = change_by_person(project, "shared" if share else "kept to this project", why)
    lesson = current_view(project).find(ref)
    if lesson.scope == "global" or lesson.status == "retired":
        raise BadInput(
            f"{lesson.id} is global already, or retired. Name a live lesson of the project."
        )
    parents = _origin(project, lesson)
    with project.store.transaction():
        writing.log_change(project, lesson, replace(change, fields={"for_all": False}))
        if not share:
            return _reload(project, lesson.id)
        if lesson.accepted_at is None:
            _accept(project, lesson, replace(change, action="accepted"), lesson.conflicts)
        id = writing.unused_id(project.store, lesson.text, "*")
        copy = replace(lesson, id=id, scope="global", agent="", files={})
        change.why = change.why or f"Learned in {project.name}"
        writing.log_acceptance(project, copy, change, parents)
        writing.connect(project, id, "derived-from", lesson.id, change)
        _supersede(project, copy, [], change)
    return _reload(project, id)


def resolve(view: View, ref: str) -> str:
    """The whole id of a lesson, an event or a trajectory."""
    if is_lesson(ref):
        return view.find(ref).id
    if is_event(ref):
        return _event(view.project, ref).id
    return lookup.find(view.project, ref).id


def connect(
    project: Project, source: str, relation: str, target: str, *, holds: bool = True, why: str = ""
) -> None:
    """State how two lessons, decisions or trajectories relate. `holds=False` withdraws that."""
    change, view = change_by_person(project, "connected", why), current_view(project)
    relation = one_of("relation", relation.strip() or "?", RELATIONS)
    ends = resolve(view, source), resolve(view, target)
    if ends[0] == ends[1]:
        raise BadInput("Both ends are the same. Name two different things.")
    if relation == "supersedes":
        owners = [lesson.agent for lesson in view.each(ends)]
        for end in ends:
            if not (is_lesson(end) or is_event(end)):
                raise BadInput(f"{end} is no lesson or decision, and only those are superseded.")
            _replaceable(view, end, owners[0] if owners else "")
    writing.connect(project, ends[0], relation, ends[1], change, holds)
