"""What a trajectory came to, read from its replies, commits and checks.

Those stay on this machine. So a story carries its summary in `Trajectory.extra`, and `complete`
logs it there for the machines that have only the story.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from trajectories.model import Chapter, Event, Trajectory
from trajectories.story.checks import Check, checks_of
from trajectories.story.lines import fact
from trajectories.story.quoted_outcome import Quotation, quoted_outcome
from trajectories.story.steps import open_todos
from trajectories.story.titles import Names, Title, best_title
from trajectories.story.turns import changed_in_checkout, commits_of, size_of, turns_of
from trajectories.story.unfinished import left_in

#: Its name in `Trajectory.extra`.
SUMMARY = "summary"
_LEFT = 6


class Summary(Struct, kw_only=True, omit_defaults=True):
    """Nothing in it rests on what a person typed."""

    title: Title | None = None
    outcome: Quotation | None = None
    #: A passing run of each kind of check, and those that still fail.
    checks: list[Check] = []
    left: list[Quotation] = []
    #: By id, for the automatic chapters in which something changed.
    chapters: dict[str, Title] = {}

    def over(self, shared: Summary) -> Summary:
        """With what a teammate shared, where the steps on this machine say nothing."""
        self.title = self.title or shared.title
        self.outcome = self.outcome or shared.outcome
        self.checks = self.checks or shared.checks
        self.chapters = shared.chapters | self.chapters
        return self

    @property
    def sources(self) -> list[str]:
        """The ids of the events whose words it holds."""
        quoted = {id for each in (self.outcome, *self.left) if each for id in each.events}
        named = (self.title, *self.checks, *self.chapters.values())
        return sorted(quoted | {each.event for each in named if each})


def carried_by(task: Trajectory) -> Summary:
    """An imported file may hold anything under that name."""
    try:
        return msgspec.convert(task.extra.get(SUMMARY, {}), Summary)
    except msgspec.ValidationError:
        return Summary()


def _left(events: list[Event]) -> list[Quotation]:
    """Only what was said after the last change, which may have done the rest."""
    done_at = max((each.ts for each in events if changed_in_checkout(each)), default=0)
    since = [each for each in events if each.ts >= done_at and not each.by_subagent]
    closing = [turn.replies[-1] for turn in turns_of(since) if turn.replies]
    texts = [(each, fact(each, "body")) for each in since if each.type == "pull_request"]
    texts += [(each, each.content) for each in closing[:1] + closing[1:][-1:] if done_at]
    left = [Quotation(each, e.type, [e.id]) for e, text in texts for each in left_in(text)]
    lists = [each for each in events if each.kind == "todo"]
    ended_at = max([done_at, *(each.ts for each in events if each.type == "commit")])
    if not left and lists and lists[-1].ts >= ended_at:
        ids = [each.id for each in lists]
        left = [Quotation(each["text"], "todo", ids) for each in open_todos(lists)]
    return list({each.text: each for each in left}.values())[:_LEFT]


def _chapter_titles(events: list[Event], chapters: list[Chapter]) -> Iterator[tuple[str, Title]]:
    starts = [chapter.started_at for chapter in chapters]
    parts: dict[int, list[Event]] = {}
    for event in events if chapters else []:
        parts.setdefault(max(bisect_right(starts, event.ts) - 1, 0), []).append(event)
    for number, part in parts.items():
        chapter = chapters[number]
        is_automatic = chapter.title_source not in ("given", "") or not chapter.title
        # A pull request names all of the chapters.
        own = [each for each in part if each.type != "pull_request"]
        if not is_automatic:
            continue
        committed = bool(commits_of(own))
        own = [
            each for each in own if not committed or (each.type != "reply" and each.kind != "plan")
        ]
        title = best_title(own, typed=False) if committed or size_of(own) else None
        if title and not title.text.endswith("…"):
            yield chapter.id, title


def summarize(
    events: list[Event], chapters: list[Chapter], names: Names, refused: Sequence[str] = ()
) -> Summary:
    """`events`: oldest first, with the excerpts of edits, plans and commits.

    `refused`: decisions that a person dismissed or reworded, as they were read.
    """
    title = best_title(events, typed=False, names=names)
    return Summary(
        title=title,
        outcome=quoted_outcome(events, title.text if title else "", refused),
        checks=list(checks_of(events)),
        left=_left(events),
        chapters=dict(_chapter_titles(events, chapters)),
    )
