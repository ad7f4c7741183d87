"""A story arranged for reading: the outcome, the decisions, then chapters with grouped steps.

Markdown, the terminal and HTML all show this, so they agree.
"""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from trajectories import times
from trajectories.model import Chapter, Decision, Event, Retrospective, Story, is_subagent
from trajectories.story.grouping import Grouper
from trajectories.story.lines import (
    Line,
    changed_by,
    check_line,
    fact,
    is_call,
    quiet_commits,
    subject_of,
)
from trajectories.story.record_format import STOCK_APPROACH
from trajectories.story.replies import OPENING_LIMIT, opening_of, undecorated
from trajectories.story.steps import FailingChecks, covers, is_finished_check
from trajectories.text import clip, count, one_line, some

_REQUEST_LIMIT = 600
_OUTCOME_LIMIT = 1200
_OPEN_FAILURES = 3
_CHECK_NAMES = {"test": "Tests", "lint": "Lint", "build": "Build"}
_DERIVED_FROM = {
    "question": "an answered question",
    "plan": "an approved plan",
    "reply": "a reply to the agent's options",
}


class Outcome(Struct, kw_only=True):
    text: str = ""
    #: It is the agent's last reply, because nobody wrote a summary.
    quoted: bool = False
    #: How far to trust the text, in whole sentences.
    caveat: str = ""
    approach: str = ""
    #: Such as "Stated confidence: 80%".
    confidence: str = ""
    #: The last run of each kind of check, and those that still fail.
    checks: list[Line] = []
    pull_requests: list[Event] = []
    #: Such as "3 commits, 12 files changed".
    size: str = ""


class Choice(Struct, kw_only=True):
    #: From 1, in the order in which they were made.
    number: int
    decision: Decision
    #: None if only the retrospective lists it.
    event: Event | None = None
    replaced: bool = False
    #: Whether it is derived or replaced, in words.
    marks: list[str] = []

    @property
    def answer(self) -> str:
        """What was chosen, unless the question already says it."""
        return "" if self.decision.chosen == self.decision.question else self.decision.chosen


class Passage(Struct, kw_only=True):
    """A request and what came of it."""

    request: str = ""
    #: The agent's question that a short request answers, unless the reply before ends in it.
    question: str = ""
    lines: list[Line] = []
    #: The opening of the reply that ended it.
    reply: str = ""
    events: list[Event]


class Section(Struct, kw_only=True):
    number: int
    chapter: Chapter
    #: Its time, length and agent.
    facts: list[str]
    passages: list[Passage]

    @property
    def title(self) -> str:
        return title_of(self.chapter)

    @property
    def is_folded(self) -> bool:
        """Whether a line for each event would say more than its passages do."""
        events = self.chapter.events
        lines = sum(len(each.lines) + bool(each.request) for each in self.passages)
        return lines < len(events) or any(map(is_call, events))


class Outline(Struct, kw_only=True):
    story: Story
    #: Its status, dates and agents.
    facts: list[str]
    description: str
    outcome: Outcome
    choices: list[Choice]
    #: The retrospective's lists that are not empty, by heading.
    reflections: dict[str, list[str]]
    sections: list[Section]
    #: Only the latest steps are in it. The counts are of what else was left out.
    abridged: bool = False
    earlier_choices: int = 0
    earlier_sections: int = 0


def minute(ts: int) -> str:
    """In UTC, so that a page is the same wherever it is made."""
    return f"{times.iso(ts)[:16].replace('T', ' ')} UTC"


def title_of(chapter: Chapter) -> str:
    """An untitled chapter is named after its only commit, even if that left no hash."""
    untitled = chapter.title_source == "prompt" or not chapter.title
    made = quiet_commits(chapter.events) if untitled else []
    return subject_of(made[0]) if len(made) == 1 else chapter.title or "Work"


def decision_of(event: Event) -> Decision:
    try:
        return msgspec.convert(event.raw, Decision)
    except msgspec.ValidationError:
        return Decision(question=event.content)


def _closing_reply(events: list[Event]) -> str:
    """What the lead agent said last, if it did nothing after that."""
    for event in reversed([each for each in events if not each.by_subagent] or events):
        if event.type == "reply":
            return event.content
        if is_call(event) or event.type == "prompt":
            break
    return ""


def _facts(story: Story) -> list[str]:
    task = story.trajectory
    end = task.last_at if task.lapsed or not task.completed_at else task.completed_at
    agents = [agent.name for agent in story.agents if agent.name and not is_subagent(agent.name)]
    facts = [
        "Closed automatically" if task.lapsed else task.status.capitalize(),
        "from the repository, not accepted" if task.foreign else "",
        minute(task.started_at),
        _length(task.started_at, end),
        some(agents),
        ", ".join(task.tags),
    ]
    return list(filter(None, facts))


def _length(start: int, end: int | None) -> str:
    return times.duration(end - start) if end and end - start >= times.SECOND else ""


def _caveat(retrospective: Retrospective) -> str:
    sentences = {
        "Derived from the record: nobody wrote a retrospective.": retrospective.derived,
        "Written afterwards by a model, from the record.": retrospective.model_written,
        "Files changed after this was written.": retrospective.outdated,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def _last_checks(events: list[Event]) -> Iterator[Line]:
    """A narrow run that passes must not hide a wider one that failed and was not run again."""
    checks, last, changed_at = FailingChecks(), {}, 0
    for event in filter(is_call, events):
        if is_finished_check(event):
            checks.note(event)
            last[event.kind] = event
        elif changed_by(event):
            changed_at = event.ts
    failing = [
        each
        for each in checks.latest_failures()
        if each.ts > changed_at or covers(each.signature, last[each.kind].signature)
    ]
    for event in [
        *(each for each in last.values() if each.outcome == "ok"),
        *failing[-_OPEN_FAILURES:],
    ]:
        passed, stale = event.outcome == "ok", event.ts < changed_at
        yield Line(
            label=f"{_CHECK_NAMES[event.kind]} {'passed' if passed else 'failed when last run'}",
            text=check_line(event) + (", before the last edits" if stale else ""),
            tone="good" if passed else "bad",
            events=[event],
        )


def _outcome(story: Story, events: list[Event]) -> Outcome:
    sizes = [count(len(story.commits), "commit")] if story.commits else []
    sizes += [f"{count(len(story.files), 'file')} changed"] if story.files else []
    outcome = Outcome(
        checks=list(_last_checks(events)),
        pull_requests=[event for event in events if event.type == "pull_request"],
        size=", ".join(sizes),
    )
    written, reply = story.retrospective, _closing_reply(events)
    # With nothing to count, an answer or a pull request is the outcome.
    if written and not (written.derived and not sizes and (reply or outcome.pull_requests)):
        outcome.text, outcome.caveat = written.summary, _caveat(written)
        # A derived summary is these same counts.
        outcome.size = "" if written.derived else outcome.size
        outcome.approach = "" if written.approach == STOCK_APPROACH else written.approach
        if written.confidence is not None:
            outcome.confidence = f"Stated confidence: {written.confidence:.0%}"
    elif reply:
        outcome.text, outcome.quoted = clip(undecorated(reply), _OUTCOME_LIMIT), True
        outcome.caveat = "The agent's last reply: nobody has written a retrospective."
    return outcome


def _choices(story: Story, events: list[Event]) -> list[Choice]:
    made = [event for event in events if event.type == "decision"]
    numbers = {event.id: number for number, event in enumerate(made, 1)}
    choices = []
    for number, event in enumerate(made, 1):
        choice = Choice(number=number, decision=decision_of(event), event=event)
        if how := choice.decision.derived:
            choice.marks.append(f"derived from {_DERIVED_FROM.get(how, 'the record')}")
        if later := fact(event, "replacedBy"):
            choice.replaced = True
            elsewhere = "a lesson" if later.startswith("les_") else "a later decision"
            by = f"decision {numbers[later]}" if later in numbers else elsewhere
            choice.marks.append(f"replaced by {by}")
        choices.append(choice)
    known = {choice.decision.sentence for choice in choices}
    for decision in story.retrospective.decisions if story.retrospective else []:
        if decision.sentence not in known:
            choices.append(Choice(number=len(choices) + 1, decision=decision))
    return choices


def _reflections(written: Retrospective | None) -> dict[str, list[str]]:
    if written is None:
        return {}
    lists = {
        "Challenges": written.challenges,
        "Learnings": written.learnings,
        "Suggestions": written.suggestions,
    }
    return {heading: entries for heading, entries in lists.items() if entries}


def _passages(chapter: Chapter, grouper: Grouper, ends_turn: bool) -> Iterator[Passage]:
    runs: list[list[Event]] = []
    for event in chapter.events:
        if event.type == "prompt" or not runs:
            runs.append([])
        runs[-1].append(event)
    reply = ""
    for run in runs:
        lines, just_said = grouper.group(run, chapter.agent), reply
        reply = opening_of(_closing_reply(run)) if ends_turn or run is not runs[-1] else ""
        passage = Passage(lines=lines, reply=reply, events=run)
        if run[0].type == "prompt":
            passage.request = clip(run[0].content.strip(), _REQUEST_LIMIT)
            question = one_line(undecorated(fact(run[0], "question")), OPENING_LIMIT)
            passage.question = "" if just_said.endswith(question) else question
        if passage.request or lines or reply:
            yield passage


def _sections(story: Story, skipped: int) -> Iterator[Section]:
    grouper, several = Grouper(), len({chapter.agent for chapter in story.chapters}) > 1
    for number, chapter in enumerate(story.chapters[skipped:], skipped + 1):
        length = _length(chapter.started_at, chapter.ended_at or story.trajectory.last_at)
        agent = chapter.agent if several else ""
        facts = list(filter(None, [minute(chapter.started_at), length, agent]))
        following = [
            event for each in story.chapters[number : number + 1] for event in each.events[:1]
        ]
        passages = list(_passages(chapter, grouper, not any(map(is_call, following))))
        yield Section(number=number, chapter=chapter, facts=facts, passages=passages)


def outline(story: Story, chapters: int | None = None) -> Outline:
    """`chapters`: how many of the latest to show, if not all."""
    task, events = story.trajectory, story.events
    skipped = len(story.chapters[:-chapters]) if chapters else 0
    return Outline(
        story=story,
        facts=_facts(story),
        description=task.description or next((each.description for each in task.issues), ""),
        outcome=_outcome(story, events),
        choices=_choices(story, events),
        reflections=_reflections(story.retrospective),
        sections=list(_sections(story, skipped)),
        earlier_sections=skipped,
    )
