"""Which of a model's claims the sources that it cites bear out, and which may be shared.

The test is on words, so it catches invention and plain reversal, and not every misreading.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from trajectories.model import Json
from trajectories.parse.markdown import sentences
from trajectories.patterns import regex
from trajectories.story.by_model.answers import Answer, Claim
from trajectories.story.by_model.prompt import MOST_DECISIONS, Prompt, Source
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.parts import rejected_in
from trajectories.text import printable

_MOST_CITES = 4
_TITLE_LENGTH, _TEXT_LENGTH = 95, 590
#: The share of each sentence's terms that its sources must have.
_SUPPORT = 0.6
#: Two sentences that share this much of their terms say the same, or the opposite.
_RESTATES = 0.75
#: Numbers, paths, addresses and names from code, which no paraphrase changes.
_EXACT = regex(r"(?!e\.g\b|i\.e\b)\w+(?:[./@]\w+)+|\w*(?:\d|_|[a-z][A-Z])\w*")
_NEGATION = regex(r"(?i)\b(?:no|not|never|cannot|without)\b|n['’]t\b")


class _Said(Struct):
    text: str
    cites: list[int]
    replaces: str | None = None


def _exact(text: str) -> set[str]:
    return {part for each in _EXACT.findall(text) for part in each.casefold().split("/")}


def _has(text: str, name: str) -> bool:
    """As a whole: "30" is in "30s", and not in "300"."""
    end = r"\d" if name.isdigit() else r"\w"
    return re.search(rf"(?i)(?<![^\W_]){re.escape(name)}(?!{end})", text) is not None


def _mostly(terms: frozenset[str], among: frozenset[str]) -> bool:
    return 2 * len(terms & among) > len(terms)


def _reverses(claimed: str, said: str) -> bool:
    """Whether it restates a sentence with the negation or the rejected option turned round."""
    ours, theirs = terms_of(claimed), terms_of(said)
    we_reject, they_reject = terms_of(rejected_in(claimed)), terms_of(rejected_in(said))
    if _mostly(we_reject, theirs - they_reject) and _mostly(they_reject, ours - we_reject):
        return True
    restates = len(ours & theirs) >= _RESTATES * max(len(ours), len(theirs), 3)
    denies = [bool(_NEGATION.search(each) or rejected_in(each)) for each in (claimed, said)]
    return restates and denies[0] != denies[1]


def _joined(sources: Iterable[Source]) -> str:
    return "\n".join(each.text for each in sources)


def _bears_out(evidence: str, text: str) -> bool:
    known = terms_of(evidence)
    said = [each for line in evidence.splitlines() for each in sentences(line)]
    return all(_has(evidence, name) for name in _exact(text)) and all(
        len(terms_of(claimed) & known) >= max(_SUPPORT * len(terms_of(claimed)), 1)
        and not any(_reverses(claimed, each) for each in said)
        for claimed in sentences(text)
    )


def _needs_typed(text: str, cited: list[Source], sources: list[Source]) -> bool:
    """The model saw what was typed, and may repeat it whichever source it cites."""
    if not _bears_out(_joined(each for each in cited if not each.typed), text):
        return True
    typed = terms_of(_joined(each for each in sources if each.typed))
    others = terms_of(_joined(each for each in sources if not each.typed))
    return not terms_of(text).isdisjoint(typed - others)


def _claim(given: object, sources: list[Source], length: int) -> Claim | None:
    try:
        said = msgspec.convert(given, _Said, strict=False)
    except msgspec.ValidationError:
        return None
    text, numbers = " ".join(printable(said.text).split()), dict.fromkeys(said.cites)
    exist = all(1 <= number <= len(sources) for number in numbers)
    if not (exist and 0 < len(numbers) <= _MOST_CITES and 0 < len(text) <= length):
        return None
    cited = sorted((sources[number - 1] for number in numbers), key=lambda each: each.event.ts)
    if not _bears_out(_joined(cited), text):
        return None
    return Claim(
        text=text,
        cites=list(dict.fromkeys(each.event.id for each in cited)),
        typed=_needs_typed(text, cited, sources),
        replaces=(said.replaces or "")[:_TITLE_LENGTH],
    )


def checked(reply: Json, prompt: Prompt, answer: Answer) -> Answer | None:
    """`answer` with the claims of `reply` that hold, if any does."""
    sources, given = prompt.sources, reply.get("decisions")
    answer.title = _claim(reply.get("title"), sources, _TITLE_LENGTH)
    answer.outcome = _claim(reply.get("outcome"), sources, _TEXT_LENGTH)
    if isinstance(given, list):
        claims = [_claim(each, sources, _TEXT_LENGTH) for each in given[:MOST_DECISIONS]]
        answer.decisions = list(filter(None, claims))
        # Where one is dropped, the quoted decisions stay, since one of them may be the true one.
        answer.settled = [each.event.id for each in sources] if all(claims) else []
    return answer if answer.title or answer.outcome or answer.decisions else None
