"""What people and agents say about lessons on purpose. Only a person gives a verdict."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from trajectories import lookup
from trajectories.errors import BadInput, NotFound
from trajectories.git import commands as git
from trajectories.lessons import mining, projection, similarity, staleness, writing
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
from trajectories.model import FOREIGN_SOURCE, Event, Json
from trajectories.project import Project
from trajectories.redact import PRIVATE
from trajectories.store import events, names, sessions
from trajectories.store.log import IN_LIST
from trajectories.store.record import Audience, encode
from trajectories.story import decisions
from trajectories.story.sharing import is_in_repository
from trajectories.tasks.notes import PERSON, author, checked
from trajectories.text import some

_KEY_LIMIT = 100
_KEYED_DECISIONS = 20
_APART = "A private note and what is shared cannot supersede each other. Reject the lesson instead."


def _statement(project: Project, text: str) -> str:
    clean = " ".join(checked(project, "lesson", text, TEXT_LIMIT).split())
    if not clean.replace(PRIVATE, "").strip():
        raise BadInput("All of the lesson is marked <private>. Say what may be kept.")
    return clean


def _key(project: Project, key: str) -> str:
    return checked(project, "key", key, _KEY_LIMIT).lower() if key.strip() else ""


def _said(project: Project, action: str, why: str) -> Change:
    if project.by_agent:
        raise BadInput("That takes a person. Ask the user to run it in their own terminal.")
    name = (git.run(project.root, "config", "user.name") or "").strip()
    reason = checked(project, "reason", why, TEXT_LIMIT) if why.strip() else ""
    return Change(action=action, by=name or PERSON, why=reason)


def _view(project: Project) -> View:
    mining.catch_up(project)
    return View(project)


def _now(project: Project, id: str) -> Lesson:
    return View(project, agent=PERSON).find(id)


def _is_event(ref: str) -> bool:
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
    it = _now(project, id)
    audience: Audience = "story" if it.scope == "project" and it.accepted_at else "private"
    for event in cited:
        support = Support(source="cited", by=by, event=event.id, trajectory=event.trajectory)
        support.fingerprint = str(event.raw.get("fingerprint", ""))
        record = writing.support_record(id, project.now(), support, event.session, audience)
        project.store.append(record)


def shared_lesson(project: Project, ref: str) -> Lesson:
    """One that a decision may supersede."""
    it = _view(project).find(ref)
    if it.agent:
        raise BadInput(_APART)
    return it


def _replaceable(view: View, ref: str, owner: str) -> str:
    """The id of the lesson or decision that a new lesson of this owner is to supersede."""
    if _is_event(ref):
        decision = _event(view.project, ref)
        if decision.type != "decision":
            raise BadInput(f"{decision.id} is no decision. See `trajectory lessons --decisions`.")
        id, whose = decision.id, ""
    else:
        it = view.find(ref)
        id, whose = it.id, it.agent
    if whose != owner:
        raise BadInput(_APART)
    return id


def _supersede(project: Project, it: Lesson, older: Sequence[str], said: Change) -> None:
    """With all that is live and has its key, unless this is for all projects and that is not."""
    store, view = project.store, View(project, agent=PERSON)
    keyed = view.each(projection.with_key(store, it.key, it.agent))
    rivals = [
        other.id
        for other in keyed
        if other.status != "retired" and (it.scope != "global" or other.scope == "global")
    ]
    if it.scope == "project":
        decided = events.named(store, names.matters({"key": it.key}), _KEYED_DECISIONS)
        replaced = decisions.replaced_by(store, decided)
        rivals += [each.id for each in decided if each.id not in replaced]
        # A lesson that was shared must not live on here as its global copy.
        sql = f"SELECT source FROM connection WHERE relation = 'derived-from' AND target {IN_LIST}"
        copies = view.each(store.column(sql, encode(list(older))))
        rivals += [copy.id for copy in copies if copy.scope == "global"]
    for id in {*older, *rivals} - {it.id}:
        writing.connect(project, it.id, "supersedes", id, said)
        if project.store.value(
            "SELECT 1 FROM connection WHERE source = ? AND target = ?", id, it.id
        ):
            writing.connect(project, id, "supersedes", it.id, said, holds=False)


def _from_agent(project: Project, draft: Lesson, name: str, session: str) -> str:
    if sessions.is_unrecorded(project.store, session):
        raise BadInput("This session is not being recorded. Start another to record again.")
    calling = sessions.calling(project)
    own = lookup.current(project) if calling is None or calling.trajectory else None
    clause = f"trajectory = ? AND type != 'usage' {events.NEWEST_FIRST} LIMIT 1"
    latest = events.select(project.store, clause, own.id) if own else []
    support = Support(
        source="agent",
        by=name,
        event=latest[0].id if latest else "",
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
    said = _said(project, "remembered", "")
    if draft.scope == "global":
        compared = projection.alike(view.store, draft.text, "")
        same = (it for it in view.each(compared) if compared[it.id] == "same")
        twin = next((it for it in same if it.scope == "global" and it.status == "active"), None)
    else:
        twin = writing.twin(View(project, agent=PERSON), draft.text, draft.agent, draft.key)
    # A person's two statements are both kept unless they differ in nothing that matters.
    reworded = twin and similarity.identity(twin.text) != similarity.identity(draft.text)
    if (
        twin
        and twin.status != "retired"
        and twin.id not in older
        and not (reworded and twin.accepted_at)
    ):
        draft = replace(
            twin, text=draft.text, files=twin.files | draft.files, source="person", **chosen
        )
    else:
        owner = "*" if draft.scope == "global" else draft.agent
        draft.id = writing.unused_id(view.store, draft.text, owner)
    writing.change(project, draft, replace(said, fields=writing.whole(draft)))
    _supersede(project, draft, older, said)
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
    text, view = _statement(project, text), _view(project)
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
            said = Change(action="proposed", by=name)
            # Only a proposal: a lesson that a person has accepted would take effect at once.
            for other in older if _now(project, id).accepted_at is None else ():
                if other != id:
                    writing.connect(project, id, "supersedes", other, said)
        else:
            id = _from_person(view, draft, older, chosen)
        _cite(project, id, cited, name)
    return _now(project, id)


def receipt(it: Lesson) -> str:
    """What `remember` made of a statement, for whoever said it."""
    if it.status == "retired":
        return f"This is {it.id}, which was {it.retired_as}. It stays so."
    lines = [
        f"{'Remembered' if it.status == 'active' else 'Proposed'} {it.id} ({it.kind}): {it.text}"
    ]
    if it.conflicts:
        settle = f"`trajectory review --accept {it.id}`"
        lines.append(
            f"It disagrees with {some(it.conflicts)}. Neither is given out until {settle}."
        )
    elif it.status == "proposed":
        lines.append("It becomes active once the user accepts it or three trajectories support it.")
    return "\n".join(lines)


def _origin(project: Project, it: Lesson) -> list[str]:
    """The event whose text a lesson repeats, if it repeats one."""
    records = records_of(project.store, it.id)
    worded = [record for record, change in records.changes if "text" in change.fields]
    source = worded[-1] if worded else records.wording and records.wording[0]
    return source.parents.split() if source else []


def _stand_behind(project: Project, it: Lesson, said: Change, rivals: Sequence[str]) -> Lesson:
    parents = _origin(project, it)
    there = (path for path in it.files if (project.root / path).exists())
    it.files = staleness.sampled(project.root, there)
    with project.store.transaction():
        writing.change(project, it, replace(said, fields=writing.whole(it)), parents)
        _supersede(project, it, rivals, said)
    return _now(project, it.id)


def accept_lesson(project: Project, ref: str, *, why: str = "") -> Lesson:
    """Make it active and no longer stale. It supersedes whatever it is in conflict with."""
    said, it = _said(project, "accepted", why), _view(project).find(ref)
    replacing = (
        [it.replaced_by] if it.retired_as == "superseded" and is_lesson(it.replaced_by) else []
    )
    return _stand_behind(project, it, said, it.conflicts + replacing)


def edit_lesson(
    project: Project, ref: str, text: str = "", *, kind: str = "", key: str = "", why: str = ""
) -> Lesson:
    """Reword it, which accepts it too. It keeps its evidence."""
    said, it = _said(project, "edited", why), _view(project).find(ref)
    if not (text.strip() or kind.strip() or key.strip()):
        raise BadInput("There is nothing to change. Give a text, a kind or a key.")
    if text.strip():
        it.text, it.source = _statement(project, text), "person"
        it.files = {} if it.scope == "global" else writing.files_in(project, it.text, it.files)
    it.kind, it.key = one_of("kind", kind, KINDS) or it.kind, _key(project, key) or it.key
    return _stand_behind(project, it, said, [])


def reject_lesson(project: Project, ref: str, *, why: str = "") -> Lesson:
    """Retire it. However often it comes up again, it is not proposed again."""
    said, it = _said(project, "rejected", why), _view(project).find(ref)
    said.fields = {"status": "retired", "retired_as": "rejected"}
    with project.store.transaction():
        writing.change(project, it, said)
        for rival in it.conflicts:
            writing.publish(project, rival)
    return _now(project, it.id)


def merge_lessons(project: Project, ref: str, into: str, *, why: str = "") -> Lesson:
    """Retire one, and give its evidence to the other, which is returned."""
    said, view = _said(project, "merged", why), _view(project)
    it, kept = view.find(ref), view.find(into)
    if it.id == kept.id or kept.status == "retired":
        raise BadInput(f"{it.id} cannot be merged into itself or a retired lesson. Name another.")
    if it.scope != kept.scope or it.agent != kept.agent:
        raise BadInput("Lessons of different scopes cannot be merged. Reject one instead.")
    said.fields = {"status": "retired", "retired_as": "merged", "replaced_by": kept.id}
    with project.store.transaction():
        for old, support in records_of(project.store, it.id).occasions:
            moved = writing.unworded(support)
            project.store.append(
                writing.support_record(kept.id, old.ts, moved, old.session, old.audience)
            )
        writing.change(project, it, said)
        if it.accepted_at and not kept.accepted_at:
            return _stand_behind(project, kept, replace(said, action="accepted"), [])
        writing.publish(project, kept.id)
    return _now(project, kept.id)


def keep_both(project: Project, ref: str, other: str, *, why: str = "") -> Lesson:
    """Say that two lessons are neither duplicates nor at odds."""
    said, view = _said(project, "kept", why), _view(project)
    ids = sorted([view.find(ref).id, view.find(other).id])
    with project.store.transaction():
        writing.connect(project, ids[0], DISTINCT, ids[1], said)
        for id in ids:
            writing.publish(project, id)
    return _now(project, view.find(ref).id)


def share_lesson(project: Project, ref: str, *, share: bool = True, why: str = "") -> Lesson:
    """Make a global copy of a lesson and return it, or say that it is for this project alone."""
    said = _said(project, "shared" if share else "kept to this project", why)
    it = _view(project).find(ref)
    if it.scope == "global" or it.status == "retired":
        raise BadInput(f"{it.id} is global already, or retired. Name a live lesson of the project.")
    parents = _origin(project, it)
    with project.store.transaction():
        writing.change(project, it, replace(said, fields={"for_all": False}))
        if not share:
            return _now(project, it.id)
        if it.accepted_at is None:
            _stand_behind(project, it, replace(said, action="accepted"), it.conflicts)
        id = writing.unused_id(project.store, it.text, "*")
        copy = replace(it, id=id, scope="global", agent="", files={})
        said.why = said.why or f"Learned in {project.name}"
        writing.change(project, copy, replace(said, fields=writing.whole(copy)), parents)
        writing.connect(project, id, "derived-from", it.id, said)
        _supersede(project, copy, [], said)
    return _now(project, id)


def resolve(view: View, ref: str) -> str:
    """The whole id of a lesson, an event or a trajectory."""
    if is_lesson(ref):
        return view.find(ref).id
    if _is_event(ref):
        return _event(view.project, ref).id
    return lookup.find(view.project, ref).id


def connect(
    project: Project, source: str, relation: str, target: str, *, holds: bool = True, why: str = ""
) -> None:
    """State how two lessons, decisions or trajectories relate, or with `holds=False` unsay it."""
    said, view = _said(project, "connected", why), _view(project)
    relation = one_of("relation", relation.strip() or "?", RELATIONS)
    ends = resolve(view, source), resolve(view, target)
    if ends[0] == ends[1]:
        raise BadInput("Both ends are the same. Name two different things.")
    if relation == "supersedes":
        owners = [it.agent for it in view.each(ends)]
        for end in ends:
            if not (is_lesson(end) or _is_event(end)):
                raise BadInput(f"{end} is no lesson or decision, and only those are superseded.")
            _replaceable(view, end, owners[0] if owners else "")
    writing.connect(project, ends[0], relation, ends[1], said, holds)
