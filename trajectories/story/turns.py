"""A trajectory as turns: a request, the changes that followed, and what the agent said of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from trajectories.model import Commit, Event, Story
from trajectories.patterns import regex
from trajectories.story.lines import fact, quiet_commits

#: Claude Code says this after a plan of its own that it carries into a fresh session.
HANDED_OVER = "If you need specific details from before exiting plan mode"
#: A commit is mostly other work if the trajectory changed no more than this share of its files.
MINOR_SHARE = 1 / 3
#: Nor is it the trajectory's own with less than this share of its lines. Formatters, generated
#: files and changes through the shell keep the share of a commit that is wholly its own below 1.
_OWN_LINES = 0.2
_MERGE = regex(r"Merge (?:(?:remote-tracking )?branch|pull request|\S+ into) ")
_DOCUMENTS = (".md", ".rst", ".adoc")


class Turn(Struct):
    request: Event | None = None
    #: The lead agent's.
    replies: list[Event] = []
    #: The files that each step changed, less those that were undone.
    changes: list[Event] = []


def is_handed_over(prompt: Event) -> bool:
    """Whether it is the agent's own approved plan, and not what a person typed."""
    return HANDED_OVER in prompt.content[-1000:]


def changed_in_checkout(event: Event) -> list[str]:
    """An agent's plans, memories and scratch files lie outside it, and are no part of the work."""
    if event.type != "file_change":
        return []
    return [path for path in event.files if not os.path.isabs(path)]


def is_code(path: str) -> bool:
    """Whether it is in the checkout, and no document."""
    return not (os.path.isabs(path) or path.lower().endswith(_DOCUMENTS))


def size_of(events: Iterable[Event]) -> float:
    """How much work they hold. Another edit to the same file counts for less than another file."""
    paths = [path for event in events for path in changed_in_checkout(event)[:10]]
    return len(set(paths)) + len(paths) / 2


class Committed(NamedTuple):
    #: A commit, or a call that made one and printed no hash.
    event: Event
    #: Of the trajectory's work in it.
    size: float
    #: How many of its files the trajectory changed, from 0 to 1.
    share: float = 1


def commits_of(events: list[Event]) -> list[Committed]:
    """Without those that nobody saw being made and that hold none of its files."""
    quiet = {each.id for each in quiet_commits(events)}
    found: list[Committed] = []
    changes: list[Event] = []
    waiting: list[Event] = []
    for event in events:
        if changed_in_checkout(event):
            changes.append(event)
            waiting.append(event)
        elif event.type == "commit" or event.id in quiet:
            # Without the repository, a commit's files are not known.
            files = set(event.files) if event.type == "commit" else set()
            offered = changes if is_squash(event) else waiting
            size = size_of(each for each in offered if not files or files.intersection(each.files))
            waiting = [each for each in waiting if files and files.isdisjoint(each.files)]
            if not fact(event, "linkedBy"):
                found.append(Committed(event, max(size, len(files))))
            elif own := files.intersection(path for each in changes for path in each.files):
                found.append(Committed(event, size, len(own) / len(files)))
    return found


def is_squash(commit: Event) -> bool:
    """Whether it is a whole pull request, as a forge merges one."""
    return bool(re.search(r"\(#\d+\)$", commit.content))


def is_own(commit: Event) -> bool:
    """Whether it was seen being made, or else holds enough of the lines that the work wrote."""
    evidence, share = fact(commit, "linkedBy"), commit.raw.get("share", 1)
    is_minor = isinstance(share, int | float) and share < _OWN_LINES
    return not evidence or (evidence == "lines" and not is_minor)


def own_commits(story: Story) -> list[Commit]:
    """Those that hold its work, each once."""
    made = {fact(each, "sha"): each for each in story.events if each.type == "commit"}
    own = {sha: each for sha, each in made.items() if is_own(each)}
    # A commit has no files if git no longer has it. A namesake is then what became of it.
    latest = {e.content: sha for sha, e in sorted(own.items(), key=lambda it: bool(it[1].files))}
    own = {sha: each for sha, each in own.items() if each.files or latest[each.content] == sha}
    # A squash holds the same changes again, and a merge other people's.
    repeats = {
        sha
        for sha, each in own.items()
        if (is_squash(each) and each.agent == "user")
        or (_MERGE.match(each.content) and not each.files)
    }
    found = [each for each in story.commits if each.sha in own or each.sha not in made]
    return [each for each in found if each.sha not in repeats] or found


def whole_size(events: list[Event]) -> float:
    """Commits also show what subagents and commands changed unseen."""
    seen = (each for each in events if each.type == "commit" and not fact(each, "linkedBy"))
    return max(size_of(events), len({path for each in seen for path in each.files}))


def turns_of(events: list[Event]) -> list[Turn]:
    turns: list[Turn] = []
    # A subagent's transcript may be imported without its parent's.
    has_lead = any(event.type == "reply" and not event.by_subagent for event in events)
    for event in events:
        asks = event.type == "prompt" and not event.by_subagent
        if asks or not turns:
            turns.append(Turn(event if asks else None))
        if event.type == "reply" and not (has_lead and event.by_subagent):
            turns[-1].replies.append(event)
        elif changed_in_checkout(event):
            turns[-1].changes.append(event)
    return turns


def closing_replies(turn: Turn) -> list[Event]:
    """What the agent said after the turn's last change, the latest first."""
    done_at = turn.changes[-1].ts if turn.changes else 0
    return [reply for reply in reversed(turn.replies) if reply.ts >= done_at]
