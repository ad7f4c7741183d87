"""Reading loose JSON from models, people and other tools. A bad field costs only itself."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from trajectories.errors import BadInput
from trajectories.model import Alternative, Decision, Json, Retrospective
from trajectories.patterns import regex

T = TypeVar("T")

_CONFIDENCE_WORDS = {"low": 0.3, "medium": 0.6, "high": 0.9}
_CONFIDENCE = regex(r"(\d{1,3}(?:\.\d+)?|\.\d+) ?(%|/ ?(?:5|10|100))?")
_OPTION = ("option", "name", "title", "label", "alternative", "choice")
_REASON = ("reason", "why", "whynot", "rejectedbecause", "because", "reasoning", "description")


def text(*candidates: object) -> str:
    """The first of them that is text or a number."""
    usable = (each for each in candidates if type(each) in (str, int, float) and each != "")
    return str(next(usable, ""))


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def array(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    """The strings in a list. Nothing else is converted."""
    return [each for each in array(value) if isinstance(each, str)]


def items(value: object) -> list[Any]:
    """A lone value counts as a list of one."""
    listed = value if isinstance(value, list) else [value]
    return [each for each in listed if each is not None]


def texts(value: object) -> list[str]:
    """Each item as text. An object gives its values, joined."""
    flat = (" ".join(texts([*each.values()])) if mapping(each) else each for each in items(value))
    return list(filter(None, map(text, flat)))


def typed(value: object, shape: type[T]) -> T | None:
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return None


def text_at(fields: Any, *names: str) -> str:
    """The first of these fields that holds text. A model can put anything in a tool's input."""
    for name in names if isinstance(fields, dict) else ():
        if isinstance(value := fields.get(name), str) and value:
            return value
    return ""


def objects_at(fields: Json, name: str) -> list[Json]:
    return [item for item in array(fields.get(name)) if isinstance(item, dict)]


def as_input(value: object) -> Json:
    """A tool's input as an object, whatever the client sent."""
    if isinstance(value, dict):
        return value
    return {} if value is None else {"input": value}


def text_of(content: object) -> str:
    """The text in a string or in a list of content blocks."""
    if isinstance(content, str):
        return content
    parts = [each.get("text") if isinstance(each, dict) else each for each in items(content)]
    return "\n".join(strings(parts))


def _first(fields: Mapping[Any, Any], *names: str) -> Any:
    """The first of these fields that has a value, however its name is cased or joined."""
    plain = {re.sub(r"[\W_]", "", str(key)).lower(): value for key, value in fields.items()}
    return next((plain[name] for name in names if plain.get(name) not in (None, "", [])), None)


def _scalar(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _flattened(value: Any) -> str:
    parts = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list):
        return "; ".join(filter(None, map(_scalar, parts)))
    return _scalar(value)


def text_field(fields: Json, *names: str) -> str:
    return _flattened(_first(fields, *names))


def _list_field(fields: Json, *names: str) -> list[str]:
    return list(filter(None, map(_flattened, items(_first(fields, *names)))))


def _alternatives(value: Any) -> list[Alternative]:
    found = []
    for item in items(value):
        if not isinstance(item, dict):
            found.append(Alternative(_flattened(item)))
        elif option := text_field(item, *_OPTION):
            found.append(Alternative(option, text_field(item, *_REASON)))
        else:
            found += [
                Alternative(_flattened(option), _flattened(reason))
                for option, reason in item.items()
            ]
    return [alternative for alternative in found if alternative.option]


def decision_from(fields: Json) -> Decision:
    chosen = text_field(fields, "chosen", "choice", "chose", "selected", "decision", "answer")
    question = text_field(fields, "question", "title", "topic", "summary") or chosen
    if not question:
        raise BadInput('A decision needs a "title" and what was "chosen". Add them.')
    others = _alternatives(_first(fields, "alternatives", "alternative", "rejected", "options"))
    return Decision(
        question=question,
        chosen=chosen,
        alternatives=[other for other in others if other.option != chosen],
        reasoning=text_field(fields, "reasoning", "reason", "rationale", "why", "because"),
        key=text_field(fields, "key"),
        supersedes=text_field(fields, "supersedes", "replaces"),
    )


def _confidence(value: Any) -> float | None:
    """From 0.8, "80%", 80, "8/10" or "high". Anything else is left out and not guessed at."""
    word = _scalar(value).lower()
    match = _CONFIDENCE.fullmatch(word)
    if not match:
        return _CONFIDENCE_WORDS.get(word)
    number, unit = float(match[1]), match[2] or ""
    scale = int(unit[1:]) if "/" in unit else 100 if unit or number > 10 else 1
    return number / scale if number <= scale else None


def retrospective_from(fields: Json) -> Retrospective:
    summary = text_field(fields, "summary", "outcome", "title")
    if not summary:
        raise BadInput('A retrospective needs a "summary". Add one.')
    decisions = []
    for item in items(_first(fields, "decisions", "keydecisions")):
        try:
            decisions.append(decision_from(item if isinstance(item, dict) else {"title": item}))
        except BadInput:
            if question := _flattened(item):
                decisions.append(Decision(question=question))
    return Retrospective(
        summary=summary,
        approach=text_field(fields, "approach"),
        decisions=decisions,
        challenges=_list_field(fields, "challenges", "challenge"),
        learnings=_list_field(
            fields, "learnings", "learning", "lessons", "learned", "lessonslearned"
        ),
        suggestions=_list_field(fields, "suggestions", "suggestion", "nextsteps", "followups"),
        confidence=_confidence(_first(fields, "confidence")),
    )
