"""What the story level leaves out: a person's typed words, and the body of a tracker's issue.

Story files, comments, capsules and exports pass through `withhold`. A sync sends the records that
the story is made of, each through `withhold_from_body`, and names what `withhold` names.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from trajectories.model import DERIVED_TYPES, HIDDEN, TYPED_TITLES, Json, Story
from trajectories.parse.markdown import sentences
from trajectories.project import Project
from trajectories.store import stories, trajectories
from trajectories.store.log import Store
from trajectories.story import derived
from trajectories.story.stories import as_last_read
from trajectories.story.turns import own_commits
from trajectories.text import one_line, some

_TITLE_LENGTH = 72
_TYPED_FACTS = {f"title:{source}" for source in TYPED_TITLES}


class Withheld(NamedTuple):
    what: str
    text: str

    @property
    def notice(self) -> str:
        return f'Left out {self.what}: "{one_line(self.text, 100)}"'


#: It is told of each thing that is left out.
Notify = Callable[[Withheld], None]


def _is_answer(raw: Json) -> bool:
    """A recorded answer or approval, of which only what the reader makes of it can be shared."""
    is_picked = raw.get("derived") in ("question", "reply", "plan")
    return is_picked and "readFrom" not in raw and not raw.get("corrected")


def _is_typed(raw: Json) -> bool:
    return _is_answer(raw) or derived.stays_local(raw)


def _stand_in(story: Story) -> str:
    """A title for work that nothing but a prompt has named."""
    from trajectories.story.titles import is_chore

    written = story.retrospective
    summary = written.summary if written and not written.derived else ""
    titles = [
        *(commit.subject for commit in own_commits(story) if not is_chore(commit.subject)),
        sentences(summary)[0].rstrip("."),
        f"Changes to {some(story.files, 2)}" if story.files else "",
    ]
    return one_line(next(filter(None, titles), ""), _TITLE_LENGTH)


def withhold(store: Store, story: Story) -> list[Withheld]:
    """Take it out of the story, and return it."""
    task, withheld = story.trajectory, []
    if task.title_source in TYPED_TITLES:
        withheld.append(Withheld("a title that comes from a prompt", task.title))
        task.title, task.title_source = trajectories.untyped_title(store, task)
    if task.title == trajectories.UNTITLED and (title := _stand_in(story)):
        task.title, task.title_source = title, "summary"
    for chapter in story.chapters:
        if chapter.title_source in TYPED_TITLES:
            withheld.append(Withheld("a title that comes from a prompt", chapter.title))
            chapter.title = chapter.title_source = ""
        chapter.events = [each for each in chapter.events if not _is_typed(each.raw)]
    for event in stories.of_types(store, task.id, [*DERIVED_TYPES, HIDDEN]):
        if event.type != HIDDEN and derived.stays_local(event.raw):
            withheld.append(Withheld("a decision in a person's own words", event.content))
        elif _is_answer(event.raw) and event.as_decision.get("derived") != "plan":
            answer = [event.as_decision.get("chosen"), event.as_decision.get("reasoning")]
            if not event.as_decision.get("offered"):
                withheld.append(Withheld("a typed answer", ": ".join(filter(None, answer))))
    for issue in task.issues:
        if issue.description:
            withheld.append(Withheld(f"the text of {issue.id}", issue.description))
            issue.description = ""
    return list(dict.fromkeys(withheld))


def notices(project: Project, trajectory: str) -> list[str]:
    """A line for each thing that its shared story lacks."""
    story = as_last_read(project, trajectory, "story")
    return [each.notice for each in withhold(project.store, story)]


def withhold_from_body(kind: str, body: Json) -> Json | None:
    """What may be sent of a record's body, or None if nothing may."""
    if kind == "trajectory":
        facts = {name: value for name, value in body.items() if name not in _TYPED_FACTS}
        for name, issue in facts.items():
            if name.startswith("link:") and issue:
                facts[name] = {key: each for key, each in issue.items() if key != "description"}
        return None if body and not facts else facts
    raw = body.get("raw", {})
    if raw.get("titleSource") in TYPED_TITLES:
        untitled = {name: value for name, value in raw.items() if name != "titleSource"}
        return body | {"content": "", "raw": untitled} if "type" in body else None
    return None if _is_typed(raw) else body
