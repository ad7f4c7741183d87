"""What a lesson, an event, a trajectory or an entity is connected to."""

from __future__ import annotations

from collections.abc import Iterator

from trajectories.errors import BadInput, NotFound
from trajectories.lessons import listing, mining, queries, similarity, writing
from trajectories.lessons.curating import resolve
from trajectories.lessons.model import Neighbour, is_lesson
from trajectories.lessons.reading import DISTINCT, View
from trajectories.lessons.reduce import records_of
from trajectories.lookup import find
from trajectories.parse import words
from trajectories.project import Project
from trajectories.search import documents, keywords
from trajectories.search.database import Index, with_index
from trajectories.store import events, trajectories
from trajectories.story import decisions
from trajectories.text import one_line
from trajectories.times import END_OF_TIME

_BACKWARDS = {
    "supports": "supported-by",
    "supersedes": "superseded-by",
    "derived-from": "source-of",
}
_ENTITIES, _PER_ENTITY, _MOST = 12, 4, 40
#: A relation, an id and the entity that ties them.
_Edge = tuple[str, str, str]


def _mentioning(project: Project, entity: str) -> Iterator[str]:
    """The latest decisions that name it, and the trajectories whose other events do."""

    def matches(index: Index) -> list[str]:
        keywords.catch_up(project, index)
        return keywords.latest_with(index, '"' + words.indexed(entity).replace('"', " ") + '"')

    for document in documents.load(project, with_index(project, matches), "search").values():
        if entity.lower() in documents.with_files(document, documents.prose(document)).lower():
            yield document.id if document.type == "decision" else document.trajectory


def _sharing(view: View, entity: str, most: int) -> Iterator[_Edge]:
    store = view.store
    ids = queries.named(store, f"entity:{entity.lower()}", 50)
    live = (each for each in view.each(ids) if each.status != "retired")
    found = [each.id for each in sorted(live, key=lambda each: -each.rank)][:most]
    others = trajectories.ids_by_issue(store, entity)
    others += _mentioning(view.project, entity)
    decided_first = sorted(dict.fromkeys(others), key=lambda id: not id.startswith("evt_"))
    return (("shares", id, entity) for id in [*found, *decided_first[:most]])


def _own_edges(view: View, id: str) -> tuple[list[_Edge], list[str]]:
    """Its edges, and its entities."""
    store = view.store
    if found := view.get(id) if is_lesson(id) else None:
        edges = [("contradicts", other, "") for other in found.conflicts]
        edges += [("duplicate", other, "") for other in view.paired(id, "duplicate")]
        gone = "merged-into" if found.retired_as == "merged" else "superseded-by"
        edges.append((gone, found.replaced_by, ""))
        occasions = records_of(store, id).occasions
        edges += [
            ("derived-from", each.trajectory, "") for _, each in occasions[-_PER_ENTITY * 2 :]
        ]
        return edges, [*found.files, *similarity.entities(found.text)]
    edges = [("supports", other, "") for other in queries.named(store, id, _MOST)]
    if event := events.by_id(store, [id]).get(id):
        newer = decisions.replaced_by(store, [event]).get(id)
        edges += [
            ("part-of", event.trajectory, ""),
            ("superseded-by", newer.id if newer else "", ""),
        ]
        edges.append(("supersedes", str(event.as_decision.get("supersedes", "")), ""))
        files = decisions.files_of(store, event) if event.type == "decision" else event.files
        return edges, [*files, *similarity.entities(documents.prose(event))]
    task = find(view.project, id)
    edges += [("decided", each.id, "") for each in events.of_type(store, id, "decision", 8)]
    changes = events.of_type(store, id, "file_change", 50)[::-1]
    files = [path for change in changes for path in change.files]
    return edges, [*(issue.id for issue in task.issues), *similarity.entities(task.title), *files]


def _described(view: View, edge: _Edge) -> Neighbour | None:
    relation, id, through = edge
    if found := view.get(id) if is_lesson(id) else None:
        type, text = "lesson", found.text + "".join(f" ({flag})" for flag in found.flags)
    elif event := events.by_id(view.store, [id]).get(id):
        replaced = " (replaced)" if decisions.replaced_by(view.store, [event]) else ""
        type, text = event.type, one_line(event.content) + replaced
    elif trajectory := trajectories.get(view.store, id):
        type, text = "trajectory", trajectory.title + (" (foreign)" if trajectory.foreign else "")
    else:
        return None
    return Neighbour(relation=relation, id=id, type=type, text=text, through=through)


def _listed(view: View, own: str, edges: list[_Edge]) -> list[Neighbour]:
    first: dict[str, _Edge] = {}
    for edge in edges:
        if edge[1] not in ("", own):
            first.setdefault(edge[1], edge)
    return [
        neighbour for edge in list(first.values())[:_MOST] if (neighbour := _described(view, edge))
    ]


def neighbours(view: View, id: str) -> list[Neighbour]:
    edges = [
        (relation, target, "") if source == id else (_BACKWARDS.get(relation, relation), source, "")
        for source, relation, target, *_ in queries.connections(view.store, id, END_OF_TIME)
        if relation != DISTINCT
    ]
    own, entities = _own_edges(view, id)
    chosen = list(dict.fromkeys(entities))[:_ENTITIES]
    shared = [edge for entity in chosen for edge in _sharing(view, entity, _PER_ENTITY)]
    return _listed(view, id, edges + own + shared)


def lesson(project: Project, ref: str, *, as_of: int | None = None) -> listing.LessonPage:
    """One lesson in full, by id, unique prefix or key."""
    mining.catch_up(project)
    view = View(project, as_of)
    id = view.find(ref).id
    writing.note_given(project, project.session, [id], used=True)
    return listing.LessonPage(
        view.find(id),
        listing.evidence_of(view, id),
        listing.history(view, id),
        neighbours(view, id),
    )


def related(project: Project, ref: str | None = None) -> list[Neighbour]:
    """`ref`: an id, or a file, symbol, package or issue. By default the current trajectory."""
    mining.catch_up(project)
    view = View(project)
    if ref is None:
        return neighbours(view, find(project).id)
    if not ref.strip():
        raise BadInput("Name a lesson, an event, a trajectory, a file or a symbol.")
    try:
        return neighbours(view, resolve(view, ref))
    except NotFound:
        if ref.strip().lower().startswith(("les_", "evt_", "traj_")):
            raise
    name = project.relative(ref) if (project.cwd / ref).is_file() else ref.strip()
    return _listed(view, "", list(_sharing(view, name, _MOST // 2)))
