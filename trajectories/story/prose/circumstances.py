"""When in its session a text was written, and what happened afterwards."""

from __future__ import annotations

import math
from bisect import bisect_left
from itertools import dropwhile, takewhile
from operator import attrgetter

from trajectories.model import Event
from trajectories.patterns import regex
from trajectories.story.prose.cues import Cues, sentence_cues
from trajectories.story.prose.texts import Text, Turn

#: Work that follows from a proposal is done within so many turns.
SOON = 2
#: How many later turns are looked at.
LATER = 30
_ASKS_TO_MERGE = regex(r"(?i)\b(?:rebase|merge conflicts?|(?:resolve|fix) (?:the )?conflicts)")
_MERGE_COMMIT = regex(r"Merge (?:branch |remote-tracking |pull request |\S+ into )")
_PROSE_FILES = (".md", ".mdx", ".txt", ".rst")
_TEST_FILE = regex(r"(?:^|[/_.-])(?:tests?|specs?)[/_.-]")
_reaction = Cues(
    doubt="""but, why, still, instead, not, don't, doesn't, isn't, shouldn't, wrong, hmm, wait,
        actually, rather, no, really, better, simpler""",
    approval="commit, push, pr, great, thanks, nice, perfect, yes, yeah, yep, good",
)


def is_merge(text: Text) -> bool:
    """How two branches were reconciled decides nothing new."""
    prompt = text.turn.prompt.content if text.turn.prompt else ""
    is_asked = len(prompt) < 120 and _ASKS_TO_MERGE.search(prompt)
    return bool(is_asked or _MERGE_COMMIT.match(text.markdown))


def closes_turn(text: Text) -> bool:
    return text.origin == "reply" and text.event is text.turn.replies[-1]


def is_for_reviewers(text: Text) -> bool:
    return text.origin in ("commit", "pull_request")


def is_report(text: Text) -> bool:
    """Whether it tells what was done, and not what is about to be."""
    if text.origin == "reply":
        edits = [each for each in text.turn.changes if each.kind != "commit"] or text.turn.changes
        return bool(edits) and edits[-1].ts <= text.event.ts
    return is_for_reviewers(text)


def opens_work(text: Text) -> bool:
    """Whether it is a plan, or one of the last things said before a turn's first change."""
    turn = _carrying_out(text)
    if text.origin == "plan":
        return bool(turn.paths)
    before = [each for each in turn.replies if turn.paths and each.ts <= turn.changes[0].ts]
    return any(text.event is each for each in (*before[:1], *before[-1:]))


def _carrying_out(text: Text) -> Turn:
    """The turn whose changes it is about."""
    changing = (each for each in text.turn.and_following(SOON) if each.changes)
    return next(changing, text.turn)


def facts_of(text: Text) -> set[str]:
    found = {f"in {text.origin}"}
    turn, ts = text.turn, text.event.ts
    if text.origin == "reply":
        next_change = next((each for each in turn.changes if each.ts >= ts), None)
        facts = {
            "ends turn": closes_turn(text),
            "no change": not turn.changes,
            "before change": next_change and next_change.kind != "commit",
            "before test change": next_change and any(map(_TEST_FILE.search, next_change.files)),
            "closing summary": turn.changes and closes_turn(text),
            "asks": text.markdown.rstrip().endswith("?"),
        }
        found.update(filter(facts.get, facts))
    if is_merge(text):
        found.add("merge")
    paths = turn.paths
    if paths and all(path.endswith(_PROSE_FILES) for path in paths):
        found.add("only prose changed")
    if paths and all(map(_TEST_FILE.search, paths)):
        found.add("only tests changed")
    if turn.prompt and text.origin != "plan":
        asked = sentence_cues(turn.prompt.content[:200])
        found |= {f"asked about {name}" for name in asked & {"process", "lint", "harm", "docs"}}
    if turn.following and turn.following.prompt:
        found |= {f"met with {name}" for name in _reaction(turn.following.prompt.content[:200])}
    return found


def told_of(text: Text, changes: list[Event]) -> int:
    """How many changes it may be about. A commit has all since the one before."""
    if not is_for_reviewers(text):
        return len(_carrying_out(text).changes)
    before = [each for each in changes if each.ts <= text.event.ts]
    edits = list(dropwhile(lambda each: each.kind == "commit", reversed(before)))
    if text.origin == "commit":
        edits = list(takewhile(lambda each: each.kind != "commit", edits))
    return len(edits)


def measures_of(text: Text, changes: list[Event]) -> dict[str, float]:
    """`changes`: those of its session."""
    turn = _carrying_out(text)
    later = [each for each in turn.and_following(LATER) if each is not turn and each.paths]
    # A long task must not lose its early decisions merely because work on it went on.
    later = [each for each in later if each.changes[0].session == text.event.session]
    paths = [path for path in turn.paths if not _TEST_FILE.search(path)]
    again = [each for each in later if not set(paths).isdisjoint(each.paths)]
    is_aside = text.origin == "reply" and not is_report(text)
    told = told_of(text, changes)
    edits_after = sum(each.ts > text.event.ts for each in text.turn.changes)
    return {
        "work": math.log(min(told, 30) + 1) / 2,
        "share of work": min(told / (len(changes) or 1), 1),
        "later work": min(sum(len(each.changes) for each in later) / (len(changes) or 1), 1),
        "reworked": math.log(1 + min(len(again), 6)),
        "edits before": math.log(1 + bisect_left(changes, text.event.ts, key=attrgetter("ts"))) / 2
        if is_aside
        else 0,
        "edits after": math.log(1 + edits_after) / 2 if text.origin == "reply" else 0,
    }
