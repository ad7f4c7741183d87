"""Decisions and retrospectives from the loose objects that models and other tools write."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from trajectories.errors import BadInput
from trajectories.model import Alternative, Decision, Json, Retrospective

_CONFIDENCE_WORDS = {"low": 0.3, "medium": 0.6, "high": 0.9}
_CONFIDENCE = re.compile(r"(\d{1,3}(?:\.\d+)?|\.\d+) ?(%|/ ?(?:5|10|100))?")
_OPTION = ("option", "name", "title", "label", "alternative", "choice")
_REASON = ("reason", "why", "whynot", "rejectedbecause", "because", "reasoning", "description")


def _first(fields: Mapping[Any, Any], *names: str) -> Any:
    """The first of these fields that has a value, however its name is cased or joined."""
    plain = {re.sub(r"[\W_]", "", str(key)).lower(): value for key, value in fields.items()}
    return next((plain[name] for name in names if plain.get(name) not in (None, "", [])), None)


def _scalar(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _text(value: Any) -> str:
    parts = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list):
        return "; ".join(filter(None, map(_scalar, parts)))
    return _scalar(value)


def text_field(fields: Json, *names: str) -> str:
    return _text(_first(fields, *names))


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(fields: Json, *names: str) -> list[str]:
    return [text for item in _items(_first(fields, *names)) if (text := _text(item))]


def _alternatives(value: Any) -> list[Alternative]:
    found = []
    for item in _items(value):
        if not isinstance(item, dict):
            found.append(Alternative(_text(item)))
        elif option := text_field(item, *_OPTION):
            found.append(Alternative(option, text_field(item, *_REASON)))
        else:
            found += [Alternative(_text(option), _text(reason)) for option, reason in item.items()]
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
    text = _scalar(value).lower()
    match = _CONFIDENCE.fullmatch(text)
    if not match:
        return _CONFIDENCE_WORDS.get(text)
    number, unit = float(match[1]), match[2] or ""
    scale = int(unit[1:]) if "/" in unit else 100 if unit or number > 10 else 1
    return number / scale if number <= scale else None


def retrospective_from(fields: Json) -> Retrospective:
    summary = text_field(fields, "summary", "outcome", "title")
    if not summary:
        raise BadInput('A retrospective needs a "summary". Add one.')
    decisions = []
    for item in _items(_first(fields, "decisions", "keydecisions")):
        try:
            decisions.append(decision_from(item if isinstance(item, dict) else {"title": item}))
        except BadInput:
            if text := _text(item):
                decisions.append(Decision(question=text))
    return Retrospective(
        summary=summary,
        approach=text_field(fields, "approach"),
        decisions=decisions,
        challenges=_texts(fields, "challenges", "challenge"),
        learnings=_texts(fields, "learnings", "learning", "lessons", "learned", "lessonslearned"),
        suggestions=_texts(fields, "suggestions", "suggestion", "nextsteps", "followups"),
        confidence=_confidence(_first(fields, "confidence")),
    )
