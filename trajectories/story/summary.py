"""What a trajectory came to, read from its replies, commits and checks.

Those stay on this machine. So a story carries its summary in `Trajectory.extra`, and `complete`
logs it there for the machines that have only the story.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from trajectories.model import Chapter, Event, Trajectory
from trajectories.story import reports
from trajectories.story.accounts import Quotation, quoted_outcome
from trajectories.story.lines import Tone, changed_by, check_line, fact
from trajectories.story.steps import FailingChecks, covers, is_finished_check, open_todos
from trajectories.story.titles import Names, Title, best_title
from trajectories.story.turns import changed_in_checkout, commits_of, size_of, turns_of

#: Its name in `Trajectory.extra`.
SUMMARY = "summary"
_OPEN_FAILURES = 3
_LEFT = 6
_CHECK_NAMES = {"test": "Tests", "lint": "Lint", "build": "Build"}


class Check(Struct):
    label: str
    text: str
    passed: bool
    event: str

    @property
    def tone(self) -> Tone:
        return "good" if self.passed else "bad"


class Summary(Struct, kw_only=True, omit_defaults=True):
    """Nothing in it rests on what a person typed."""

    title: Title | None = None
    outcome: Quotation | None = None
    #: The last run of each kind of check, and those that still fail.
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


class CheckState:
    """Which checks count as failing, as a trajectory's events are taken in."""

    def __init__(self) -> None:
        self._failing = FailingChecks()
        #: The latest run of each kind.
        self.last: dict[str, Event] = {}
        self.changed_at = 0

    def note(self, event: Event) -> None:
        if is_finished_check(event):
            self._failing.note(event)
            self.last[event.kind] = event
        elif changed_by(event) or changed_in_checkout(event):
            self.changed_at = event.ts

    def failing(self) -> list[Event]:
        """A narrow run that passes must not hide a wider one that failed and was not run again."""
        return [
            each
            for each in self._failing.latest_failures()
            if each.ts > self.changed_at or covers(each.signature, self.last[each.kind].signature)
        ]


def _checks(events: list[Event]) -> Iterator[Check]:
    state = CheckState()
    for event in events:
        state.note(event)
    failing, last, changed_at = state.failing(), state.last, state.changed_at
    passing = [each for each in last.values() if each.outcome == "ok"]
    # Beside a run that covers the last edits, an old build or lint run says little.
    if any(each.ts > changed_at for each in passing):
        passing = [each for each in passing if each.ts > changed_at or each.kind == "test"]
    for event in passing + failing[-_OPEN_FAILURES:]:
        passed = event.outcome == "ok"
        label = f"{_CHECK_NAMES[event.kind]} {'passed' if passed else 'failed when last run'}"
        # What a failure printed is output, which is never shared.
        totals = msgspec.structs.replace(event, raw={"summary": fact(event, "summary")})
        stale = ", before the last edits" if event.ts < changed_at else ""
        yield Check(label, check_line(totals) + stale, passed, event.id)


def _left(events: list[Event]) -> list[Quotation]:
    """Only what was said after the last change, which may have done the rest."""
    done_at = max((each.ts for each in events if changed_in_checkout(each)), default=0)
    since = [each for each in events if each.ts >= done_at and not each.by_subagent]
    closing = [turn.replies[-1] for turn in turns_of(since) if turn.replies]
    texts = [(each, fact(each, "body")) for each in since if each.type == "pull_request"]
    texts += [(each, each.content) for each in closing[:1] + closing[1:][-1:] if done_at]
    left = [Quotation(each, e.type, [e.id]) for e, text in texts for each in reports.left_in(text)]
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


def summarize(events: list[Event], chapters: list[Chapter], names: Names) -> Summary:
    """`events`: oldest first, with the excerpts of the calls that committed."""
    title = best_title(events, typed=False, names=names)
    return Summary(
        title=title,
        outcome=quoted_outcome(events, title, names.title),
        checks=list(_checks(events)),
        left=_left(events),
        chapters=dict(_chapter_titles(events, chapters)),
    )
