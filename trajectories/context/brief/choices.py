"""Which of a task's decisions go into a brief."""

from __future__ import annotations

import re
from itertools import filterfalse, islice

from trajectories.model import Event
from trajectories.parse import words
from trajectories.store import events
from trajectories.store.log import Store
from trajectories.store.record import encode
from trajectories.story import decisions

_CONSIDERED = 200
_MOST_STATED, _MOST_DERIVED = 30, 6
_REQUEST_CHARACTERS = 1000
#: With this many significant words or files in common, a decision bears on the work in hand.
_SHARED = 2
_LATEST_CHANGES = 5


def text(event: Event) -> str:
    """A derived one is a quotation, and is marked as one."""
    summary = decisions.summary(event)
    return f"{encode(summary)} (derived)" if "readFrom" in event.raw else summary


def _terms(said: str) -> set[str]:
    found = re.findall(r"\w{3,}", said.casefold())
    return {words.root(word) for word in found if word not in words.STOP_WORDS}


def _is_vouched_for(decision: Event) -> bool:
    return not decision.as_decision.get("derived") or "corrected" in decision.raw


def standing(store: Store, task: str, request: str) -> list[str]:
    """Stated ones before derived ones, and in each group first those that bear on the request."""
    latest = events.of_type(store, task, "decision", _CONSIDERED)
    made = list(filterfalse(decisions.is_minor, reversed(latest)))
    if not made:
        return []
    changes = events.of_type(store, task, "file_change", _LATEST_CHANGES)
    matter = _terms(request[:_REQUEST_CHARACTERS]) | {path for c in changes for path in c.files}
    made.sort(key=lambda each: len(matter & {*_terms(each.content), *each.files}) < _SHARED)
    stated = decisions.standing(store, filter(_is_vouched_for, made))
    derived = decisions.standing(store, filterfalse(_is_vouched_for, made))
    chosen: dict[str, Event] = {}
    for each in (*islice(stated, _MOST_STATED), *islice(derived, _MOST_DERIVED)):
        # A lesson that replaced a decision is listed among the lessons.
        if each.type == "decision":
            chosen.setdefault(each.content.casefold(), each)
    return [f"- {text(each)}" for each in chosen.values()]
