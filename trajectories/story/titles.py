"""The title that best names some work, chosen among what the record calls it.

A candidate gains by its source, by the share of the changes that it stands for, and by using
the words that the rest of the record uses most.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from trajectories.model import TYPED_PLAN, TYPED_TITLES, Event
from trajectories.parse import words
from trajectories.parse.branch_names import topic_in_branch
from trajectories.parse.choices import is_request
from trajectories.parse.markdown import sentences, unmarked, without_code
from trajectories.parse.topics import capitalized, shortened, title_from
from trajectories.patterns import regex
from trajectories.story.lines import fact, subject_of
from trajectories.story.prose.blocks import blocks_in
from trajectories.story.turns import (
    MINOR_SHARE,
    Turn,
    changed_in_checkout,
    closing_replies,
    commits_of,
    is_handed_over,
    is_squash,
    size_of,
    turns_of,
    whole_size,
)

_LENGTH = 100
_WEIGHTS = {
    "pull_request": 2.2,
    "plan": 1.8,
    TYPED_PLAN: 1.8,
    "commit": 1.8,
    "client": 1.5,
    "branch": 1.1,
    "summary": 0.8,
    "prompt": 0.6,
}
#: A person writes a subject in passing, and may commit other work with the agent's.
_BY_HAND = 0.7
#: How much of each prompt and reply is read for its words.
_READ = 1500
#: Of a long trajectory, only the first turn and this many of the largest offer candidates.
_TURNS = 12
#: What a turn or a commit loses if all other changes came before it.
_DECAY = 0.3
#: Of a reply to a turn that changed nothing, where other turns did.
_ASIDE_WEIGHT = 0.5
#: A review that changed less than this, about three files, is still a review.
_SMALL = 6
_REVIEW_WEIGHT = 4
#: Less work than this may be only a part of what its branch is named after.
_WHOLE_BRANCH = 50
_PROPOSED = "Proposed a plan: "
#: How Claude Code hands its own approved plan to a fresh session.
_HANDED_PLAN = regex(r"Implement the following plan:\s+# (.+)")
_PLAN_LABEL = regex(r"(?i)^(?:\w+ )?plan\s*[:—–-]\s*|\s*[:—–-]?\s(?:implementation )?plan$")
_TYPE_PREFIX = regex(r"^\w+(?:\([^()]*\))?!?: |^\[[^\]]*\] ")
_CHORE = regex(
    r"""(?ix) (?: merged?\ (?:branch|main|master|origin|remote|pull|pr|\S+\ into) | rebased?
    | update\ \S+/\S+\.\w+$ | wip | fixup! | squash!
    | bump(?:ed)?\ (?:the\ )?(?:version|to) | release\ v?\d[\d.]*
    | regenerated? | (?:re)?format(?:ted|ting)?$ | clean\ ?up$ | (?:run|ran)\ \S+$
    | (?P<fixes>address|appl|fix|resolv|handl|implement)\w*\ (?:[\w#'-]+\ ){0,4}
      (?:comments?|feedback|findings?|nits?|conflicts?|suggestions?|typos?|formatting|lint\w*
        |review)(?:\ (?:errors?|issues?|warnings?))?(?=$|\ (?:on|from|in|for)\b|[,.:])
    | (?:mark|update)\w*\ (?:the\ )?(?:plan|changelog|lock\ ?file)
    | (?:switch|check\ ?out)\b.*\bbranch | (?:commit|push)(?:\ (?:and|it|this|the\ changes)|$)
    | (?:open|create)\ (?:a\ )?(?:draft\ )?pr )(?!\w)"""
)
_DONE = regex(
    r"""(?ix) (?:(?:I|we)(?:'ve|\ have)?\ )? (?:(?:also|now|just|successfully)\ )* (?P<what>
    (?!(?:need|check|look|verifi|confirm|push|committ|rebas|search|test|us|bas|expect|want|notic
       |start|tri|pass|fail|ask|finish|unrelat|recommend|suggest|propos|miss)ed\b)
    (?:[a-z-]{2,}(?<!e)ed|made|built|wrote|rewrote|split|set\ up|put)\ .+)"""
)
_SIDE_WORK = regex(r"(?i)(?:docs|tests?|chore|style|ci)\b[(:]")
#: It names a step of the work, or takes one back.
_STEP = regex(r"(?i)\W*(?:(?:phase|step|part) \d|revert\b|further\b|more\b|also\b)")
_REVIEW = regex(r"(?i)(?:code |pr )?review\b")
_FEEDBACK = regex(
    r"(?i)\b(?:(?:PR|review\w*|open) (?:comment|feedback)|(?:comments?|feedback) (?:on|for) "
    r"(?:\w+ ){1,4}(?:PR|branch)\b|(?:address|resolve)\w* (?:\w+ ){0,3}(?:comment|feedback))"
)
_EARLIER_WORK = regex(r"(?i)\bin (?:this|the) (?:local )?(?:branch|PR)\b")
_POINTS_BACK = regex(r"(?i)\b(?:this|that|these|those|it|them|both|here|above|following)\b")
_PERSONAL = regex(r"(?i)\b(?:I|me|my|we|our|you|your)\b|\?$")
_DOCUMENT = regex(r"(?<!\S)@?(?:[\w.~-]*+/)*+(?:\d+-)*+([a-zA-Z]\w*+(?:-\w++)++)\.md\b")
_DANGLING = regex(r",? (?:with|by|to|for|in|as|that|which|including|covering|using|like):$")
_HEADING_LABEL = regex(r"(?i)^(?:\d+[.)]|summary:|\w+ \d+(?: \(\w+\))?(?::| [-—])) ")
_LABEL = regex(r"(?i)\bsummary\b|\bchanges$|\bfiles\b|^how\b|\bapplied\b")
_FINISHED = regex(
    r"(?m)(?:^|(?<=[.!] ))(?:The )?([\w`][\w` /-]{8,70}?) (?:is|has been) (?:now |fully )*"
    r"(?:complete|implemented)[.!]"
)
_PLACE = regex(
    r"^[\w./-]+\.\w+(?::[\d-]+)?(?::| [-—]) | (?:in|at) [\w./-]+:\d[\d-]*| \([\w./-]+\.\w+\)$"
)
_CODE_NAME = regex(r"\w\(|[a-z][A-Z]|\w[_./]\w")
_ASIDE = regex(r"(?i)^(?:but|maybe|or|just|stop|that'?s|option|alternative|recommend\w*|\d)\b")
_ASKS = regex(r"(?i)\b(?:(?:can|could) (?:you|we)|let'?s|I(?:'d like| want)|please)\b.*")
_ANNOUNCES = regex(
    r"(?i)(?:I'll|I will|I'm going to) (?:help you )?+"
    r"(?!start|begin|first|fetch|search|look|check|read|explore|take|run|use|need|invoke)(.+)"
)
_GENERAL_WORDS = """
    add fix update change make use implement create remove file code test work issue problem summary
    plan new need look check run pass line now see like want think review comment pr branch commit
    complete done feat chore doc step phase task error case function main src md result following
    current exist everything read first right good found made address feedback detail key
"""
_GENERAL = frozenset(map(words.root, _GENERAL_WORDS.split()))


class Title(Struct):
    text: str
    #: One of `_WEIGHTS`. A summary is a reply, and the client names its sessions itself.
    source: str
    #: The id of the event that it quotes.
    event: str


class Names(Struct, frozen=True):
    """What the work is called outside its events."""

    #: Its own branch, if it has one.
    branch: str = ""
    client: str = ""
    #: Its present title. That may be typed words, so it only tells which words matter.
    title: str = ""


class _Candidate(Struct):
    title: Title
    #: The size of the work that it stands for.
    size: float
    weight: float = 1
    #: It was written outside the sessions, so it may name other work.
    is_outside: bool = False


_UNNAMED = Names()


def is_chore(title: str) -> bool:
    """Whether it names upkeep that says nothing about the work, such as a merge."""
    subject = _TYPE_PREFIX.sub("", title)
    chore = _CHORE.match(subject)
    return bool(chore and (not chore["fixes"] or len(terms(subject[chore.end() :])) < 2))


def terms(text: str) -> set[str]:
    """The roots of its words that say what it is about."""
    found = re.findall(r"[^\W\d_]{2,}", words.indexed(text).lower())
    return {words.root(word) for word in found if word not in words.STOP_WORDS} - _GENERAL


def _sized(events: list[Event], marks: dict[str, Title], *, ahead: bool) -> Iterator[_Candidate]:
    """Each mark stands for the changes since the last one, or if `ahead` until the next."""
    stretch: list[Event] = []
    for event in reversed(events) if ahead else events:
        stretch.append(event)
        if title := marks.get(event.id):
            yield _Candidate(title, size_of(stretch))
            stretch = []


def _commits(events: list[Event], branch: str) -> Iterator[_Candidate]:
    made = commits_of(events)
    for number, (commit, size, share) in enumerate(made):
        subject = commit.content if commit.type == "commit" else subject_of(commit)
        weight = 1 - _DECAY * number / len(made)
        if by_hand := bool(fact(commit, "linkedBy")):
            weight *= _BY_HAND * math.sqrt(share)
        # A squash is the work's own pull request, or another that took some of its changes along.
        if by_hand and is_squash(commit) and terms(subject) & terms(topic_in_branch(branch)):
            weight = max(share, 0.6)
        elif share <= MINOR_SHARE:
            continue
        elif is_squash(commit):
            weight *= share
        title = Title(shortened(subject, _LENGTH), "commit", commit.id)
        yield _Candidate(title, size, weight, by_hand)


def _recorded(events: list[Event]) -> Iterator[_Candidate]:
    """What pull requests and plans are called."""
    requests, plans = {}, {}
    for event in events:
        if event.type == "pull_request" and (name := fact(event, "title")):
            requests[event.id] = Title(name.replace("\\`", "`"), "pull_request", event.id)
        elif event.kind == "plan" and event.content.startswith(_PROPOSED):
            plans[event.id] = Title(event.content.removeprefix(_PROPOSED), "plan", event.id)
        elif event.type == "prompt" and (plan := _HANDED_PLAN.match(event.content)):
            source = "plan" if is_handed_over(event) else TYPED_PLAN
            plans[event.id] = Title(unmarked(plan[1]), source, event.id)
    for title in plans.values():
        title.text = capitalized(shortened(_PLAN_LABEL.sub("", title.text), _LENGTH))
    yield from _sized(events, plans, ahead=True)
    for candidate in _sized(events, requests, ahead=False):
        # Later commits go into the same pull request.
        candidate.size = whole_size(events) if len(requests) == 1 else candidate.size
        yield candidate


def _as_title(sentence: str) -> str:
    plain = _PLACE.sub("", _DANGLING.sub("", unmarked(sentence)).rstrip(".:! "))
    return capitalized(shortened(plain, _LENGTH))


def _said(reply: Event, changed: bool) -> Iterator[tuple[str, float]]:
    """The titles that a closing reply offers, each with a weight."""
    weight = 1.0
    if changed and (finished := _FINISHED.search(reply.content, 0, _READ)):
        yield _as_title(finished[1]), weight
    seen = ""
    for block in blocks_in(reply.content)[:10]:
        heading = _HEADING_LABEL.sub("", block.heading if block.heading != seen else "")
        seen = block.heading
        if len(heading.split()) > 2 and len(terms(heading)) > 1 and not _LABEL.search(heading):
            yield _as_title(heading), weight * (1 if _DONE.match(heading) else 0.7)
            weight *= 0.7
        for sentence in sentences(block.text) if changed else []:
            listed = 0.7 if block.listed else 1
            if done := _DONE.match(sentence):
                yield _as_title(done["what"]), weight * listed
            elif " now " in sentence and not sentence.endswith(":"):
                yield _as_title(sentence), weight * listed * 0.8
            weight *= 0.85 if sentence.count(" ") > 3 else 1


def _spelled(request: str) -> str:
    """A plan that is named by its file is about what the file's name says."""
    return _DOCUMENT.sub(lambda path: path[1].replace("-", " "), request)


def _spoken(turn: Turn, size: float, typed: bool) -> Iterator[_Candidate]:
    """What the person and the agent call a turn's work."""
    for reply in closing_replies(turn)[:2]:
        for text, weight in _said(reply, bool(turn.changes)):
            yield _Candidate(Title(text, "summary", reply.id), size, weight)
    for reply in turn.replies[:1]:
        if announced := _ANNOUNCES.match(reply.content):
            text = _as_title(re.split(r"[.:!](?:\s|$)", announced[1])[0])
            yield _Candidate(Title(text, "summary", reply.id), size, 0.7)
    if typed and (request := turn.request) and is_request(request.content):
        # A slash command keeps its own name only while its arguments are few words.
        is_command = request.content.startswith("/") and len(request.content.split()) < 4
        asked = title_from(request.content, _READ) if is_command else request.content[:_READ]
        named = _spelled(asked)
        # What is asked for often follows an account of the problem.
        for text in [named, *_ASKS.findall(without_code(named))[:2]]:
            if is_request(text):
                yield _Candidate(Title(title_from(text, _LENGTH), "prompt", request.id), size)


def _named(events: list[Event], names: Names) -> Iterator[_Candidate]:
    first = next((each for each in events if each.type == "prompt"), None)
    if first is None:
        return
    whole, topic = whole_size(events) or 1, topic_in_branch(names.branch)
    yield _Candidate(Title(names.client, "client", first.id), whole)
    asked = title_from(first.content, _LENGTH)
    # With only a plan written, what the branch is named after has not been done.
    changed = (path for event in events for path in changed_in_checkout(event))
    # Work that begins with a review is not the work that the branch was made for.
    branch = names.branch.rpartition("/")[2] if len(terms(topic)) > 1 else ""
    if _REVIEW.match(asked) and (whole < _SMALL or not commits_of(events)):
        text = f"Review {branch}" if branch and not _DOCUMENT.search(asked) else _spelled(asked)
        yield _Candidate(Title(text, "prompt", first.id), whole, _REVIEW_WEIGHT)
    elif branch and _FEEDBACK.search(first.content, 0, 300):
        text = f"Address review comments on {branch}"
        yield _Candidate(Title(text, "prompt", first.id), whole, _REVIEW_WEIGHT / 2)
    elif branch and not all(path.endswith(".md") for path in changed):
        weight = min(0.5 + whole / _WHOLE_BRANCH / 2, 1)
        is_begun = _EARLIER_WORK.search(first.content, 0, 300)
        text = f"Follow up on {branch}" if is_begun else capitalized(topic)
        yield _Candidate(Title(text, "branch", first.id), whole, weight, True)


def _candidates(events: list[Event], typed: bool, names: Names) -> Iterator[_Candidate]:
    for candidate in (*_recorded(events), *_commits(events, names.branch), *_named(events, names)):
        if typed or candidate.title.source not in TYPED_TITLES:
            yield candidate
    turns, whole = turns_of(events), size_of(events)
    first = next((t for t in turns if t.request and is_request(t.request.content)), None)
    largest = sorted(turns, key=lambda turn: -size_of(turn.changes))[:_TURNS]
    before, total = 0.0, sum(size_of(turn.changes) for turn in turns)
    for turn in (each for each in turns if any(each is t for t in (first, *largest))):
        # The first request often names the whole task.
        size = max(size_of(turn.changes), (whole or 1) / 2 if turn is first else 0)
        for candidate in _spoken(turn, size, typed):
            # Later turns mostly adjust what the earlier ones made.
            candidate.weight *= 1 - _DECAY * before / (whole or 1)
            is_aside = whole and not turn.changes and candidate.title.source == "summary"
            candidate.weight *= _ASIDE_WEIGHT if is_aside else 1
            yield candidate
        before += size_of(turn.changes) * whole / (total or 1)


def _common_terms(events: list[Event], names: Names) -> dict[str, float]:
    """How much the record speaks of each term, from 0 to 1."""
    counts: Counter[str] = Counter()
    for event in [each for each in events if each.type in ("prompt", "reply")][:400]:
        counts.update(terms(without_code(event.content[:_READ])))
    seen = (each for each in events if each.type == "commit" and not fact(each, "linkedBy"))
    counts.update(term for each in seen for term in terms(each.content))
    counts.update(terms(" ".join({path for e in events for path in changed_in_checkout(e)})))
    requests = (e.content for e in events if e.type == "prompt" and is_request(e.content))
    bonus = max(counts.values(), default=0) // 4
    counts.update(dict.fromkeys(terms(without_code(next(requests, "")[:400])), bonus))
    named = terms(f"{topic_in_branch(names.branch)} {names.title}")
    counts.update(dict.fromkeys(named & counts.keys(), 2 * bonus))
    most = max(counts.values(), default=1)
    return {term: math.sqrt(number / most) for term, number in counts.items()}


def _score(candidate: _Candidate, whole: float, common: dict[str, float]) -> float:
    text, source = candidate.title.text, candidate.title.source
    shares = sorted((common.get(term, 0) for term in terms(text)), reverse=True)
    score = _WEIGHTS[source] * candidate.weight * (0.2 + sum(shares[:4]))
    score *= 0.5 + min(candidate.size / (whole or 1), 1)
    if candidate.is_outside and shares:
        score *= (sum(map(bool, shares)) / len(shares)) ** 2
    faults: list[tuple[float, object]] = [
        (0.05, is_chore(text)),
        (0.1, text.endswith("…")),
        (0.7, _SIDE_WORK.match(text)),
        (0.5, _STEP.match(text)),
    ]
    if source in ("summary", "prompt"):
        faults += [(0.6, _POINTS_BACK.search(text)), (0.5, _PERSONAL.search(text))]
        faults += [(0.6, _ASIDE.search(text)), (0.5, candidate.size < whole / 10)]
        faults += [(0.8, name) for name in text.split() if _CODE_NAME.search(name)]
    return score * math.prod(factor for factor, found in faults if found)


def best_title(events: list[Event], *, typed: bool = True, names: Names = _UNNAMED) -> Title | None:
    """For a trajectory's or a chapter's events, oldest first.

    `typed`: it may rest on what a person typed.
    """
    candidates = [each for each in _candidates(events, typed, names) if each.title.text]
    if not candidates:
        return None
    whole, common = whole_size(events), _common_terms(events, names)
    return max(candidates, key=lambda each: _score(each, whole, common)).title
