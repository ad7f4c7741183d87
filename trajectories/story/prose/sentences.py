"""The sentences of a paragraph that can be quoted, and whether each needs the one before it."""

from __future__ import annotations

import re

from msgspec import Struct

from trajectories.parse.markdown import sentences
from trajectories.story.prose.cues import sentence_cues

#: Openings that say nothing once the conversation is gone.
_FILLER = re.compile(
    r"""(?ix)(?:(?:
      (?:ah|aha|oh|ha|hm+|ok(?:ay)?|yes|yeah|yep|right|good|great|perfect|excellent|done|exactly|wait
        |agreed|sure|interesting|fixed|confirmed|correct|clear|actually|understood|sorry|got\ it
        |makes\ sense|found\ (?:it|the\ \w+)|my\ (?:mistake|bad)|that's\ it|there\ it\ is
        |(?:good|great|nice|fair|excellent|valid)\ \w+|you're\ (?:\w+\ )?right
        |(?:now\ )?i\ (?:can\ )?(?:now\ )?(?:see|found|understand)(?:\ it|\ the(?:\ \w+){1,2})?(?:\ now)?)
      (?:[,.!:]+|\ ?[—–]|\ --?)(?:\ +|$)
    )|(?:but|and|also|so),?\ (?!that\b))+"""
)
_NARRATION = re.compile(
    r"""(?ix)
    \b(?:let\ me|let's\ (?:see|check|look|try|run|verify)|want\ me\ to|shall\ i|would\ you\ like
      |here(?:'s|\ is|\ are)\ (?:a\ |the\ |my\ |what|how|why)|i(?:'ll|\ need\ to)\ (?:check|look|read|start|run|verify))
    |^(?:now\ )?i\ (?:have|understand|see)\b|^(?:looking\ at|checking|running|waiting|ready)\b
    |^\[[ x]\]|^all\ (?:\w+\ ){0,3}(?:pass|done|green|clean|fixed|complete)"""
)
#: A remark on what the agent does next, at the end of a sentence that says something.
_NEXT_STEP = re.compile(r"(?: [—–-]+|[,;]) (?:so |and |but )?let me .*")
_INCOMPLETE = re.compile(
    r"""(?ix)(?:\b(?:is|are|was|were|be|with|to|like|as|this|these|following|follows|here|below|by|of
    |from|in|at|has|have|had|that|does|do|shows?|says?|because|but|and|means?|when|if|now|so|it|them
    |example|happens?|happening|happened|flow|sequence|either|both|uses?|returns?|contains?|becomes?|should|would|will|can
    )|\b(?:two|three|four|five|several|\d)\ (?:\w+\ ){0,2}\w+s\b[^.]{0,40}):$"""
)
_REFERS_BACK = re.compile(
    r"""(?ix)^(?:(?:\w+\ ){0,2}\w+(?::|\ [—–-])\ |(?:the\ \w+\ is(?:\ that)?|since|because|if|when|with|without|for|in|now)\ )?
    (?:this|that(?!\ is,)|these|those|it|its|they|their|them|both|either|neither|same|such|instead|then
      |however|otherwise|which|there(?!\ is|\ are|\ was|\ were|'s)|here|not|just|plus|or|yet|still|again
      |meanwhile|similarly|therefore|thus|additionally|finally|second|third|each|no(?=[,.]|\ [—–-])
      |the\ (?:same|other|latter|former|second|third|rest|difference|result|only\ \w+))\b(?!-)"""
)
_REFERS_ELSEWHERE = re.compile(
    r"(?i)\b(?:(?:see|as|shown|described|the \w+) (?:above|below)\b(?! \w)|(?:option|approach) [a-d1-4]\b"
    r"|(?:issue|item|step|thread|comment|finding|scenario|case|point|fix) #?\d\b)|(?<!\w)#\d\b"
)
_CODE_SPAN = re.compile(r"`[^`]*`")


class Sentence(Struct, gc=False):
    text: str
    cues: set[str]
    #: It starts with "this", "it" or the like, or goes on from the sentence before.
    refers_back: bool


def _whole(paragraph: str) -> list[str]:
    """Its sentences. A full stop inside code, brackets or quotation marks ends none."""
    found: list[str] = []
    is_open = False
    for part in sentences(paragraph):
        if found and (is_open or found[-1].endswith("...")) and len(found[-1]) < 600:
            found[-1] += f" {part}"
        else:
            found.append(part)
        is_open = _is_unbalanced(found[-1])
    return found


def _is_unbalanced(text: str) -> bool:
    return bool(text.count("`") % 2 or text.count('"') % 2 or text.count("(") > text.count(")"))


def _sentence(written: str) -> Sentence | None:
    filler = _FILLER.match(written)
    text = written[filler.end() :] if filler else written
    if "let me" in text:
        text = _NEXT_STEP.sub(".", text)
    if not 12 < len(text) < 450 or text.count(" ") < 2 or text.rstrip(')"')[-1:] in "?…,;":
        return None
    if _NARRATION.search(text) or _REFERS_ELSEWHERE.search(text) or _is_unbalanced(text):
        return None
    if text[-1] == ":" and _INCOMPLETE.search(text[-80:]):
        return None
    goes_on = bool(filler and filler[0].lower().rstrip(", ").endswith(("but", "and", "so")))
    first = text.partition(" ")[0]
    if first.isalpha() and first.islower():
        text = text[0].upper() + text[1:]
    if not text.rstrip(')"').endswith((".", "!", "。")):
        text = text.rstrip(":") + "."
    words = _CODE_SPAN.sub(" code ", text) if "`" in text else text
    return Sentence(text, sentence_cues(words), goes_on or bool(_REFERS_BACK.match(text)))


def sentences_in(paragraph: str) -> list[Sentence | None]:
    """None stands for one that cannot be quoted: a question, narration or a fragment."""
    return list(map(_sentence, _whole(paragraph)))
