"""The names under which an event can be looked up, beside its id."""

from __future__ import annotations

import re
from posixpath import basename

from trajectories.model import Json, short_hash
from trajectories.patterns import regex

NAMED_TYPES = frozenset({"commit", "pull_request", "fix", "decision"})
_FILE = regex(r"(?<![\w./:@-])(?:[\w.@-]+/)*[\w-][\w.-]*\.[A-Za-z]\w{0,9}(?![\w/(])")
_MOST_TEXT = 4000


def name(kind: str, value: object) -> str:
    """Letter case and punctuation make no difference, and no text is kept."""
    words = re.findall(r"\w+", str(value or "").casefold())
    return f"{kind}:{short_hash(*words)}" if words else ""


def topics(decision: Json) -> list[str]:
    """The names that a decision shares with others on its topic, from its `raw`."""
    names = (name(field, decision.get(field)) for field in ("supersedes", "key", "question"))
    return list(filter(None, names))


def mentioned_files(content: str, decision: Json) -> list[str]:
    """What looks like a file's name or path in a decision."""
    text = f"{content} {decision.get('reasoning', '')}"[:_MOST_TEXT]
    return list(dict.fromkeys(_FILE.findall(text)))


def of_event(fields: Json, *, foreign: bool) -> set[str]:
    """A foreign decision or fix has none, so it can neither replace ours nor become a hint."""
    type, raw = fields["type"], fields.get("raw", {})
    if type == "commit":
        found = [name("sha", str(raw.get("sha", ""))[:7]), name("subject", fields.get("content"))]
    elif type == "pull_request":
        found = [name("pull", raw.get("number"))]
    elif type == "fix" and not foreign:
        found = [name("error", raw.get("fingerprint"))]
    elif type == "decision" and not foreign:
        paths = [*fields.get("files", ()), *mentioned_files(fields.get("content", ""), raw)]
        found = [*topics(raw), *(name("file", basename(path)) for path in paths)]
    else:
        return set()
    return set(found) - {""}
