"""Which lessons go into a brief, a hint or a search."""

from __future__ import annotations

from collections import Counter
from itertools import islice

from trajectories.lessons import projection, queries, similarity, writing
from trajectories.lessons.model import Lesson
from trajectories.lessons.reading import View
from trajectories.model import Event, Trajectory
from trajectories.project import Project
from trajectories.store import events
from trajectories.tasks.notes import PERSON

_IN_BRIEF = 6
#: How many lessons are loaded to choose those from, by rank and by relevance to the task.
_BEST, _NEAREST = 30, 10
_NAMES, _PER_NAME = 16, 40
#: A shared file or issue says more than a shared word.
_ENTITY_WEIGHT = 3
#: Until such a proposal is active, search finds it in the event that it quotes.
_QUOTING = ("prompt", "decision", "retrospective")
_NOBODY = "\0"


def _relevance(project: Project, task: Trajectory) -> Counter[str]:
    """How much each active lesson has in common with a task. Rare things count for more."""
    store = project.store
    changes = events.of_type(store, task.id, "file_change", 20)[::-1]
    prompt = events.latest(store, task.id, "prompt")
    about = f"{task.title}. {task.description[:200]}. {prompt.content[:200] if prompt else ''}"
    entities = [issue.id for issue in task.issues] + similarity.entities(about)
    entities += [path for change in changes for path in change.files]
    names = {
        f"entity:{name.lower()}": _ENTITY_WEIGHT for name in list(dict.fromkeys(entities))[:_NAMES]
    }
    names |= {f"word:{term}": 1 for term in similarity.analyse(about).terms[:_NAMES]}
    found: Counter[str] = Counter()
    for name, weight in names.items():
        ids = queries.named(store, name, _PER_NAME)
        found.update(dict.fromkeys(ids, weight * (1 if len(ids) == _PER_NAME else 4)))
    return Counter({id: found[id] for id in queries.active_among(store, found)})


def for_brief(project: Project, task: Trajectory | None, agent: str) -> list[Lesson]:
    view = View(project, agent=agent)
    own = "" if view.caller == PERSON else view.caller.casefold()
    relevance = _relevance(project, task) if task else Counter[str]()

    def fit(lesson: Lesson) -> bool:
        return lesson.settled and lesson.agent in ("", own)

    best = filter(fit, view.each(queries.best_active(view.store, own, _BEST)))
    nearest = filter(fit, view.each(id for id, _ in relevance.most_common(_NEAREST)))
    ranked = sorted(
        [*islice(best, _IN_BRIEF + 2), *nearest],
        key=lambda lesson: (
            bool(lesson.stale),
            -lesson.rank * (1 + relevance[lesson.id] / 2),
            lesson.id,
        ),
    )
    # A shared lesson has a global copy.
    distinct: dict[str, Lesson] = {}
    for lesson in ranked:
        distinct.setdefault(similarity.identity(lesson.text), lesson)
    return list(distinct.values())[:_IN_BRIEF]


def _document(lesson: Lesson, flagged: bool = True) -> Event:
    flags = f"[{', '.join(lesson.flags)}] " if flagged and lesson.flags else ""
    return Event(
        id=lesson.id,
        ts=lesson.created_at,
        type="lesson",
        content=f"{flags}{lesson.text}{lesson.key and f' ({lesson.key})'}",
        agent=lesson.agent,
        files=list(lesson.files),
        raw={"replacedBy": lesson.replaced_by} if lesson.replaced_by else {},
    )


def has_invalid_lesson(project: Project, event: Event) -> bool:
    """Whether a lesson that came from this event is now retired or disputed."""
    view = View(project, agent=PERSON)
    taught = view.each(queries.named(project.store, event.id, _NAMES))
    current = (
        view.current(lesson) if lesson.retired_as == "merged" else lesson for lesson in taught
    )
    return any(lesson.status == "retired" or lesson.disputed for lesson in current)


def documents(project: Project, ids: list[str], purpose: str, as_of: int | None) -> list[Event]:
    if purpose == "index":
        return [
            _document(lesson, flagged=False)
            for lesson in projection.load(project.store, ids)
            if lesson.status != "proposed" or lesson.source not in _QUOTING
        ]
    view = View(project, as_of)
    if purpose == "hint":
        # A hint always goes to an agent, even where its client does not say which.
        view.caller = _NOBODY if view.caller == PERSON else view.caller
        return [_document(lesson) for lesson in view.each(ids) if lesson.settled]
    found = [
        _document(lesson) for lesson in view.each(ids) if lesson.retired_as in ("", "superseded")
    ]
    writing.note_given(project, project.session, (each.id for each in found), used=False)
    return found
