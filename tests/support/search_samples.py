"""A small record to search."""

from trajectories import api, times
from trajectories.model import Chapter, Event, Story, Trajectory, event_id
from trajectories.story import story_import

DECISIONS = {
    "Login": ("Where to keep the refreshToken", "In an httpOnly cookie", "Scripts cannot steal it"),
    "Money": ("How to store prices", "Integer cents", "Floats lose precision when rounding"),
    "Queue": ("Which queue runs background jobs", "Postgres", "One service less to operate"),
    "Images": ("When to make thumbnails", "On upload", "Resizing on request was slow"),
}
#: Shares no word with the decision that answers it.
PARAPHRASE = "currency amounts, decimal accuracy"


def decide(project):
    """A completed trajectory for each decision. Returns the decisions by its title."""
    made = {}
    for title, (question, chosen, reasoning) in DECISIONS.items():
        api.new(project, title)
        made[title] = api.decision(project, question, chosen, reasoning=reasoning)
        api.complete(project, write=False, remind=False)
    return made


def past(project, name, *texts, when="2026-03-10", tags=(), foreign=False, **fields):
    """A trajectory `traj_NAME` with an event for each text, a note unless `type` is given."""
    at = times.parse(when)
    fields = {"type": "note", **fields}
    happened = [
        Event(id=event_id(name, str(n)), ts=at + n, content=text, **fields)
        for n, text in enumerate(texts)
    ]
    trajectory = Trajectory(
        id=f"traj_{name}", title="Work", status="completed", started_at=at, tags=list(tags)
    )
    chapter = Chapter(id=name, title="", agent="", started_at=at, events=happened)
    story_import.save(project, Story(trajectory=trajectory, chapters=[chapter]), foreign=foreign)
    return happened


def found(project, query, **filters):
    """The names of the trajectories that a search gives, best first."""
    hits = api.search(project, query, api.Filters(**filters)).hits
    return [hit.trajectory_id.removeprefix("traj_") for hit in hits]
