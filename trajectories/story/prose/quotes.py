"""The runs of one to three sentences in a text that could be a decision."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from trajectories.story.prose.blocks import Block, blocks_in
from trajectories.story.prose.cues import heading_cues
from trajectories.story.prose.sentences import Sentence, sentences_in
from trajectories.story.prose.texts import Text

MOST_SENTENCES = 3
LONGEST = 520
_SHORTEST = 50
#: A quote has at least one of these, or it gives neither a reason nor a contrast.
_EXPLAINS = frozenset(
    {"because", "so", "purpose", "instead", "cause", "effect", "choice", "trade_off", "unneeded"}
    | {"change", "but", "limit", "harm"}
)
#: How many blocks after a cause its fix may come.
_FIX_WITHIN = 10


class Quote(Struct):
    source: Text
    sentences: list[Sentence]
    #: Names of cues and of facts about where it stands. `weights` has a weight for each.
    features: set[str]
    score: float = 0
    terms: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return " ".join(each.text for each in self.sentences)


def _title(block: Block) -> Sentence | None:
    """Its heading as a sentence, if that says something by itself."""
    if not block.opens or block.heading.count(" ") < 3:
        return None
    return sentences_in(block.heading)[0]


def _runs(sentences: list[Sentence | None], first: int) -> Iterator[list[Sentence]]:
    """Those that end at or after `first`."""
    for start, opening in enumerate(sentences):
        if opening is None or opening.refers_back:
            continue
        run: list[Sentence] = []
        for sentence in sentences[start : start + MOST_SENTENCES]:
            if sentence is None:
                break
            run = [*run, sentence]
            if start + len(run) > first:
                yield run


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


def _states_fix(block: Block, sentence: Sentence) -> bool:
    if sentence.refers_back and not sentence.text.startswith("This "):
        return False
    headed = block.opens and bool(heading_cues(block.heading) & {"fix", "choice"})
    return headed or sentence.text.startswith(
        ("Fix", "The fix", "Solution", "The solution", "Now ")
    )


def _quote(source: Text, run: list[Sentence], place: set[str]) -> Quote | None:
    length = sum(len(each.text) + 1 for each in run)
    features = place.union(*(each.cues for each in run))
    if not _SHORTEST <= length <= LONGEST or _EXPLAINS.isdisjoint(features):
        return None
    features.add("short" if length < 130 else "long" if length > 260 else "medium")
    if sum(each.text.count(" ") for each in run) * 9 < length:
        features.add("mostly code")
    return Quote(source, run, features)


def quotes_in(source: Text) -> list[Quote]:
    found: list[Quote | None] = []
    before: list[Sentence | None] = []
    causes: list[tuple[int, list[Sentence], set[str]]] = []
    blocks = blocks_in(source.markdown)
    for number, block in enumerate(blocks):
        if len(block.text) < 30:
            before = []
            continue
        own, place = sentences_in(block.text), _place(block)
        if block.opens or block.after_gap:
            before = [_title(block)]
        elif block.listed and blocks[number - 1].listed:
            before = before if block.lead_in == blocks[number - 1].text else []
        if own[0] and not own[0].refers_back and _states_fix(block, own[0]):
            near = (each for each in causes if number - each[0] <= _FIX_WITHIN)
            found += [_quote(source, [*run, own[0]], {*at, "with fix"}) for _, run, at in near]
            causes = []
        for run in _runs([*before, *own], len(before)):
            found.append(_quote(source, run, place))
            is_cause = place & {"under cause", "under context"} or "cause" in run[0].cues
            if is_cause and len(run) < MOST_SENTENCES:
                causes.append((number, run, place))
        before = own[1 - MOST_SENTENCES :]
    return list(filter(None, found))
