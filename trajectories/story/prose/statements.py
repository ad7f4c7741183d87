"""The quotable sentences of a text, each with where it stands."""

from __future__ import annotations

import math
from collections.abc import Iterator

from msgspec.structs import replace

from trajectories.patterns import regex
from trajectories.story.prose.actions import is_action
from trajectories.story.prose.blocks import Block, blocks_in
from trajectories.story.prose.cues import heading_cues, sentence_cues
from trajectories.story.prose.descriptions import described
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.sentences import Sentence, sentences_in
from trajectories.story.prose.texts import Text

_NOT_A_PHRASE = regex(r"\. |[:?;]| [—–] |^\(")
_PATH = regex(r"(?<!\S)\S*\w\.[a-z]{1,6}\b\S*")
_NAMES_FILE = regex(r"\w\.[a-z]{1,6}\b")
#: The list after it reads as well without it.
_ONLY_INTRODUCES = regex(
    r"""(?ix) (?:^|[.!]\ ) (?: (?:[\w']+\ ){0,3}
      (?:changes?|fix(?:es)?|improvements|updates|summary|files|things|issues|following|points|done
        |I'll|I\ will)
      | (?:[\w']+\ ){0,2}(?:two|three|four|five|both|\d)\ \w+ ) (?:\ \w+){0,3} :$"""
)
_WITHOUT_SUBJECT = [f"starts with {each}" for each in ("verb", "now", "part")]
_UNREAD = frozenset({"open", "checks"})
_DONE = regex(r"(?i)\b(?:added|changed|changes|created|fixed|implemented|removed|updated)\b")
_LONGEST_LABEL = 60
#: A shorter sentence that ends in a colon says nothing without what follows it.
_FEWEST_WORDS_ALONE = 8


class Statement(Sentence, kw_only=True, eq=False):
    source: Text
    #: The number of its paragraph or item, and what that is.
    number: int
    block: Block
    #: Facts about where it stands.
    place: frozenset[str]
    #: The sentence just before it, if that can be quoted and this one may go on from it.
    previous: Statement | None = None
    #: Features that have a size.
    measures: dict[str, float] = {}
    #: The log-odds that it states a choice, and that it gives a reason.
    chooses: float = 0
    explains: float = 0
    #: The two chances, added.
    likelihood: float = 0


def _kinds(heading: str) -> set[str]:
    """ "Options" lists what is open, but "Added an option to skip retries" does not."""
    kinds = heading_cues(heading)
    tells_of_change = kinds & _UNREAD and heading.count(" ") > 1 and _DONE.search(heading)
    return kinds - _UNREAD if tells_of_change else kinds


def _place(block: Block) -> frozenset[str]:
    above = _kinds(block.heading) or _kinds(block.section)
    if block.lead_in and len(block.lead_in) < 80:
        above = above | _kinds(block.lead_in)
    facts = {
        "listed": block.listed,
        "opens": block.opens,
        "after gap": block.after_gap,
        "under lead-in": block.lead_in,
        "under a file": _NAMES_FILE.search(block.lead_in or block.heading),
    }
    return frozenset([*(f"under {name}" for name in above), *filter(facts.get, facts)])


def _with_list(blocks: list[Block], number: int) -> Sentence | None:
    """A sentence that ends in a colon, completed by the short list that follows it."""
    lead_in = blocks[number].text
    items = [each.text for each in blocks[number + 1 : number + 6] if each.lead_in == lead_in]
    if not 0 < len(items) < 5 or any(map(_NOT_A_PHRASE.search, items)):
        return None
    return sentences_in(f"{lead_in} {'; '.join(each.rstrip('.') for each in items)}")[-1]


def _heading(block: Block) -> Sentence | None:
    """As a sentence, if it says what is done or what is wrong."""
    title = sentences_in(block.heading)[0] if block.opens and block.heading.count(" ") > 1 else None
    is_general = heading_cues(block.heading) and block.heading.count(" ") < 4
    if title and len(terms_of(_PATH.sub("", title.text))) < 2:
        return None
    return title if title and ("action" in title.cues or not is_general) else None


def _with_subject(sentence: Sentence, block: Block) -> Sentence:
    """An item such as "Skips empty rows" is about what stands above its list."""
    label = (block.lead_in or block.heading).rstrip(":.").rpartition(" — ")[2]
    is_fragment = (
        "action" not in sentence.cues and sentence.text.count(" ") < 14 and is_action(f"{label} it")
    )
    if sentence.cues.isdisjoint(_WITHOUT_SUBJECT) and not is_fragment:
        return sentence
    if (
        not label
        or len(label) > _LONGEST_LABEL
        or (heading_cues(label) and not is_fragment)
        or ". " in label
    ):
        return sentence
    cues = sentence.cues | {"labelled"}
    return Sentence(f"{label}: {sentence.text}", cues, False, sentence.introduces)


def _sentences(blocks: list[Block], number: int) -> Iterator[tuple[Sentence | None, set[str]]]:
    block = blocks[number]
    if heading := _heading(block):
        yield heading, {"heading"}
    own = sentences_in(block.text)
    if own[0] and not heading and (block.listed or block.opens):
        own[0] = _with_subject(own[0], block)
    whole = _with_list(blocks, number) if block.text[-1] == ":" else None
    if block.text[-1] == ":" and _ONLY_INTRODUCES.search(block.text[-80:]):
        own[-1] = None
    elif whole and "starts with file" not in whole.cues:
        own[-1] = replace(whole, cues=whole.cues | {"with list"})
    elif own[-1] and own[-1].introduces and own[-1].text.count(" ") < _FEWEST_WORDS_ALONE:
        own[-1] = own[-1] if "`" in own[-1].text else None
    for at, sentence in enumerate(own):
        yield sentence, {"starts paragraph" if at == 0 else "within paragraph"}


def lines_of_request(source: Text) -> list[Statement]:
    """Each paragraph and item of a pull request's description, whole."""
    return [
        Statement(
            text,
            sentence_cues(text) | ({"action"} if is_action(text) else set()),
            refers_back=False,
            source=source,
            number=number,
            block=block,
            place=_place(block) | {"starts paragraph"},
            measures={"early": 1 / (1 + number)},
        )
        for number, (block, text) in enumerate(described(source.markdown))
    ]


def statements_in(source: Text) -> list[Statement]:
    markdown = source.markdown
    blocks = blocks_in(markdown)
    found: list[Statement] = []
    last: Statement | None = None
    size = math.log(max(len(markdown), 200) / 1000) / 2
    for number, block in enumerate(blocks):
        place = _place(block)
        if len(block.text) < 20 or "under open" in place or "under checks" in place:
            last = None
            continue
        last = None if block.opens or (last and "with list" in last.cues) else last
        for sentence, at in _sentences(blocks, number):
            if sentence is None:
                last = None
                continue
            text = sentence.text
            last = Statement(
                text,
                sentence.cues,
                sentence.refers_back,
                sentence.introduces,
                sentence.terms,
                source=source,
                number=number,
                block=block,
                place=place | at,
                previous=last,
                measures={
                    "length": math.log(len(text) / 100),
                    "code": min(text.count("`"), 12) / 6,
                    "commas": min(text.count(", ") + text.count("; "), 6) / 3,
                    "early": 1 / (1 + len(found)),
                    "text length": size,
                },
            )
            found.append(last)
    return found
