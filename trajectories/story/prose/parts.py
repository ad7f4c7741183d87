"""The parts of a quote: its reason, the option that it rejects, and the files that it is about."""

from __future__ import annotations

from trajectories.model import Event
from trajectories.patterns import regex
from trajectories.story.prose.quotes import Quote

_MOST_FILES = 8
#: Up to the end of a clause. Code in backticks may hold any punctuation.
_PHRASE = (
    r"((?:`[^`]*`|(?! (?:because|since|so|which|to (?:avoid|keep|prevent|make|match)|[—–-]) )"
    r"[^,;:.()`]|\.(?=\w)|\(\)){2,120})"
)
_REJECTED = [
    regex(rf"(?i)\b(?:instead of|rather than|in place of) {_PHRASE}"),
    regex(r"(?i)\breplac(?:e[sd]?|ing) (?!with )(.{2,100}?) (?:with|by) "),
    regex(r"(?i)\b(?:switch|chang|mov|migrat)\w* (?:[^,.;]{0,40} )?from (.{2,100}?) to "),
    regex(rf"(?i)\b(?:use|used|using|chose|go with|went with) [^,.;]{{2,60}}, not {_PHRASE}"),
    regex(rf"(?i)\b(?:chose|prefer|picked) [^,.;]{{2,60}} over {_PHRASE}"),
]
_REASON = regex(
    r"(?i)\b(?:because|since(?! the last| then)|so that|to (?:avoid|prevent|keep|ensure)|otherwise)"
    r" (?:[^()]|\([^()]*\))*?(?=\.?$|\))"
)
_FAULT = regex(r"(?:^Fix(?:e[sd])? | was | were ).* instead of")
_FILE_NAME = regex(r"[\w./-]{1,200}\.[A-Za-z]{1,6}\b")


def rejected_in(sentence: str) -> str:
    found = next(filter(None, (pattern.search(sentence) for pattern in _REJECTED)), None)
    return found[1].strip() if found else ""


def rejected(quote: Quote) -> str:
    """Only from a sentence that acts: "it returned 500 instead of 401" describes a fault."""
    acting = (
        each for each in quote.sentences if "action" in each.cues and not _FAULT.search(each.text)
    )
    return next(filter(None, (rejected_in(each.text) for each in acting)), "")


def reason(quote: Quote) -> str:
    clauses = (_REASON.search(each.text) for each in quote.sentences)
    return next((clause[0] for clause in clauses if clause), "")


def changes_for(quote: Quote) -> list[Event]:
    """The edits of the turn that carried it out."""
    turn, ts = quote.source.turn, quote.source.event.ts
    changes = turn.changes or (turn.following.changes if turn.following else [])
    if quote.source.origin == "commit":
        commits = (each.ts for each in changes if each.kind == "commit" and each.ts < ts)
        since = max(commits, default=0)
        changes = [each for each in changes if since < each.ts <= ts]
    return [each for each in changes if each.kind == "edit"]


def files(quote: Quote, changed: list[str]) -> list[str]:
    """The changed files that it names, or else the few that were changed with it."""
    ends = tuple(f"/{name}" for word in quote.text.split() for name in _FILE_NAME.findall(word))
    named = [path for path in changed if f"/{path}".endswith(ends)]
    near = list(dict.fromkeys(path for each in changes_for(quote) for path in each.files))
    return named[:_MOST_FILES] or (near if len(near) <= _MOST_FILES else [])
