"""The runs of one to three sentences in a text that could be a decision."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from trajectories.patterns import regex
from trajectories.story.prose.blocks import Block, blocks_in
from trajectories.story.prose.cues import heading_cues
from trajectories.story.prose.sentences import Sentence, sentences_in
from trajectories.story.prose.texts import Text

MOST_SENTENCES = 3
LONGEST = 598
_SHORTEST, _SHORT = 45, 130
REASONS = frozenset({"because", "so", "purpose", "instead", "trade_off", "unneeded"})
PROBLEMS = frozenset({"cause", "effect", "harm", "before", "limit"})
#: A quote has one of these, or it gives neither a reason nor a contrast.
EXPLAINS = (
    REASONS | PROBLEMS | {"choice", "but", "default", "should", "given up", "change", "negation"}
)
#: How many blocks after a problem its remedy may come.
_REMEDY_WITHIN = 12

_OFF_TOPIC = frozenset({"tests", "docs", "process", "lint", "passing", "me", "paperwork"})
_SETTLES = frozenset({"cause", "effect", "choice", "under cause", "under choice"})
_NAMES_FILE = regex(r"(?:Files?: )?`?[\w./-]+\.[a-z]{1,6}\b[^ ]* (?:[—–(-]|$)|`[\w./:-]+\.\w+`: ")
_NOT_A_PHRASE = regex(r"\. |[:?;]| [—–-] |^\(")

Run = list[Sentence]


class Quote(Struct, dict=True, eq=False):
    source: Text
    sentences: Run
    #: Names of cues and of facts about where it stands. `weights` has a weight for each.
    features: set[str]
    #: Features that have a size.
    measures: dict[str, float] = {}
    is_plain: bool = False
    score: float = 0

    @cached_property
    def text(self) -> str:
        return " ".join(each.text for each in self.sentences)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset().union(*(each.terms for each in self.sentences))


def _related(one: Sentence, other: Sentence, terms: int = 1) -> bool:
    return len(one.terms & other.terms) >= terms


def _title(heading: str) -> Sentence | None:
    """A heading as a sentence, if it says what is done."""
    title = sentences_in(heading)[0] if heading.count(" ") >= 2 else None
    return title if title and "action" in title.cues else None


def _runs(sentences: list[Sentence | None], first: int) -> Iterator[tuple[int, Run]]:
    """Those that end at or after `first`, each with where it starts."""
    for start, opening in enumerate(sentences):
        if opening is None or opening.refers_back:
            continue
        run: Run = []
        for sentence in sentences[start : start + MOST_SENTENCES]:
            if sentence is None:
                break
            run = [*run, sentence]
            if start + len(run) > first:
                yield start, run


def _place(block: Block) -> set[str]:
    above = heading_cues(block.heading) or heading_cues(block.section)
    if block.lead_in and len(block.lead_in) < 80:
        above = above | heading_cues(block.lead_in)
    place = {f"under {name}" for name in above}
    if block.listed:
        place.add("listed")
    if block.opens:
        place.add("opens")
    return place


def _wording(run: Run, cues: set[str]) -> set[str]:
    """How its sentences divide the work of saying what was done and why."""
    acts = [each for each in run if "action" in each.cues]
    has_reason, has_problem = not REASONS.isdisjoint(cues), not PROBLEMS.isdisjoint(cues)
    first, last, several = run[0], run[-1], len(run) > 1
    facts = {
        "action with reason": acts and has_reason,
        "reason in action": any(not REASONS.isdisjoint(each.cues) for each in acts),
        "action with problem": acts and has_problem,
        "opens with action": "action" in first.cues,
        "ends in action": several and "action" in last.cues and "action" not in first.cues,
        "ends in reason": several and acts and last.refers_back and REASONS & last.cues,
        "only actions": len(acts) == len(run) and not has_reason,
        "no reason": not has_reason and not has_problem,
        "explains much": len(EXPLAINS & cues) > 2,
        "one sentence": not several,
        "tells of fault": several and "past" in first.cues and has_problem,
        "trails off": several and "action" not in last.cues and EXPLAINS.isdisjoint(last.cues),
        "only describes": not acts and _SETTLES.isdisjoint(cues),
        "with list": any(each.text.count("; ") > 1 for each in run),
        "introduces": last.introduces,
        "starts with file": _NAMES_FILE.match(first.text),
    }
    opening = {f"opens with {name}" for name in first.cues & _OFF_TOPIC}
    return opening | {name for name, holds in facts.items() if holds}


def quote_of(source: Text, run: Run, place: set[str]) -> Quote | None:
    length = sum(len(each.text) + 1 for each in run)
    if not _SHORTEST <= length <= LONGEST:
        return None
    features = place.union(*(each.cues for each in run))
    if EXPLAINS.isdisjoint(features) and length < _SHORT:
        return None
    features |= _wording(run, features)
    if length < _SHORT:
        features.add("short")
    if sum(each.text.count(" ") for each in run) * 9 < length:
        features.add("mostly code")
    return Quote(source, run, features)


def _skips_code(run: Run) -> bool:
    """Whether it goes on after a sentence that only led to code, which is left out."""
    return any(each.introduces and "action" not in each.cues for each in run[:-1])


def _with_list(blocks: list[Block], number: int) -> Sentence | None:
    """A sentence that ends in a colon, completed by the short list that follows it."""
    lead_in = blocks[number].text
    items = [each.text for each in blocks[number + 1 : number + 6] if each.lead_in == lead_in]
    if not 0 < len(items) < 5 or any(map(_NOT_A_PHRASE.search, items)):
        return None
    return sentences_in(f"{lead_in} {'; '.join(each.rstrip('.') for each in items)}")[-1]


def _before(blocks: list[Block], number: int, earlier: Run, first: Sentence) -> Run:
    """The sentences of the heading or block above, if this block goes on from them."""
    block = blocks[number]
    if block.opens:
        title = _title(block.heading)
        return [title] if title and (not block.listed or _related(title, first, 2)) else []
    if not earlier or (block.listed and block.lead_in != blocks[number - 1].text):
        return []
    if block.listed:
        return earlier if "action" in earlier[-1].cues and _related(earlier[-1], first, 2) else []
    if blocks[number - 1].listed:
        return []
    goes_on = first.refers_back and (not block.after_gap or earlier[-1].introduces)
    return earlier if goes_on or _related(earlier[-1], first) else []


def _is_remedy(block: Block, sentence: Sentence) -> bool:
    """Whether it is announced as the answer to what came before."""
    headed = block.opens and not heading_cues(block.heading).isdisjoint(("fix", "choice"))
    return headed or sentence.text.startswith(("Fix:", "The fix", "Solution", "The solution"))


def _under_title(block: Block, own: list[Sentence | None]) -> Iterator[Run]:
    """A heading that says what is done, with sentences further down its section that say why."""
    title, first = _title(block.heading), own[0]
    if not title or not first or block.opens:
        return
    # After the code that carries out the heading, "This" means that change.
    is_about_title = block.after_gap and first.text.startswith("This ")
    if is_about_title or (not first.refers_back and _related(title, first)):
        run = [title]
        for sentence in own[: MOST_SENTENCES - 1]:
            if sentence is None:
                return
            run = [*run, sentence]
            if not (REASONS | PROBLEMS).isdisjoint(sentence.cues):
                yield run


def quotes_in(source: Text) -> list[Quote]:
    found: list[Quote | None] = []
    earlier: Run = []
    problems: list[tuple[int, Run, set[str]]] = []
    blocks = blocks_in(source.markdown)
    title = _title(blocks[0].top) if blocks and source.origin == "plan" else None
    for number, block in enumerate(blocks):
        place = _place(block)
        if len(block.text) < 25 or "under open" in place or "under checks" in place:
            earlier = []
            continue
        own = sentences_in(block.text)
        whole = _with_list(blocks, number) if block.text[-1] == ":" else None
        own[-1] = whole or own[-1]
        first = own[0]
        if first and not first.refers_back and "action" in first.cues:
            problems = [each for each in problems[-12:] if number - each[0] <= _REMEDY_WITHIN]
            announced = _is_remedy(block, first)
            for _, run, at in problems:
                if any(_related(each, first, 1 if announced else 3) for each in run):
                    pair = {*at, "with fix" if announced else "with remedy"}
                    found.append(quote_of(source, [*run, first], pair))
            problems = [] if announced else problems
        found += [quote_of(source, run, {*place, "titled"}) for run in _under_title(block, own)]
        before = _before(blocks, number, earlier, first) if first else []
        for start, run in _runs([*before, *own], len(before)):
            at = {
                *place,
                "spans" if start < len(before) else "starts" if start == len(before) else "within",
            }
            if not _skips_code(run):
                found.append(quote_of(source, run, at))
            if len(run) < MOST_SENTENCES and not run[-1].introduces:
                explains = not place.isdisjoint(("under cause", "under context"))
                if explains or any("cause" in each.cues or "effect" in each.cues for each in run):
                    problems.append((number, run, at))
                if title and explains and number == 0 and start == 0:
                    found.append(quote_of(source, [title, *run], {*at, "with title"}))
        last = [] if whole else own[1 - MOST_SENTENCES :]
        earlier = list(filter(None, last if all(last) else last[-1:]))
    return list(filter(None, found))
