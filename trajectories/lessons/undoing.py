"""Taking back a verdict on a lesson, with all that it did to other lessons."""

from __future__ import annotations

from msgspec.structs import replace

from trajectories.errors import BadInput
from trajectories.lessons import queries, writing
from trajectories.lessons.curating import change_by_person
from trajectories.lessons.model import Change, Lesson
from trajectories.lessons.reading import View
from trajectories.project import Project
from trajectories.store.record import Record, decode


def _last_verdict(logged: dict[str, list[Record]], lesson: str) -> str:
    """The id of the latest on this lesson that has not been undone, if any."""
    about = (r for key, rs in logged.items() for r in rs if lesson in (key, *r.parents.split()))
    bodies = [decode(record.body) for record in sorted(about, key=lambda record: record.order)]
    undone = {None, *(decode(r.body).get("undoes") for rs in logged.values() for r in rs)}
    standing = (body.get("verdict") for body in reversed(bodies))
    return next((verdict for verdict in standing if verdict not in undone), "")


def _restore_connection(project: Project, records: list[Record], change: Change) -> None:
    bodies = [decode(record.body) for record in sorted(records, key=lambda record: record.order)]
    held = [body["holds"] for body in bodies if body.get("verdict") != change.undoes]
    source, relation, target = (bodies[-1][name] for name in ("source", "relation", "target"))
    writing.connect(project, source, relation, target, change, holds=bool(held and held[-1]))


def undo_verdict(project: Project, ref: str, *, why: str = "") -> Lesson:
    """Take back the last verdict on a lesson. Doing so again takes back the one before."""
    store, view = project.store, View(project)
    change, lesson = change_by_person(project, "undone", why), view.find(ref)
    with store.transaction():
        logged = store.records(queries.judged_keys(store))
        change = replace(change, verdict="", undoes=_last_verdict(logged, lesson.id))
        if not change.undoes:
            raise BadInput(f"{lesson.id} has no verdict to undo.")
        touched = {
            key: records
            for key, records in logged.items()
            if any(decode(record.body).get("verdict") == change.undoes for record in records)
        }
        lessons = list(view.each(dict.fromkeys([lesson.id, *touched])))
        # Connections first, since a global copy is gone once its own record is undone.
        for records in touched.values():
            if records[0].kind == "connection":
                _restore_connection(project, records, change)
        for each in lessons:
            writing.log_change(project, each, change)
    return View(project).get(lesson.id) or lesson
