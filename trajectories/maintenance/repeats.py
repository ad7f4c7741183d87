"""Finding the events that repeat what another event says, so that `forget` can deal with them."""

from __future__ import annotations

from typing import NamedTuple

from trajectories.model import Event
from trajectories.parse.words import STOP_WORDS
from trajectories.patterns import regex
from trajectories.store import events, upkeep
from trajectories.store.log import Store
from trajectories.text import strings_in

_WORD = regex(r"[^\W_]+")
#: A shorter text, such as "go on", is said again by chance.
_FEWEST_CHARACTERS = 16
_SHORTEST_WORD = 4
_MOST_ELSEWHERE = 20


class Repeats(NamedTuple):
    #: Events of its trajectory that have all of its text.
    whole: list[str]
    #: Later ones that have words which it was the first to use, the likeliest first, and events
    #: of other trajectories that have its text.
    possible: list[str]


def _words(*values: object) -> str:
    """In lower case, between single spaces, so that quoting and line breaks do not matter."""
    return f" {' '.join(_WORD.findall(' '.join(strings_in(list(values))).casefold()))} "


def find(store: Store, event: Event) -> Repeats:
    said = _words(event.content)
    # A step's line is ours, and is the same for each run of a command.
    is_distinct = len(said.strip()) >= _FEWEST_CHARACTERS and not event.kind
    new = {word for word in said.split() if len(word) >= _SHORTEST_WORD} - STOP_WORDS
    others = events.with_excerpts(store, events.of_trajectory(store, event.trajectory))
    whole, shared, is_later = [], {}, False
    for other in others:
        text = _words(other.content, other.raw, other.excerpt, other.files)
        if other.id == event.id:
            is_later = True
        elif is_distinct and said in text:
            whole.append(other.id)
        elif not is_later:
            new -= set(text.split())
        elif found := new.intersection(text.split()):
            shared[other.id] = sum(map(len, found))
    possible = sorted(shared, key=lambda id: -shared[id])
    if is_distinct:
        possible[:0] = upkeep.others_saying(store, event, _MOST_ELSEWHERE)
    return Repeats(whole, possible)
