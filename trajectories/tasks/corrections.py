"""A person's verdict on a derived decision or dead end. It is logged, and wins over any reading."""

from __future__ import annotations

import msgspec

from trajectories import lookup
from trajectories.errors import BadInput, NotFound
from trajectories.model import DERIVED_TYPES, FOREIGN_SOURCE, HIDDEN, Event, Json
from trajectories.project import Project
from trajectories.store import events
from trajectories.store.record import new_record
from trajectories.story import derived
from trajectories.tasks.notes import checked, require_person

_LONGEST_WORDING = 1000


def correctable(project: Project, ref: str) -> Event:
    require_person(project)
    event = lookup.find_event(project, ref)
    if event is None or (event.type == HIDDEN and "corrected" not in event.raw):
        raise NotFound(f"No decision matches {ref[:80]!r}. See `trajectory lessons --decisions`.")
    if event.source == FOREIGN_SOURCE:
        raise BadInput(f"{event.id} came in the repository's files. Import its story first.")
    if event.type not in (*DERIVED_TYPES, HIDDEN) or not event.as_decision.get("derived"):
        raise BadInput(
            f"{event.id} is no derived decision. Replace a stated one with "
            "`trajectory decision --supersedes ID`, or erase it with `trajectory forget`."
        )
    return event


def _log(project: Project, event: Event, verdict: str, body: Json) -> Event:
    """Returns the event as it now is."""
    store, raw = project.store, {"correction": verdict, "correctedAt": project.now()}
    store.append(
        new_record(
            "event",
            event.id,
            event.ts,
            body | {"raw": body.get("raw", {}) | raw},
            audience="story",
            trajectory=event.trajectory,
            session=event.session,
            parents=event.parents,
            salt=f"{store.origin}:{store.last_seq}",
        )
    )
    # The reader may no longer find what the correction had kept.
    derived.update(project, event.trajectory)
    return events.by_id(store, [event.id]).get(event.id, event)


def _keep(project: Project, event: Event, verdict: str, text: str) -> Event:
    """The record is whole, so that it outlasts the reading and a teammate needs no other."""
    if event.type == HIDDEN:
        raise BadInput(
            f"{event.id} was dismissed. Run `trajectory review --undo {event.id}` first."
        )
    old = event.as_decision
    raw = {"question": text, "derived": old["derived"], "readFrom": old.get("readFrom", event.id)}
    if text == event.content and "rejected" in old:
        raw["rejected"] = old["rejected"]
    kept = msgspec.structs.replace(event, content=text, raw=raw)
    return _log(project, event, verdict, events.body_of(kept))


def dismiss_decision(project: Project, ref: str) -> Event:
    """Stop showing a derived decision anywhere. The words that it quoted stay in the record."""
    return _log(project, correctable(project, ref), "dismissed", {"type": HIDDEN})


def confirm_decision(project: Project, ref: str) -> Event:
    """Keep a derived decision as it is worded now. It stands until a later one replaces it."""
    event = correctable(project, ref)
    verdict = "reworded" if event.as_decision.get("corrected") == "reworded" else "confirmed"
    return _keep(project, event, verdict, event.content)


def reword_decision(project: Project, ref: str, text: str) -> Event:
    """Put a derived decision in other words."""
    wording = " ".join(checked(project, "wording", text, _LONGEST_WORDING).split())
    return _keep(project, correctable(project, ref), "reworded", wording)


def restore_decision(project: Project, ref: str) -> Event:
    """Undo every correction, so that the decision is as the reader finds it."""
    event = correctable(project, ref)
    if "corrected" not in event.raw:
        raise BadInput(f"{event.id} has not been dismissed, reworded or confirmed.")
    return _log(project, event, "", {"type": HIDDEN})
