"""The parts of a page that say what came of the work."""

from __future__ import annotations

from msgspec import Struct

from trajectories.model import Event, Retrospective, Story
from trajectories.story.checks import Check
from trajectories.story.prose.matters import terms_of
from trajectories.story.quoted_outcome import LATER, joined
from trajectories.story.record_format import STOCK_APPROACH
from trajectories.story.summary import Summary
from trajectories.story.turns import own_commits
from trajectories.text import count

#: The problem and the first changes.
_FIXED_LINES = 3
#: Of a line's terms, the share from which another part of the page says the same.
_REPEATS = 0.55
_QUOTED_FROM = {
    "pull_request": "The outcome is quoted from the pull request.",
    "commit": "The outcome is quoted from the commit log.",
    "reply": "The outcome is quoted from the agent's reports.",
    "answer": "Quoted from the agent's answer. No change to the project's files was recorded.",
}


class Outcome(Struct, kw_only=True):
    #: Paragraphs, and list items that start with a dash.
    text: str = ""
    #: The ids of the events that it is quoted from, where nobody wrote a retrospective.
    events: list[str] = []
    #: It was written as a whole, for reviewers or by a model.
    is_whole: bool = False
    #: How far to trust the text, in whole sentences.
    caveat: str = ""
    approach: str = ""
    #: Such as "Stated confidence: 80%".
    confidence: str = ""
    checks: list[Check] = []
    left: list[str] = []
    pull_requests: list[Event] = []
    #: Such as "3 commits, 12 files changed".
    size: str = ""


def _caveat(written: Retrospective) -> str:
    found = {
        "Written afterwards by a model, from the record.": written.model_written,
        "Files changed after this was written.": written.outdated,
    }
    return " ".join(sentence for sentence, holds in found.items() if holds)


def fixed_part(outcome: Outcome) -> str:
    """What stays as it is. Further lines of a quoted outcome give way to a decision."""
    lines = [*filter(None, outcome.text.splitlines())]
    return "\n".join(lines[:_FIXED_LINES] if outcome.events and not outcome.is_whole else lines)


def _without(text: str, told: list[str]) -> str:
    """Less the later lines that another part of the page has."""
    lines, others = [*filter(None, text.splitlines())], list(map(terms_of, told))
    kept = lines[:_FIXED_LINES]
    for line in lines[_FIXED_LINES:]:
        own = terms_of(line)
        if line == LATER or all(len(own & each) < _REPEATS * len(own) for each in others):
            kept.append(line)
    return joined(kept[:-1] if kept[-1] == LATER else kept)


def outcome_of(story: Story, summary: Summary, told: list[str]) -> Outcome:
    """`told`: the decisions and dead ends, which it does not repeat."""
    commits = own_commits(story)
    sizes = [count(len(commits), "commit")] if commits else []
    sizes += [f"{count(len(story.files), 'file')} changed"] if story.files else []
    outcome = Outcome(
        checks=summary.checks,
        left=[each.text for each in summary.left],
        pull_requests=[event for event in story.events if event.type == "pull_request"],
        size=", ".join(sizes),
    )
    if (written := story.retrospective) and not written.derived:
        outcome.text, outcome.caveat = written.summary, _caveat(written)
        outcome.left = written.suggestions or outcome.left
        outcome.approach = "" if written.approach == STOCK_APPROACH else written.approach
        if written.confidence is not None:
            outcome.confidence = f"Stated confidence: {written.confidence:.0%}"
    elif quoted := summary.outcome:
        outcome.is_whole = quoted.source in ("pull_request", "commit", "model")
        outcome.text = _without(quoted.text, outcome.left + ([] if outcome.is_whole else told))
        outcome.events = quoted.events
        outcome.caveat = _QUOTED_FROM.get(quoted.source, "")
    return outcome
