"""A story's decisions, and the few of them that its page shows."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from trajectories.model import Decision, Event, Story
from trajectories.parse.markdown import sentences, unmarked
from trajectories.patterns import regex
from trajectories.story.decisions import is_minor
from trajectories.story.lines import fact
from trajectories.story.prose.matters import same_matter
from trajectories.story.titles import terms

#: A page has every stated decision, and at most this many quoted ones.
_QUOTED = 5
_GIVES_REASON = regex(r"(?i)\b(?:because|since|instead of|rather than|so that|cause|to avoid)\b")
#: Said to the user or by the agent to itself, or of how the work is going.
_CONVERSATION = regex(
    r"""(?ix) \b(?: your? | I\ (?:don't\ |just\ |also\ |still\ )?need | let\ me | I\ noticed
    | (?:correct|fine)\ as[-\ ]is | no\ changes?\ (?:is\ |are\ )?needed | still\ (?:works|passes)
    | exactly\ as\ (?:intended|expected) )\b | ^(?:fixed|done)\ in\b"""
)
#: An instruction to edit, whose line numbers are out of date once it is followed.
_BY_LINE = regex(r"\blines \d+[-–]\d+")
#: A list of edits, file by file.
_BY_FILE = regex(r"`[\w./-]+\.\w+(?::[\d-]+)?` [—–-] ")
#: Of a decision's words, the share from which it repeats the outcome.
_REPEATS = 0.5
#: Where the first clause of a quoted decision ends, if that is soon enough to set it in bold.
_LEAD = regex(
    r"(?:[^`]|`[^`]*`){15,130}?"
    r"(?:(?<!\.[ge])[.:](?= |$)|,?(?= (?:because|since|so|is that|was that|—) ))"
)
_DERIVED_FROM = {
    "question": "an answered question",
    "pick": "an answered question",
    "prompt": "a request",
    "plan": "a plan",
    "reply": "a reply",
    "commit": "a commit",
    "model": "the record by a model",
    "pull_request": "a pull request",
}


class Choice(Struct, kw_only=True):
    #: From 1, in the order in which they were made.
    number: int
    decision: Decision
    #: None if only the retrospective lists it.
    event: Event | None = None
    replaced: bool = False
    #: Whether it is derived or replaced, in words.
    marks: list[str] = []
    #: The earlier ones on this page that it overturned.
    replaces: list[Choice] = []

    @property
    def is_quoted(self) -> bool:
        return self.decision.derived not in ("", "model")

    @property
    def lead(self) -> str:
        """The question, or the first clause of a quotation."""
        question = self.decision.question
        clause = _LEAD.match(question) if self.decision.derived and not self.answer else None
        return (
            clause[0] if clause else "" if self.decision.derived and not self.answer else question
        )

    @property
    def rest(self) -> str:
        return self.decision.question.removeprefix(self.lead).strip()

    @property
    def answer(self) -> str:
        """What was chosen, unless the question already says it."""
        return "" if self.decision.chosen == self.decision.question else self.decision.chosen


def decision_of(event: Event) -> Decision:
    try:
        return msgspec.convert(event.raw, Decision)
    except msgspec.ValidationError:
        return Decision(question=event.content)


def origin_of(derived: str) -> str:
    """What a derived decision was read from, in words."""
    return _DERIVED_FROM.get(derived, "the record")


def choices_of(story: Story) -> list[Choice]:
    made = [event for event in story.events if event.type == "decision"]
    numbers = {event.id: number for number, event in enumerate(made, 1)}
    choices = []
    for number, event in enumerate(made, 1):
        choice = Choice(number=number, decision=decision_of(event), event=event)
        if how := choice.decision.derived:
            choice.marks.append(f"derived from {origin_of(how)}")
        if later := fact(event, "replacedBy"):
            choice.replaced = True
            elsewhere = "a lesson" if later.startswith("les_") else "a later decision"
            by = f"decision {numbers[later]}" if later in numbers else elsewhere
            choice.marks.append(f"replaced by {by}")
        choices.append(choice)
    for choice in reversed(choices):
        # A chain of replacements is listed under the one that stands.
        later = fact(choice.event, "replacedBy") if choice.event else ""
        holders = (
            c for c in choices[::-1] if numbers.get(later) in [e.number for e in (c, *c.replaces)]
        )
        if (holder := next(holders, None)) and holder.number > choice.number:
            holder.replaces.append(choice)
    known = {choice.decision.sentence for choice in choices}
    for decision in story.retrospective.decisions if story.retrospective else []:
        if decision.sentence not in known:
            choices.append(Choice(number=len(choices) + 1, decision=decision))
    return choices


def _is_told(text: str, told: str) -> bool:
    """Whether most of it is in what the page says already."""
    parts = [unmarked(each).rstrip(".:") for each in sentences(text)]
    # The outcome keeps its first sentence, whatever else has it.
    if parts[0] and told.partition("\n")[2].startswith(parts[0]):
        return True
    if len(terms(text) & terms(told)) >= _REPEATS * len(terms(text)):
        return True
    return 2 * sum(len(each) for each in parts if each in told) >= sum(map(len, parts))


def _is_for_reviewers(decision: Decision) -> bool:
    """Whether it can be read without the conversation, and says more than what was edited."""
    text = decision.sentence
    if decision.derived == "reply" and _CONVERSATION.search(text):
        return False
    if decision.derived == "plan" and _BY_LINE.search(text):
        return False
    only_edits = decision.derived == "commit" or _BY_FILE.match(text)
    return not only_edits or bool(_GIVES_REASON.search(text))


def featured(choices: list[Choice], opening: str) -> list[Choice]:
    """Those for the page, in their order. `opening`: its title and outcome."""
    nested = {each.number for choice in choices for each in choice.replaces}
    listed = [choice for choice in choices if choice.number not in nested]
    told, topic = "\n".join(map(unmarked, opening.splitlines())), terms(opening)

    def is_quoted(choice: Choice) -> bool:
        return bool(
            choice.event and choice.decision.derived and not fact(choice.event, "corrected")
        )

    def worth(choice: Choice) -> float:
        text = choice.decision.sentence
        for_reviewers = choice.decision.derived in ("commit", "pull_request")
        reasoned = bool(_GIVES_REASON.search(text)) + for_reviewers + 2 * bool(choice.replaces)
        return reasoned + min(len(topic & terms(text)), 6) / 3

    def is_news(decision: Decision) -> bool:
        return _is_for_reviewers(decision) and not _is_told(decision.sentence, told)

    new = [
        each
        for each in filter(is_quoted, listed)
        if not (each.replaced or (each.event and is_minor(each.event)))
        and (each.replaces or is_news(each.decision))
    ]
    chosen: list[Choice] = []
    for choice in sorted(new, key=worth, reverse=True):
        if not any(same_matter(choice.decision.sentence, e.decision.sentence) for e in chosen):
            chosen.append(choice)
    best = {each.number for each in chosen[:_QUOTED]}
    return [each for each in listed if each.number in best or not is_quoted(each)]
