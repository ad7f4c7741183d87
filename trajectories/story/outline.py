"""A story arranged for reading, each thing once.

The page is the outcome, the decisions, what was dropped, the state and how it went. The sections
add the steps. Markdown, the terminal and HTML all show this, so they agree.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from trajectories import times
from trajectories.model import (
    MODEL_MARK,
    Chapter,
    Commit,
    Event,
    Retrospective,
    Story,
    Trajectory,
    is_subagent,
)
from trajectories.story.choices import Choice, choices_of, featured
from trajectories.story.grouping import Grouper
from trajectories.story.lines import SHORT_SHA, Line, fact, is_call
from trajectories.story.outcome import Outcome, fixed_part, outcome_of
from trajectories.story.replies import OPENING_LIMIT, opening_of, undecorated
from trajectories.story.stages import Milestone, milestones
from trajectories.story.summary import SUMMARY, carried_by, summarize
from trajectories.story.titles import Names
from trajectories.story.turns import own_commits
from trajectories.text import clip, count, one_line, some

_REQUEST_LIMIT = 600
_MOST_HASHES = 8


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
    #: Those on the page. One that was replaced is listed under its successor.
    featured: list[Choice]
    #: Approaches that were given up.
    dropped: list[Event]
    milestones: list[Milestone]
    #: Those that no milestone has. With no milestones, the commits are among the facts.
    other_commits: list[Commit]
    #: The retrospective's lists that are not empty, by heading.
    reflections: dict[str, list[str]]
    sections: list[Section]
    #: Only the latest steps are in it. The counts are of what else was left out.
    abridged: bool = False
    earlier_choices: int = 0
    earlier_sections: int = 0

    @property
    def provenance(self) -> str:
        """Which parts nobody wrote for this page."""
        quoted = any(choice.is_quoted for choice in self.featured)
        decisions = "Decisions marked † are quoted from the record."
        if quoted and all(choice.is_quoted for choice in self.featured):
            decisions = "The decisions are quoted from the record."
        texts = [self.story.trajectory.title, self.outcome.text]
        texts += [each.title for each in self.milestones]
        texts += [each.decision.question for each in self.featured]
        marked = any(MODEL_MARK in each for each in texts)
        by_model = f"Lines marked {MODEL_MARK}were written by a model, from the record."
        notes = [self.outcome.caveat, decisions if quoted else "", by_model if marked else ""]
        return " ".join(filter(None, notes))

    def sign(self, choice: Choice) -> str:
        """Sets a quoted decision apart from stated ones."""
        stated = not all(each.is_quoted for each in self.featured)
        return " †" if stated and choice.is_quoted else ""


def minute(ts: int) -> str:
    """In UTC, so that a page is the same wherever it is made."""
    return f"{times.iso(ts)[:16].replace('T', ' ')} UTC"


def title_of(chapter: Chapter) -> str:
    return chapter.title or "Work"


def _closing_reply(events: list[Event]) -> str:
    """What the lead agent said last, if it did nothing after that."""
    for event in reversed([each for each in events if not each.by_subagent] or events):
        if event.type == "reply":
            return event.content
        if is_call(event) or event.type == "prompt":
            break
    return ""


def _status(task: Trajectory, commits: list[Commit]) -> str:
    """Only as much as the record bears out."""
    if task.state == "merged" and not commits:
        return "Branch merged"
    # That the work stopped, or that its branch is gone, does not show that it was finished.
    return "" if task.state == "completed" and task.lapsed else task.state.capitalize()


def _facts(story: Story, commits: list[Commit]) -> list[str]:
    task = story.trajectory
    end = task.last_at if task.lapsed or not task.completed_at else task.completed_at
    agents = [agent.name for agent in story.agents if agent.name and not is_subagent(agent.name)]
    sessions = len({event.session for event in story.events} - {""})
    facts = [
        _status(task, commits),
        "from the repository, not accepted" if task.foreign else "",
        minute(task.started_at),
        count(sessions, "session") if sessions > 1 else "",
        _length(task.started_at, end),
        some([name for name in agents if name != "user"] or agents),
        ", ".join(task.tags),
    ]
    return list(filter(None, facts))


def _length(start: int, end: int | None) -> str:
    return times.duration(end - start) if end and end - start >= times.SECOND else ""


def _reflections(written: Retrospective | None) -> dict[str, list[str]]:
    if written is None:
        return {}
    lists = {
        "Challenges": written.challenges,
        "Learnings": written.learnings,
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
    summary = (
        carried_by(task)
        if SUMMARY in task.extra
        else summarize(events, [], Names(title=task.title))
    )
    choices = choices_of(story)
    dropped = [event for event in events if event.type == "dead_end"]
    shown = featured(choices, f"{task.title}\n{fixed_part(outcome_of(story, summary, []))}")
    told = [each.decision.question for c in shown for each in (c, *c.replaces)] + [
        each.content for each in dropped
    ]
    outcome, commits = outcome_of(story, summary, told), own_commits(story)
    stages, facts = milestones(story, f"{task.title}\n{outcome.text}"), _facts(story, commits)
    staged = {commit.sha for each in stages for commit in each.commits}
    if commits and not stages:
        shas = some([each.sha[:SHORT_SHA] for each in commits], _MOST_HASHES)
        facts.append(f"{'commit' if len(commits) == 1 else 'commits'} {shas}")
    return Outline(
        story=story,
        facts=facts,
        description=task.description or next((each.description for each in task.issues), ""),
        outcome=outcome,
        choices=choices,
        featured=shown,
        dropped=dropped,
        milestones=stages,
        other_commits=[each for each in commits if stages and each.sha not in staged],
        reflections=_reflections(story.retrospective),
        sections=list(_sections(story, skipped)),
        earlier_sections=skipped,
    )
