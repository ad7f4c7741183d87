"""Whether something that a source has read is among what an import asks for."""

from __future__ import annotations

from trajectories.model import Story
from trajectories.plugins import Selection


def in_period(selection: Selection, ts: int) -> bool:
    return (selection.since or 0) <= ts and (selection.until is None or ts <= selection.until)


def any_wanted(wanted: list[str], *names: str) -> bool:
    """Letter case and a channel's `#` do not count. An empty `wanted` takes everything."""
    ours, theirs = ({name.casefold().lstrip("#") for name in each} for each in (wanted, names))
    return not wanted or not ours.isdisjoint(theirs)


def is_selected(story: Story, selection: Selection) -> bool:
    """A story stays whole, so it is taken if any of it falls in the period."""
    trajectory = story.trajectory
    last = max(
        trajectory.started_at, trajectory.completed_at or 0, *(event.ts for event in story.events)
    )
    return last >= (selection.since or 0) and trajectory.started_at <= (selection.until or last)
