"""The title that best names some work, chosen among what the record calls it.

`work` finds the turns and commits that matter, by what is `written`. `candidates` collects their
names, less the `overturned`, and `phrases` cuts titles from sentences. `scoring` ranks them by
`weights`.
"""

from __future__ import annotations

from msgspec import Struct

from trajectories.model import Event
from trajectories.story.titles import scoring
from trajectories.story.titles.candidates import candidates_in
from trajectories.story.titles.weights import TERM_WEIGHTS, WEIGHTS
from trajectories.story.titles.wording import is_chore, terms
from trajectories.story.titles.work import Names, Work

__all__ = ["Names", "Title", "best_title", "is_chore", "terms"]

_UNNAMED = Names()


class Title(Struct):
    text: str
    #: As in `Trajectory.title_source`. A summary is a reply, and the client names its sessions.
    source: str
    #: The id of the event that it quotes.
    event: str


def best_title(events: list[Event], *, typed: bool = True, names: Names = _UNNAMED) -> Title | None:
    """For a trajectory's or a chapter's events, oldest first.

    `typed`: it may rest on what a person typed.
    """
    work = Work(events, names)
    found = candidates_in(work, typed=typed)
    if len(found) > 1:
        chances = scoring.importance(scoring.term_cues(work, found), TERM_WEIGHTS)
        found = scoring.ranked(work, found, chances, WEIGHTS)
    return Title(found[0].text, found[0].source, found[0].event) if found else None
