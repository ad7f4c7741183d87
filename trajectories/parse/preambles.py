"""The instructions that launchers and editors put around what a person typed."""

from __future__ import annotations

from trajectories.patterns import regex

# People use plain tags such as <context> and <instructions> in prompts of their own.
_TAG = (
    r"system(?:[-_]?(?:instructions?|prompt|message|context|reminder|notes?|info))?|ide_\w+"
    r"|(?:environment|session|app|editor|workspace|launcher|hook)[-_](?:context|details|info)"
    r"|user_(?:info|instructions)|additional_data"
)
_OPENING = regex(rf"(?im)^[ \t]*+<({_TAG})(?: [^<>\n]*+)?>")
_LEADING = regex(rf"(?is)\s*+<({_TAG})(?: [^<>\n]*+)?>.*?</\1>")
_WRAPPED = regex(r"(?is)<(user[-_](?:query|request|message|prompt))>(.*)</\1>")
_MOST_TRAILING = 8


def _after_blocks(text: str, position: int) -> int:
    while block := _LEADING.match(text, position):
        position = block.end()
    return position


def typed_words(prompt: str) -> str:
    """Without such blocks at its start or end. One in the middle is being quoted."""
    text = prompt[_after_blocks(prompt, 0) :].strip()
    if not text.endswith(">"):
        return text
    for _, opening in zip(range(_MOST_TRAILING), _OPENING.finditer(text), strict=False):
        before = text[: opening.start()].rstrip()
        if not before.endswith(":") and _after_blocks(text, opening.start()) == len(text):
            text = before
            break
    return wrapped[2].strip() if (wrapped := _WRAPPED.fullmatch(text)) else text
