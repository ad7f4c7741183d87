"""A model's checked answers in the log, and the titles that they give."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from trajectories.model import (
    HIDDEN,
    MODEL_ANSWER,
    MODEL_MARK,
    MODEL_TITLES,
    TYPED_PLAN,
    Event,
    event_id,
)
from trajectories.story.titles import Title
from trajectories.story.turns import size_of


class Claim(Struct, kw_only=True, omit_defaults=True):
    text: str
    #: The ids of the events that bear it out.
    cites: list[str]
    #: It cannot be had without what a person typed, so it stays on this machine.
    typed: bool = False
    #: Of a decision: the earlier choice that it overturns, in a few words.
    replaces: str = ""

    @property
    def marked(self) -> str:
        """The mark is part of the text, so no page, list or other program can show it without."""
        return MODEL_MARK + self.text


class Answer(Struct, kw_only=True, omit_defaults=True):
    """The `raw` of its event, apart from `id`."""

    #: The id of its chapter, and the times of that chapter's first and last events.
    chapter: str
    start: int
    end: int
    title: Claim | None = None
    outcome: Claim | None = None
    decisions: list[Claim] = []
    #: The events whose quoted decisions give way to these.
    settled: list[str] = []
    id: str = ""

    def covers(self, event: Event) -> bool:
        return self.start <= event.ts <= self.end


def as_event(answer: Answer, shown: list[Event]) -> Event:
    """Its words may repeat any event that the model was shown, so forgetting any erases it."""
    last = shown[-1]
    return Event(
        id=event_id(MODEL_ANSWER, answer.chapter),
        ts=last.ts,
        type=HIDDEN,
        kind=MODEL_ANSWER,
        content="",
        source="model",
        session=next((each.session for each in reversed(shown) if each.session), ""),
        trajectory=last.trajectory,
        raw=msgspec.to_builtins(answer),
        parents=list(dict.fromkeys(each.id for each in shown)),
    )


def answers_in(events: list[Event]) -> list[Answer]:
    """Less the claims whose events have since been rewound, or moved to another trajectory."""
    logged = [each for each in events if each.type == HIDDEN and each.kind == MODEL_ANSWER]
    present = {each.id for each in events if not each.raw.get("undone")} if logged else set()

    def stands(claim: Claim | None) -> bool:
        return claim is not None and not present.isdisjoint(claim.cites)

    answers = []
    for event in logged:
        try:
            answer = msgspec.convert(event.raw | {"id": event.id}, Answer)
        except msgspec.ValidationError:
            continue
        answer.title = answer.title if stands(answer.title) else None
        answer.outcome = answer.outcome if stands(answer.outcome) else None
        answer.decisions = list(filter(stands, answer.decisions))
        answers.append(answer)
    return answers


def title_of(answer: Answer) -> Title | None:
    claim = answer.title
    return Title(claim.marked, MODEL_TITLES[claim.typed], answer.id) if claim else None


def work_in(answer: Answer, events: list[Event]) -> float:
    return size_of(filter(answer.covers, events))


def main_title(answers: list[Answer], events: list[Event], quoted: Title | None) -> Title | None:
    """The title of the chapter with most of the work, unless a plan names more than that one."""
    main = max(answers, key=lambda each: work_in(each, events), default=None)
    if main is None:
        return None
    size = work_in(main, events)
    unanswered = size_of(e for e in events if not any(each.covers(e) for each in answers))
    is_planned = quoted and quoted.source in ("plan", TYPED_PLAN) and 2 * size < size_of(events)
    return None if is_planned or size < unanswered else title_of(main)
