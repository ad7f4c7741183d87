"""Lessons on their way to an agent: in the brief, as hints and in search."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from trajectories.lessons import projection, similarity, writing
from trajectories.lessons.model import Lesson
from trajectories.lessons.reading import View
from trajectories.model import Event, Trajectory
from trajectories.project import Project
from trajectories.store import events
from trajectories.store.log import IN_LIST, Store
from trajectories.store.record import encode
from trajectories.tasks.notes import PERSON

_IN_BRIEF = 6
#: How many lessons are loaded to choose those from, by rank and by bearing on the task.
_BEST, _NEAREST = 30, 10
_NAMES, _PER_NAME = 16, 40
#: A shared file or issue says more than a shared word.
_ENTITY_WEIGHT = 3
#: Until such a proposal is active, search finds it in the event that it quotes.
_QUOTING = ("prompt", "decision", "retrospective")
_NOBODY = "\0"


def _bearing(project: Project, task: Trajectory) -> Counter[str]:
    """How much each active lesson has in common with a task. Rare things count for more."""
    store = project.store
    changes = events.of_type(store, task.id, "file_change", 20)[::-1]
    prompt = events.latest(store, task.id, "prompt")
    about = f"{task.title}. {task.description[:200]}. {prompt.content[:200] if prompt else ''}"
    entities = [it.id for it in task.issues] + similarity.entities(about)
    entities += [path for change in changes for path in change.files]
    names = {
        f"entity:{it.lower()}": _ENTITY_WEIGHT for it in list(dict.fromkeys(entities))[:_NAMES]
    }
    names |= {f"word:{term}": 1 for term in similarity.gist(about).terms[:_NAMES]}
    found: Counter[str] = Counter()
    for name, weight in names.items():
        ids = projection.named(store, name, _PER_NAME)
        found.update(dict.fromkeys(ids, weight * (1 if len(ids) == _PER_NAME else 4)))
    sql = f"SELECT id FROM lesson WHERE id {IN_LIST} AND +status = 'active'"
    return Counter({id: found[id] for id in store.column(sql, encode(sorted(found)))})


def for_brief(project: Project, task: Trajectory | None, agent: str) -> list[Lesson]:
    view = View(project, agent=agent)
    own = "" if view.caller == PERSON else view.caller.casefold()
    bearing = _bearing(project, task) if task else Counter[str]()
    sql = """SELECT id FROM lesson WHERE status = 'active' AND agent IN ('', ?)
             ORDER BY standing DESC LIMIT ?"""

    def fit(it: Lesson) -> bool:
        return it.settled and it.agent in ("", own)

    best = filter(fit, view.each(view.store.column(sql, own, _BEST)))
    nearest = filter(fit, view.each(id for id, _ in bearing.most_common(_NEAREST)))
    ranked = sorted(
        [*islice(best, _IN_BRIEF + 2), *nearest],
        key=lambda it: (bool(it.stale), -it.rank * (1 + bearing[it.id] / 2), it.id),
    )
    # A shared lesson has a global copy.
    distinct: dict[str, Lesson] = {}
    for lesson in ranked:
        distinct.setdefault(similarity.identity(lesson.text), lesson)
    return list(distinct.values())[:_IN_BRIEF]


def document(it: Lesson, flagged: bool = True) -> Event:
    flags = f"[{', '.join(it.flags)}] " if flagged and it.flags else ""
    return Event(
        id=it.id,
        ts=it.created_at,
        type="lesson",
        content=f"{flags}{it.text}{it.key and f' ({it.key})'}",
        agent=it.agent,
        files=list(it.files),
        raw={"replacedBy": it.replaced_by} if it.replaced_by else {},
    )


def first_in_force(store: Store, ids: list[str], until: int) -> Event | None:
    """Of some decisions and lessons, the first that is a decision or that a person had accepted."""
    sql = "SELECT data FROM lesson WHERE id = ? AND accepted_at <= ?"
    decided = events.by_id(store, ids)
    for id in ids:
        if id in decided:
            return decided[id]
        if data := store.value(sql, id, until):
            return document(projection.decode_lesson(data))
    return None


def disowned(project: Project, event: Event) -> bool:
    view = View(project, agent=PERSON)
    taught = view.each(projection.named(project.store, event.id, _NAMES))
    return any(not _stands(view.current(it) if it.retired_as == "merged" else it) for it in taught)


def _stands(it: Lesson) -> bool:
    return it.status != "retired" and not it.disputed


def documents(project: Project, ids: list[str], purpose: str, as_of: int | None) -> list[Event]:
    if purpose == "index":
        rows = project.store.column(f"SELECT data FROM lesson WHERE id {IN_LIST}", encode(ids))
        return [
            document(it, flagged=False)
            for it in map(projection.decode_lesson, rows)
            if it.status != "proposed" or it.source not in _QUOTING
        ]
    view = View(project, as_of)
    if purpose == "hint":
        # A hint always goes to an agent, even where its client does not say which.
        view.caller = _NOBODY if view.caller == PERSON else view.caller
        return [document(it) for it in view.each(ids) if it.settled]
    found = [document(it) for it in view.each(ids) if it.retired_as in ("", "superseded")]
    writing.note_given(project, project.session, (it.id for it in found), used=False)
    return found
