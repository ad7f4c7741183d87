"""The sentences of a paragraph that can be quoted, and whether each needs the one before it."""

from __future__ import annotations

from functools import lru_cache

from msgspec import Struct

from trajectories.parse.markdown import sentences
from trajectories.parse.words import UNSPACED_RUN
from trajectories.patterns import regex
from trajectories.story.prose.actions import gives_up, is_action
from trajectories.story.prose.cues import sentence_cues
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.trimming import trimmed

_LONGEST = 450
_NARRATION = regex(
    r"""(?ix)
    (?:now,?\ |first,?\ )?
    (?:let\ me|let's\ (?:see|check|look|try|run|verify)|look(?:ing)?\s|checking|running|waiting
      |i\ (?:have|understand|see|found|need|also\ need|notice)|here(?:'s|\ is|\ are)|launched
      |(?:fixed|found|resolved)\ the\ \w+\W*$|the\ \w+\ is\ clear\b|only\ difference
      |[\w ]{0,30}no\ (?:outstanding|remaining|open)\ (?:issues|problems)
      |go\ ahead|this\ time|(?:\w+,\ )?you\ (?:can|may|might|should|could)\s
      |i'll\ (?:check|look|read|start|run|verify|help|wait|follow|implement\ the)|ready\s|\[[ x]\]
      |all\ (?:\w+\ ){0,3}(?:pass|done|green|clean|fixed|complete|resolved)
      |for\ (?:example|comparison)
      |the\ user\ (?:wants|is\ right|asked|said)|(?:\w+,\ )?try\s|\d+\ \w+ed\s|lines?\ \d
      |\d+\ (?:[\w-]+\ ){0,3}tests?\b
      |the\ \w+\ (?:works|passes|is\ (?:complete|done))\W*$|verification[\w ]{0,6}:
      |commit(?:ted)?\ (?:as\ )?`?[0-9a-f]{7}|the\ user\ (?:report|request)
      |(?:\w+,\ )?(?:the|all|research)\ [^,;:]{3,90}\ (?:is|are|has\ been)\ (?:now\ |fully\ )*
        (?:completed?|done|finished)(?:\W*$|\ with\ all))
    |now,?\ (?:also|i|fix|update|add|remove|create|implement|for|do|replace|verify|run|wire)\b"""
)
#: With no reason given, it is only a step along the way.
_ERRAND = regex(
    r"(?i)(?:run|check|verify|give|read the) |wait (?:for|until)|now (?!us)\w+ing |already "
    r"|(?:\w+ ){0,2}(?:add|remov|updat)\w* (?:[^ ]+ ){0,3}imports?\b"
)
_REASONED = frozenset({"because", "instead", "purpose"})
#: Leads to a part of the conversation that the reader of a story does not have.
_NUMBERED_PART = regex(
    r"(?i)\b(?:lines? ~?\d|steps? \d|suggestions? \d"
    r"|(?:option|approach|issue|item|step|thread|comment|finding|scenario"
    r"|fix|phase|test|bug|section|task|point)s? #?(?-i:[A-D\d])\b)"
)
_INCOMPLETE = regex(
    r"""(?ix)\b(?:is|are|was|were|be|with|to|like|as|this|these|following|follows|here|below|by|of
      |from|in|at|has|have|had|that|does|do|shows?|says?|because|but|and|means?|when|if|now|so|it
      |them|includ\w+|look|show|reads?|output|format|like\ this|into|where|which|an?|the|not|only
      |example|happen\w*|flow|sequence|either|both|uses?|returns?|contains?|becomes?|should
      |would|will|can|since|for|on|see|keep|documents|\w+ly):$
    |^(?:\S+\ ){0,5}(?:two|three|four|five|several|\d)\ (?:[\w+-]+\ ){0,4}\w+s\b[^.]{0,30}:$"""
)
_REFERS_BACK = regex(
    r"""(?ix)
    (?:(?:\w+\ ){0,2}\w+(?::|\ [—–-])\s
      |(?:the\ \w+\ (?:is|was)(?:\ that)?(?!\ (?:not|just|still|no)\b)
        |since|because|if|when|with|without|for|in|now|after)\s
      |in\ practice,\s)?
    (?:this(?!\ (?:change|commit|pr)\b)|that(?!\ is,)|these|those|it|its|they|their|them|both
      |either|neither|while(?=\ \w+ing\ [^,]*$)|same|such
      |instead(?!\ of)|then|however|otherwise|which|here|not|just|plus
      |or|yet|still|again|meanwhile|similarly|therefore|thus|additionally|finally|second|secondary
      |third|each|another|worse|impact|can|should|no(?=[,.]|\ [—–-])
      |there(?!\ is|\ are|\ was|\ were|'s)
      |(?:i|we)(?:'ll|'ve)?\ \w+\ (?:it|that|this|them)(?=[,.:]|\ (?:because|since|and|to|with|by))
      |the\ (?:same|other|latter|former|second|third|rest|difference|result|only|remaining|next)
    )\b(?!-)
    |because\ [^,]*$
    |(?-i:[A-Z][a-z]+ed)\ (?:to|in|with|from|for|on|into|both\ \w+\ of)\s"""
)
#: Each group is named after the cue that a name of its kind gives.
_NAMES = regex(
    r"(?P<tests>\b[Tt]est(?:[A-Z]|_[a-z])|_test\.|\.(?:test|spec)\.)|(?P<docs>\.mdx?\b|§)"
)
_FORM = regex(
    r"""(?x) (?P<file>`?[\w./…-]+\.[a-z]{1,6}`?[ :]) | (?P<update>Update[sd]?\ )
    | (?P<part>[A-Z][a-z]+ed\ (?:to|in|with|from|for|on|into)\ )
    | (?P<past>[A-Z][a-z]+ed\ (?!by\ \w+ing)) | (?P<remedy>(?:The\ )?(?:[Ff]ix|[Ss]olution)\w*[: ])
    | (?P<label>[^:—]{3,50}(?::|\ [—–-])\ ) | (?P<code>`) | (?P<now>Now\ ) | (?P<the>The\ )
    | (?P<verb>[A-Z][a-z]+[^s'\W]s\ (?:the|an?|all|to|it|up|`)|(?:Uses|Loads|Calls|Creates)\ )
    | (?P<condition>(?:When|If|After|Since)\ ) | (?P<lower>[a-z]+\ ) | (?P<we>(?:I|We)\b)"""
)
_HAS_END = regex(r'[.!?][")]? ')
_AFTER_CLOSING = regex(r'(?<=[.!?][")]) (?=[A-Z])')
_CODE_SPAN = regex(r"`[^`]*`")


class Sentence(Struct, eq=False):
    text: str
    cues: set[str]
    #: It starts with "this", "it" or the like, or goes on from the sentence before.
    refers_back: bool
    #: It ended in a colon.
    introduces: bool = False
    terms: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.terms = self.terms or terms_of(self.text)


def _is_unbalanced(text: str) -> bool:
    return bool(text.count("`") % 2 or text.count('"') % 2 or text.count("(") > text.count(")"))


def _whole(paragraph: str) -> list[str]:
    """Its sentences. A full stop inside code, brackets or quotation marks ends none."""
    if not _HAS_END.search(paragraph):
        return [paragraph]
    found: list[str] = []
    for part in (each for said in sentences(paragraph) for each in _AFTER_CLOSING.split(said)):
        last = found[-1] if found else ""
        if len(last) <= _LONGEST and (_is_unbalanced(last) or last.endswith("...")):
            found[-1] += f" {part}"
        else:
            found.append(part)
    return found


def _is_complete(text: str) -> bool:
    has_words = text.count(" ") > 1 or UNSPACED_RUN.search(text)
    if not 12 < len(text) < _LONGEST or not has_words or text.rstrip(')"')[-1:] in "?？…,;":
        return False
    return not (text[-1] == ":" and _INCOMPLETE.search(text[-120:])) and not _is_unbalanced(text)


@lru_cache(maxsize=2048)
def _sentence(written: str) -> Sentence | None:
    """Cached, as a trajectory is read again after each turn. So nobody may change the result."""
    text, cues = trimmed(written)
    if not _is_complete(text) or _NARRATION.match(text):
        return None
    words = _CODE_SPAN.sub("code", text) if "`" in text else text
    cues |= sentence_cues(words)
    if "chat" in cues or ("part" in cues and _NUMBERED_PART.search(words)):
        return None
    if (_REASONED.isdisjoint(cues) or "intent" in cues) and _ERRAND.match(text):
        return None
    if "attempt" in cues and gives_up(written if "author" in cues else words):
        cues.add("given up")
    if "`" in text or "." in text[:-1]:
        cues.update(each.lastgroup or "" for each in _NAMES.finditer(text))
    if is_action(words):
        cues.add("action")
    if form := _FORM.match(text):
        cues.add(f"starts with {form.lastgroup}")
    cues -= {"part", "attempt"}
    introduces = text[-1] == ":"
    if not text.rstrip(')"').endswith((".", "!", "。")):
        text = text.rstrip(":") + "."
    return Sentence(text, cues, "goes on" in cues or bool(_REFERS_BACK.match(text)), introduces)


def sentences_in(paragraph: str) -> list[Sentence | None]:
    """None stands for one that cannot be quoted: a question, narration or a fragment."""
    return list(map(_sentence, _whole(paragraph)))
