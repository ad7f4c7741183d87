"""`[[TRAJECTORY:kind]]{json}[[/TRAJECTORY]]` in an agent's own text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import msgspec

from trajectories.errors import BadInput
from trajectories.model import Json
from trajectories.parse.coerce import decision_from, retrospective_from, text_field
from trajectories.parse.quotations import quotations
from trajectories.patterns import regex

MAX_CHARACTERS = 16_000
MAX_DEPTH = 8
MAX_MARKERS = 50
_MAX_LENIENT = 4000

_EXAMPLE_FIELDS: dict[str, Json] = {
    "decision": {
        "title": "what was at stake",
        "chosen": "the choice",
        "alternatives": [{"option": "another way", "reason": "why not"}],
        "reasoning": "why",
    },
    "chapter": {"title": "the next phase"},
    "retrospective": {
        "summary": "what was done",
        "approach": "how",
        "challenges": ["what was hard"],
        "learnings": ["what to remember"],
        "suggestions": ["what is left"],
        "confidence": 0.8,
    },
    "lesson": {"text": "what a later session should know"},
}
#: What the brief and the skill show. An agent that repeats one has recorded nothing.
EXAMPLES = {
    kind: f"[[TRAJECTORY:{kind}]]{json.dumps(fields, separators=(',', ':'))}[[/TRAJECTORY]]"
    for kind, fields in _EXAMPLE_FIELDS.items()
}
_KINDS = {"retro": "retrospective", "learning": "lesson"}

_OPEN = r"\[\[ ?TRAJECTORY ?: ?(?P<kind>[\w-]{1,30}) ?\]\]"
_START = regex(_OPEN, re.IGNORECASE)
_END = regex(rf"(?P<close>\[\[ ?/ ?TRAJECTORY(?: ?: ?\w{{1,30}})? ?\]\]?)|{_OPEN}", re.I)
_ANY = regex(r"\[\[ ?(?i:TRAJECTORY)")
_OBJECT = regex(r"\s*+(?:`{1,3}(?:json)?\s*+)?(?=\{)")
_STRING = regex(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
#: YAML knows a bare key only by a space after its colon.
_STRING_OR_KEY = regex(rf"{_STRING.pattern}|'[^']*+'|([{{,]\s*+\w++:)(?=[\"'\[{{\d])", re.DOTALL)
_CURLY_QUOTES = str.maketrans("“”", '""')


class Marker(NamedTuple):
    """What a marker's event is made from."""

    type: str
    content: str
    raw: Json


def _fields(body: str) -> Json:
    if len(body) > MAX_CHARACTERS:
        raise BadInput(f"It is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    brackets = re.findall(r"[\[\]{}]", _STRING.sub("", body))
    if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > MAX_DEPTH:
        raise BadInput(f"It is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    try:
        fields = json.loads(body, strict=False, parse_constant=str)
    except (ValueError, RecursionError) as error:
        fields = _lenient(body)
        if fields is None:
            raise BadInput(f"Its JSON is not valid ({error}).") from error
    if not isinstance(fields, dict):
        raise BadInput("It must hold one JSON object.")
    return fields


def _lenient(body: str) -> Json | None:
    """YAML reads JSON with trailing commas, single quotes or bare keys."""
    import yaml

    # Its parser is slow, and an anchor could expand a short text enormously.
    if len(body) > _MAX_LENIENT or re.search(r"(?<!\w)&[\w-]", body):
        return None
    with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
        straight = body if '"' in body else body.translate(_CURLY_QUOTES)
        spaced = _STRING_OR_KEY.sub(
            lambda found: f"{found[0]} " if found[1] else found[0], straight
        )
        fields = yaml.load(spaced, yaml.BaseLoader)
        if isinstance(fields, dict) and "" not in fields.values():
            return fields
    return None


def _parse_marker(kind: str, body: str) -> Marker:
    if kind not in EXAMPLES:
        raise BadInput(f"The kinds are {', '.join(EXAMPLES)}.")
    has_fields = body.startswith(("{", "[")) or re.match(r'"?summary"? ?:', body)
    is_plain = kind != "decision" and not has_fields
    plain_field = "summary" if kind == "retrospective" else "title"
    fields = {plain_field: body[:MAX_CHARACTERS].strip('"')} if is_plain else _fields(body)
    if kind == "decision":
        decision = decision_from(fields)
        return Marker(kind, decision.sentence, msgspec.to_builtins(decision))
    if kind == "retrospective":
        retrospective = retrospective_from(fields)
        return Marker(kind, retrospective.summary, msgspec.to_builtins(retrospective))
    if kind == "chapter":
        if title := text_field(fields, "title", "name", "chapter"):
            return Marker(kind, " ".join(title.split()), {"titleSource": "given"})
        raise BadInput('A chapter needs a "title". Add one.')
    if text := text_field(fields, "text", "lesson", "content", "learning", "summary", "title"):
        return Marker(kind, text, {key: value for key, value in fields.items() if value != text})
    raise BadInput('A lesson needs a "text". Add one.')


def _malformed(kind: str, body: str, cause: str) -> Marker:
    example = EXAMPLES.get(kind, EXAMPLES["decision"])
    problem = f"Your {kind} marker was not recorded. {cause} Write it again like this: {example}"
    return Marker(
        "note", f"Malformed {kind} marker: {body}", {"kind": "marker", "problem": problem}
    )


def _read(kind: str, body: str) -> Marker | None:
    kind = _KINDS.get(kind.lower(), kind.lower())
    body = body.strip()
    if body.startswith("`"):
        body = body.strip("`").removeprefix("json").strip()
    if re.fullmatch(r"\{? ?(?:json|and|\.\.\.|…) ?\}?", body):
        return None
    try:
        marker = _parse_marker(kind, body)
    except BadInput as error:
        return _malformed(kind, body, str(error))
    example = _parse_marker(kind, json.dumps(_EXAMPLE_FIELDS[kind]))
    return None if marker.content == example.content else marker


def _extent(text: str, start: int) -> tuple[int, int] | None:
    """Where the body that starts here ends, and where its marker does. None for a mere mention."""
    tag = _END.search(text, start)
    limit = tag.start() if tag else len(text)
    opening = _OBJECT.match(text, start, limit)
    if tag and tag["close"]:
        mention = not opening and text[start : start + 1] == "`"
        return None if mention else (limit, tag.end())
    if not opening:
        return None
    rest = text[opening.end() : limit]
    try:
        end = opening.end() + json.JSONDecoder(strict=False).raw_decode(rest)[1]
    except (ValueError, RecursionError):
        end = opening.end() + len(rest.partition("\n\n")[0])
    return end, end


def _is_inline_quotation(text: str, start: int, end: int) -> bool:
    """In inline code or quotation marks. Backticks round a marker on its own line are forgiven."""
    before = text[max(start - 200, 0) : start].rpartition("\n")[2]
    if before.lstrip(" -*") == "`" and not text[end : end + 2].removeprefix("`").strip():
        return False
    return len(re.findall("`+", before)) % 2 == 1 or before.endswith(tuple("\"'“‘«"))


def _candidates(text: str) -> Iterator[tuple[int, int, str, str]]:
    """The start, end, kind and body of each marker that is not quoted."""
    position = 0
    quoted, span = quotations(text), (0, 0)
    while found := _START.search(text, position):
        start, position = found.span()
        while span[1] <= start:
            span = next(quoted, (len(text), len(text)))
        if span[0] <= start or not (extent := _extent(text, position)):
            continue
        body, position = text[position : extent[0]], extent[1]
        if _is_inline_quotation(text, start, position):
            continue
        wrap = next((w for w in ("`", "**") if text.endswith(w, 0, start)), "")
        if wrap and text.startswith(wrap, position):
            start, position = start - len(wrap), position + len(wrap)
        yield start, position, found["kind"], body
        # A fence or a quotation mark inside a marker opens nothing after it.
        quoted, span = quotations(text, position), (0, 0)


def split_markers(text: str) -> tuple[str, list[Marker]]:
    """A reply without its markers, and what they say."""
    if not _ANY.search(text):
        return text, []
    kept: list[str] = []
    markers: list[Marker] = []
    position = 0
    for number, (start, end, kind, body) in enumerate(_candidates(text)):
        if number == MAX_MARKERS:
            markers.append(_malformed(kind, body, f"A reply can hold {MAX_MARKERS} markers."))
            break
        kept.append(text[position:start])
        position = end
        if (marker := _read(kind, body)) and marker not in markers:
            markers.append(marker)
    kept.append(text[position:])
    return re.sub(r"\n{3,}", "\n\n", "".join(kept)).strip(), markers
