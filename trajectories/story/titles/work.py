"""The shape of some work: its largest turns, its commits, and where each term is used."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from trajectories.model import Event
from trajectories.parse.branch_names import topic_in_branch
from trajectories.parse.choices import is_request
from trajectories.parse.markdown import without_code
from trajectories.patterns import regex
from trajectories.story.lines import fact
from trajectories.story.prose.matters import terms_of
from trajectories.story.titles.overturned import Overturned
from trajectories.story.titles.written import Written
from trajectories.story.turns import (
    MINOR_SHARE,
    Turn,
    changed_in_checkout,
    closing_replies,
    commits_of,
    turns_of,
    whole_size,
)

#: How much of a prompt or a reply is read.
READ = 1500
#: Besides the first request, this many of the largest turns are read.
_TURNS = 5
_TEXTS = 150
_REPORTS = regex(r"^Done\b|\b[Ss]ummary\b")
_SCRATCH = regex(r"(?=/).*/(?:tmp|\.claude)/")
_PROPOSAL = regex(r"\b(plan|research|design|spec|proposal|brainstorm|outline|review)s?\b")


class Names(Struct, frozen=True):
    """What the work is called outside its events."""

    #: Its own branch, if it has one.
    branch: str = ""
    client: str = ""
    #: Its present title. That may be typed words, so it only tells which words matter.
    title: str = ""


class Step(Struct, eq=False):
    """A turn that may name the work."""

    turn: Turn
    is_request: bool
    closing: Event | None
    #: Of the changes, with those that followed on a "yes".
    share: float
    leads_to_change: bool
    changes_code: bool
    cues: dict[str, float]


def _is_code(path: str) -> bool:
    return not path.endswith(".md")


def _report(turns: list[Turn]) -> Event | None:
    """The first one's closing reply. If it was interrupted, the second may report on it."""
    own = max(closing_replies(turns[0])[:2], key=lambda each: len(each.content), default=None)
    later = turns[-1].replies[-1:] if turns[0].changes and not turns[-1].changes else []
    is_cut_short = not own or (len(own.content) < 200 and "Let me" in own.content)
    return later[0] if later and is_cut_short and _REPORTS.search(later[0].content, 0, 80) else own


def _steps(turns: list[Turn], written: Written) -> Iterator[Step]:
    turns = [turn for turn in turns if turn.request or turn.replies or turn.changes]
    asks = [bool(turn.request and is_request(turn.request.content[:READ])) for turn in turns]
    changes = [list(turn.changes) for turn in turns]
    for number in reversed(range(len(turns) - 1)):
        if not changes[number] and not asks[number + 1] and (asks[number] or turns[number].replies):
            changes[number] = changes[number + 1]
    sizes = list(map(written.size, changes))
    own_sizes = [size if turn.changes else 0 for turn, size in zip(turns, sizes, strict=True)]
    total = sum(own_sizes)
    first = asks.index(True) if any(asks) else 0
    ranked = sorted(range(len(turns)), key=lambda n: (-sizes[n], not asks[n]))[:_TURNS]
    changing = [number for number, size in enumerate(sizes) if size]
    for number in sorted({first, *(n for n in ranked if sizes[n] or not total)} if turns else []):
        turn, share = (
            turns[number],
            sizes[number] / total if total else 1 / (1 + abs(number - first)),
        )
        cues: dict[str, float] = {
            "first request": number == first,
            "first change": [number] == changing[:1],
            "largest turn": number == ranked[0],
            "late turn": sum(own_sizes[:number]) / (total or 1),
            "turn changed nothing": bool(total) and not sizes[number],
            "nothing changed": not total,
        }
        closing = _report(turns[number : number + 2])
        code = any(_is_code(path) for each in changes[number] for path in each.files)
        yield Step(turn, asks[number], closing, share, bool(sizes[number]), code, cues)


class Work:
    def __init__(self, events: list[Event], names: Names) -> None:
        self.events, self.branch, self.client = events, names.branch, names.client
        self.size, self.commits = whole_size(events), commits_of(events)
        #: From 0 for no change to 1 for some fifty files.
        self.scale = min(math.log1p(self.size) / math.log(100), 1)
        edits = Counter(path for event in events for path in changed_in_checkout(event))
        #: The most edited first.
        self.paths = [path for path, _ in edits.most_common()]
        self.is_documents = bool(edits) and not any(map(_is_code, edits))
        changed = (path for each in events if each.type == "file_change" for path in each.files)
        #: It wrote code, here or in another checkout.
        self.has_code = any(_is_code(path) and not _SCRATCH.match(path) for path in changed)
        self.has_begun = bool(self.size) or self.has_code
        documents = (path for path in self.paths if not _is_code(path))
        kinds = ((path, _PROPOSAL.search(path.lower())) for path in documents)
        #: The documents that propose other work, each with its kind.
        self.proposals = [(path, kind[1]) for path, kind in kinds if kind]
        #: It wrote no code, and worked most on one of those.
        self.planned = self.is_documents and self.paths[0] in dict(self.proposals)
        self.written = Written(events)
        turns = turns_of(events)
        self.steps = list(_steps(turns, self.written))
        self.overturned = Overturned(turns, self.written)

    def share(self, size: float) -> float:
        return min(size / self.size, 1) if self.size else 1

    def uses(self) -> dict[str, dict[str, float]]:
        """For each kind of place, how much each term is used there, from 0 to 1."""
        said: dict[str, Counter[str]] = {"prompt": Counter(), "reply": Counter()}
        for event in [each for each in self.events if each.type in said][:_TEXTS]:
            said[event.type].update(terms_of(without_code(event.content[:READ])))
        places: dict[str, dict[str, float]] = {}
        for kind, counts in said.items():
            most = math.log1p(max(counts.values(), default=1))
            places[f"in {kind}"] = {term: math.log1p(n) / most for term, n in counts.items()}

        def note(place: str, text: str, amount: float = 1) -> None:
            found = places.setdefault(place, {})
            for term in terms_of(text):
                found[term] = min(found.get(term, 0) + amount, 1)

        for step in self.steps:
            request = step.turn.request.content if step.turn.request else ""
            opening = step.turn.replies[0].content[:200] if step.turn.replies else ""
            closing = without_code(step.closing.content[:READ]) if step.closing else ""
            note("in main requests", request[:300], step.share)
            note("in main openings", opening, step.share)
            note("in main reports", closing, step.share)
            note("opens main reports", closing[:250], step.share)
            if step.cues["first request"]:
                note("in first request", request[:300])
                note("in first reply", opening)
                note("in first report", closing[:600])
        for commit, size, own in self.commits:
            if own > MINOR_SHARE:
                by_hand = " by hand" if fact(commit, "linkedBy") else ""
                note(f"in commits{by_hand}", commit.content, math.sqrt(self.share(size)))
        note("in file names", " ".join(path.rpartition("/")[2] for path in self.paths[:10]))
        note("in folders", " ".join(path.rpartition("/")[0] for path in self.paths[:10]))
        note("in branch", topic_in_branch(self.branch))
        return places
