"""A model's outcome and chapter titles, in place of the quoted ones."""

from __future__ import annotations

from trajectories.model import TYPED_TITLES, Chapter, Event
from trajectories.story.by_model.answers import Answer, answers_in, title_of, work_in
from trajectories.story.quoted_outcome import Quotation, joined
from trajectories.story.summary import Summary
from trajectories.story.turns import changed_in_checkout, size_of

_MOST_OUTCOMES = 6


def _telling(answers: list[Answer], events: list[Event]) -> list[Answer]:
    """Those whose outcomes tell of the work: none if they miss its last change or most of it."""
    overturned = {e.raw.get("readFrom") for e in events if e.as_decision.get("overturnedBy")}
    told = [
        each
        for each in answers
        if each.outcome and not each.outcome.typed and overturned.isdisjoint(each.outcome.cites)
    ]
    changes = list(filter(changed_in_checkout, events))
    if not changes:
        return told[-1:] if len(told) == len(answers) == 1 else []
    covered = [each for each in changes if any(answer.covers(each) for answer in told)]
    if covered[-1:] != changes[-1:] or 2 * size_of(covered) < size_of(changes):
        return []
    *earlier, last = (each for each in told if work_in(each, changes))
    largest = sorted(earlier, key=lambda each: -work_in(each, changes))[: _MOST_OUTCOMES - 1]
    return [*(each for each in earlier if each in largest), last]


def _outcome(answers: list[Answer]) -> Quotation | None:
    claims = [each.outcome for each in answers if each.outcome]
    lines = [f"- {each.marked}" if len(claims) > 1 else each.marked for each in claims]
    ids = [id for each in claims for id in each.cites] + [each.id for each in answers]
    return Quotation(joined(lines), "model", ids) if claims else None


def put_in(summary: Summary, chapters: list[Chapter], events: list[Event]) -> None:
    """A pull request's description and a title that someone gave are kept."""
    answers = answers_in(events)
    if answers and not (summary.outcome and summary.outcome.source == "pull_request"):
        summary.outcome = _outcome(_telling(answers, events)) or summary.outcome
    titles = {each.chapter: title_of(each) for each in answers}
    for chapter in chapters:
        title = titles.get(chapter.id)
        if title is None or (chapter.title and chapter.title_source in ("given", "")):
            continue
        if title.source in TYPED_TITLES:
            # The summary is shared. This one shows only where that has no title for the chapter.
            chapter.title, chapter.title_source = title.text, title.source
        else:
            summary.chapters[chapter.id] = title
