"""The sentences of a paragraph that can be quoted, and whether each needs the one before it."""

from __future__ import annotations

from functools import cached_property

from msgspec import Struct

from trajectories.parse.markdown import sentences
from trajectories.patterns import regex
from trajectories.story.prose.actions import gives_up, is_action
from trajectories.story.prose.cues import sentence_cues
from trajectories.story.prose.matters import terms_of

_LONGEST = 450
#: Openings that say nothing once the conversation is gone.
_FILLER = regex(
    r"""(?ix)(?:
      (?:ah|aha|oh|ha|hm+|ok(?:ay)?|yes|yeah|yep|right|good|great|perfect|excellent|done|exactly
        |wait|agreed|sure|interesting|fixed|confirmed|correct|clear|actually|understood|sorry
        |note|got\ it|makes\ sense|found\ (?:it|the\ \w+)|my\ (?:mistake|bad)|that's\ it|summary
        |(?:good|great|nice|fair|excellent|valid)\ \w+|you're\ (?:\w+\ )?right|`?[0-9a-f]{7,8}`?
        |(?:now\ )?i\ (?:can\ )?(?:now\ )?(?:see|found|understand)
          (?:\ it|\ the(?:\ \w+){1,2})?(?:\ now)?
        |the\ \w+\ is\ (?:clear|simple|straightforward)|files?(?=:)
        |severity:\ \w+|(?-i:[A-Z])-?\d{1,2}(?:\ \(\w+\))?
      )(?:[,.!:]+|\ ?[—–]|\ --?)(?:\ +|$)
      |(?-i:feat|fix|chore|docs|test|refactor|perf|ci|build)(?:\([^)]{1,30}\))?!?:\s
      |(?:but|and|also|so),?\ (?!that\b)
    )+"""
)
_NARRATION = regex(
    r"""(?ix)
    (?:now,?\ |first,?\ )?
    (?:let\ me|let's\ (?:see|check|look|try|run|verify)|look(?:ing)?\s|checking|running|waiting
      |i\ (?:have|understand|see|found|need|also\ need|notice)|here(?:'s|\ is|\ are)|launched
      |go\ ahead|this\ time
      |i'll\ (?:check|look|read|start|run|verify|help|wait|implement\ the)|ready\s|\[[ x]\]
      |all\ (?:\w+\ ){0,3}(?:pass|done|green|clean|fixed|complete|resolved)
      |for\ (?:example|comparison)
      |the\ user\ (?:wants|is\ right|asked|said)|(?:\w+,\ )?try\s|\d+\ \w+ed\s|lines?\ \d
      |\d+\ (?:[\w-]+\ ){0,3}tests?\b
      |the\ \w+\ (?:works|passes|is\ (?:complete|done))\W*$|verification:|before:)
    |now,?\ (?:also|i|fix|update|add|remove|create|implement|for|do|replace|verify|run|wire)\b"""
)
#: Leads to a part of the conversation that the reader of a story does not have.
_NUMBERED_PART = regex(
    r"(?i)\b(?:option|approach|issue|item|step|thread|comment|finding|scenario|fix|phase|test|bug|section"
    r"|task|point)s? #?(?-i:[A-D\d])\b"
)
#: A remark on what the agent does next, at the end of a sentence that says something.
_NEXT_STEP = regex(r"(?: [—–-]+|[,;]) (?:so |and |but )?let me .*")
_INCOMPLETE = regex(
    r"""(?ix)\b(?:is|are|was|were|be|with|to|like|as|this|these|following|follows|here|below|by|of
      |from|in|at|has|have|had|that|does|do|shows?|says?|because|but|and|means?|when|if|now|so|it
      |them|example|happen\w*|flow|sequence|either|both|uses?|returns?|contains?|becomes?|should
      |would|will|can|since|for|on|see|keep|documents|\w+ly
      |(?:two|three|four|five|several|\d)\ (?:[\w+-]+\ ){0,4}\w+s\b[^.]{0,60}):$"""
)
_REFERS_BACK = regex(
    r"""(?ix)
    (?:(?:\w+\ ){0,2}\w+(?::|\ [—–-])\s
      |(?:the\ \w+\ (?:is|was)(?:\ that)?|since|because|if|when|with|without|for|in|now|after)\s
      |in\ practice,\s)?
    (?:this(?!\ (?:change|commit|pr)\b)|that(?!\ is,)|these|those|it|its|they|their|them|both
      |either|neither|same|such|instead(?!\ of)|then|however|otherwise|which|here|not|just|plus
      |or|yet|still|again|meanwhile|similarly|therefore|thus|additionally|finally|second|secondary
      |third|each|another|worse|result|impact|can|should|no(?=[,.]|\ [—–-])
      |there(?!\ is|\ are|\ was|\ were|'s)
      |(?:i|we)(?:'ll|'ve)?\ \w+\ (?:it|that|this|them)(?=[,.:]|\ (?:because|since|and|to|with|by))
      |the\ (?:same|other|latter|former|second|third|rest|difference|result|only|remaining|next)
    )\b(?!-)
    |because\ [^,]*$"""
)
#: Each group is named after the cue that a name of its kind gives.
_NAMES = regex(
    r"(?P<tests>\b[Tt]est(?:[A-Z]|_[a-z])|_test\.|\.(?:test|spec)\.)|(?P<docs>\.mdx?\b|§)"
    r"|(?P<place>\.[a-z]{1,4}:\d)"
)
_CODE_SPAN = regex(r"`[^`]*`")


class Sentence(Struct, dict=True):
    text: str
    cues: set[str]
    #: It starts with "this", "it" or the like, or goes on from the sentence before.
    refers_back: bool
    #: It ended in a colon.
    introduces: bool = False

    @cached_property
    def terms(self) -> frozenset[str]:
        return terms_of(self.text)


def _is_unbalanced(text: str) -> bool:
    return bool(text.count("`") % 2 or text.count('"') % 2 or text.count("(") > text.count(")"))


def _whole(paragraph: str) -> list[str]:
    """Its sentences. A full stop inside code, brackets or quotation marks ends none."""
    if ". " not in paragraph and "! " not in paragraph and "? " not in paragraph:
        return [paragraph]
    found: list[str] = []
    for part in sentences(paragraph):
        last = found[-1] if found else ""
        if len(last) <= _LONGEST and (_is_unbalanced(last) or last.endswith("...")):
            found[-1] += f" {part}"
        else:
            found.append(part)
    return found


def _is_complete(text: str) -> bool:
    if not 12 < len(text) < _LONGEST or text.count(" ") < 2 or text.rstrip(')"')[-1:] in "?…,;":
        return False
    return not (text[-1] == ":" and _INCOMPLETE.search(text[-120:])) and not _is_unbalanced(text)


def _sentence(written: str) -> Sentence | None:
    filler = _FILLER.match(written)
    text = written[filler.end() :] if filler else written
    if "let me" in text:
        text = _NEXT_STEP.sub(".", text)
    if not _is_complete(text) or _NARRATION.match(text):
        return None
    words = _CODE_SPAN.sub("code", text) if "`" in text else text
    cues = sentence_cues(words)
    if "chat" in cues or ("part" in cues and _NUMBERED_PART.search(words)):
        return None
    if "attempt" in cues and gives_up(words):
        cues.add("given up")
    if "`" in text or "." in text[:-1]:
        cues.update(each.lastgroup or "" for each in _NAMES.finditer(text))
    if is_action(words):
        cues.add("action")
    cues -= {"part", "attempt"}
    goes_on = bool(filler and filler[0].lower().rstrip(", ").endswith(("but", "and", "so")))
    introduces, first = text[-1] == ":", text.partition(" ")[0]
    if filler and first.replace("'", "").replace("-", "").isalpha() and first.islower():
        text = text[0].upper() + text[1:]
    if not text.rstrip(')"').endswith((".", "!", "。")):
        text = text.rstrip(":") + "."
    return Sentence(text, cues, goes_on or bool(_REFERS_BACK.match(text)), introduces)


def sentences_in(paragraph: str) -> list[Sentence | None]:
    """None stands for one that cannot be quoted: a question, narration or a fragment."""
    return list(map(_sentence, _whole(paragraph)))
