"""The parts of a page that say what came of the work."""

from __future__ import annotations

from msgspec import Struct

from trajectories.model import Event, Retrospective, Story
from trajectories.parse.markdown import sentences, unmarked
from trajectories.story import reports
from trajectories.story.accounts import LATER
from trajectories.story.checks import Check
from trajectories.story.record_format import STOCK_APPROACH
from trajectories.story.report_blocks import shorter_paths
from trajectories.story.summary import Summary
from trajectories.story.turns import own_commits
from trajectories.text import count

_QUOTED_FROM = {
    "pull_request": "The outcome is quoted from the pull request.",
    "commit": "The outcome is quoted from the commit log.",
    "reply": "The outcome is quoted from the agent's reports.",
    "part": "The outcome is quoted from the agent's reports, which cover only part of the work.",
    "answer": "Quoted from the agent's answer. No change to the project's files was recorded.",
}


class Outcome(Struct, kw_only=True):
    #: Paragraphs, and list items that start with a dash.
    text: str = ""
    #: The ids of the events that it is quoted from, where nobody wrote a retrospective.
    events: list[str] = []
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


def _without(text: str, told: list[str]) -> str:
    """Less the sentences that another part of the page has. The first one always stays."""
    elsewhere, lines = unmarked(shorter_paths(" ".join(told))), []
    for number, line in enumerate(filter(None, text.splitlines())):
        dash = "- " if line.startswith("- ") else ""
        kept = [
            sentence
            for place, sentence in enumerate(sentences(line.removeprefix(dash)))
            if not (number or place) or unmarked(sentence).rstrip(".:") not in elsewhere
        ]
        lines += [dash + " ".join(kept)] if kept else []
    return reports.joined(lines[:-1] if lines[-1:] == [LATER] else lines)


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
        outcome.text, outcome.events = _without(quoted.text, told + outcome.left), quoted.events
        outcome.caveat = _QUOTED_FROM.get(quoted.source, "")
    return outcome
