"""The passage of an event that a derived decision or dead end quotes."""

from __future__ import annotations

import re
from typing import NamedTuple

from trajectories.model import Event
from trajectories.parse.markdown import sentences
from trajectories.patterns import regex
from trajectories.story.prose.texts import written_in
from trajectories.story.replies import undecorated

_LINES_AROUND = 2
#: A sentence is marked if this share of its words, or of the quotation's, is in both.
_SHARED = 0.7
_FEWEST_SHARED = 3
#: A line break that only keeps a commit message narrow.
_WRAPPED = regex(r"(?<=\S)\n(?![ \t]*(?:[-*] |\d+\. |\n))")


class Sentence(NamedTuple):
    text: str
    quoted: bool = False


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def passage(source: Event, quotation: str) -> list[list[Sentence]]:
    """The lines that have its words, and a few around them. An ellipsis stands for the rest."""
    written = (
        _WRAPPED.sub(" ", text) if origin == "commit" else text
        for origin, text in written_in(source)
    )
    text = undecorated("\n".join(written) or source.content)
    wanted = _words(quotation)

    def marked(sentence: str) -> Sentence:
        words = _words(sentence)
        enough = max(_FEWEST_SHARED, _SHARED * min(len(wanted), len(words)))
        return Sentence(sentence, len(wanted & words) >= enough)

    texts = [line for line in text.splitlines() if line.strip() and not line.startswith("```")]
    lines = [list(map(marked, sentences(line))) for line in texts]
    centres = [at for at, line in enumerate(lines) if any(each.quoted for each in line)]
    # A reworded decision may share few words with what it was read from.
    nearest = max(range(len(texts)), key=lambda at: len(wanted & _words(texts[at])), default=0)
    found: list[list[Sentence]] = []
    for at, line in enumerate(lines):
        if any(abs(at - centre) <= _LINES_AROUND for centre in centres or [nearest]):
            found.append(line)
        elif found[-1:] != [[Sentence("…")]]:
            found.append([Sentence("…")])
    return found
