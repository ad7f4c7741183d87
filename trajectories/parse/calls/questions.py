"""The decisions that a person makes by answering the agent's question."""

from __future__ import annotations

import re

from trajectories.model import Alternative, Decision, Json
from trajectories.parse.choices import option_name
from trajectories.parse.coerce import items, mapping, objects_at, text_at
from trajectories.parse.topics import title_from
from trajectories.patterns import regex
from trajectories.redact import REDACTED, Redactor
from trajectories.sightings import Call

MAX_OPTIONS = 20
_ASKS_FOR_SECRET = regex(r"(?i)\b(?:password|passphrase|token|secret|(?:api|access) key)\b")


def plan_of(call: Call) -> str:
    return text_at(call.result, "plan") or text_at(call.input, "plan")


def plan_title(plan: str) -> str:
    return title_from(re.sub(r"(?i)^\W*(?:implementation )?plan\s*[:—–-]", "", plan))


def _answer(call: Call, question: str) -> str:
    for fields in (call.result, call.input):
        if answer := mapping(fields.get("answers")).get(question):
            return ", ".join(map(str, items(answer)))
    reported = call.output.partition(f'"{question}"="')[2]
    return re.split(r'"(?:, "|\. |\.?$| user notes| selected)', reported, maxsplit=1)[0]


def _answered(call: Call, asked: Json, redactor: Redactor) -> Decision | None:
    def excerpt(text: str) -> str:
        return redactor.excerpt(text, 1000)

    question = text_at(asked, "question")
    answer = _answer(call, question)
    if not question or not answer:
        return None
    options = {
        text_at(option, "label"): text_at(option, "description")
        for option in objects_at(asked, "options")[:MAX_OPTIONS]
    }
    picked = [answer] if answer in options else []
    if asked.get("multiSelect"):
        picked = [label for label in options if f", {label}, " in f", {answer}, "]
    if not picked and " " not in answer.strip() and _ASKS_FOR_SECRET.search(question):
        answer = REDACTED
    notes = text_at(mapping(call.result.get("annotations")).get(question), "notes")
    return Decision(
        question=excerpt(question),
        chosen=option_name(excerpt(answer)),
        # An option's description argues for it, so it is not the reason why it was rejected.
        alternatives=[
            Alternative(option_name(excerpt(label)))
            for label in options
            if label and label not in picked
        ],
        reasoning=excerpt(notes or " ".join(options[label] for label in picked)),
        derived="question",
        offered=bool(picked) and not notes and len(answer) == len(", ".join(picked)),
    )


def decisions_in(call: Call, redactor: Redactor) -> list[Decision]:
    """Redacted and bounded."""
    if call.status != "ok" or call.tool != "AskUserQuestion":
        return []
    asked = objects_at(call.input, "questions")[:MAX_OPTIONS]
    return [decision for item in asked if (decision := _answered(call, item, redactor))]
