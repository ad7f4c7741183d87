"""The sentences of a paragraph that can be quoted, and whether each needs the one before it."""

from __future__ import annotations

import re
from functools import cached_property

from msgspec import Struct

from trajectories.parse.markdown import sentences
from trajectories.story.prose.cues import sentence_cues
from trajectories.story.prose.matters import terms_of

#: Openings that say nothing once the conversation is gone.
_FILLER = re.compile(
    r"""(?ix)(?:
      (?:ah|aha|oh|ha|hm+|ok(?:ay)?|yes|yeah|yep|right|good|great|perfect|excellent|done|exactly
        |wait|agreed|sure|interesting|fixed|confirmed|correct|clear|actually|understood|sorry|note
        |got\ it|makes\ sense|found\ (?:it|the\ \w+)|my\ (?:mistake|bad)|that's\ it|summary|result
        |(?:good|great|nice|fair|excellent|valid)\ \w+|you're\ (?:\w+\ )?right|`?[0-9a-f]{7,8}`?
        |(?:now\ )?i\ (?:can\ )?(?:now\ )?(?:see|found|understand)
          (?:\ it|\ the(?:\ \w+){1,2})?(?:\ now)?
      )(?:[,.!:]+|\ ?[—–]|\ --?)(?:\ +|$)
      |(?:feat|fix|chore|refactor|perf|docs|test|ci|build)(?:\([^)]{1,30}\)!?:|(?-i:(?<=[a-z]{3})(?<!Fix)):)\ 
      |(?:but|and|also|so),?\ (?!that\b)
    )+"""
)
_NARRATION = re.compile(
    r"""(?ix)
    (?:now,?\ )?(?:let\ me|let's\ (?:see|check|look|try|run|verify)|looking\ |checking|running|waiting
      |i\ (?:have|understand|see|found|need|also\ need|notice)|here(?:'s|\ is|\ are)
      |i'll\ (?:check|look|read|start|run|verify|help|implement\ the)|ready\ |\[[ x]\]|try\ 
      |all\ (?:\w+\ ){0,3}(?:pass|done|green|clean|fixed|complete|resolved)
      |the\ user\ (?:wants|is\ right|asked|said)|for\ example|the\ (?:fix|build)\ (?:works|passes)
      |(?:lines?|in\ the\ [^ ]+\ function\ at\ lines?)\ \d|\d+\ \w+ed\ )
    |now,?\ (?:also|i|fix|update|add|remove|create|implement|for|do|replace|verify|run|wire)\b"""
)
_ASIDE = re.compile(
    r"[Ll]et me |[Ww]ant me to|[Ww]ould you like|[Hh]ere(?:'s| is| are) (?:a|the|my|what|how|why) "
    r"|(?:[Ss]ee|as|shown|described|the \w+) (?:above|below)\b(?! \w)|#\d\b"
    r"|(?:[Oo]ption|[Aa]pproach|[Ii]ssue|[Ii]tem|[Ss]tep|[Tt]hread|[Cc]omment|[Ff]inding|[Ss]cenario"
    r"|[Ff]ix|[Pp]hase|[Tt]est) [A-D\d]\b"
)
#: A remark on what the agent does next, at the end of a sentence that says something.
_NEXT_STEP = re.compile(r"(?: [—–-]+|[,;]) (?:so |and |but )?let me .*")
_INCOMPLETE = re.compile(
    r"""(?ix)\b(?:is|are|was|were|be|with|to|like|as|this|these|following|follows|here|below|by|of
      |from|in|at|has|have|had|that|does|do|shows?|says?|because|but|and|means?|when|if|now|so|it
      |them|example|happen\w*|flow|sequence|either|both|uses?|returns?|contains?|becomes?|should
      |would|will|can|since|for|on|\w+ly
      |(?:two|three|four|five|several|\d)\ (?:\w+\ ){0,2}\w+s\b[^.]{0,40}):$"""
)
_REFERS_BACK = re.compile(
    r"""(?ix)
    (?:(?:\w+\ ){0,2}\w+(?::|\ [—–-])\ 
      |(?:the\ \w+\ (?:is|was)(?:\ that)?|since|because|if|when|with|without|for|in|now|after)\ )?
    (?:this(?!\ (?:change|commit|pr)\b)|that(?!\ is,)|these|those|it|its|they|their|them|both|either
      |neither|same|such|instead(?!\ of)|then|however|otherwise|which|here|not|just|plus|or|yet|still
      |again|meanwhile|similarly|therefore|thus|additionally|finally|second|secondary|third|each
      |another|worse|no(?=[,.]|\ [—–-])|there(?!\ is|\ are|\ was|\ were|'s)
      |(?:i|we)(?:'ll|'ve)?\ \w+\ (?:it|that|this|them)\b(?=[,.]|\ (?:because|since|and|to|with))
      |the\ (?:same|other|latter|former|second|third|rest|difference|result|only|remaining|next)
    )\b(?!-)
    |because\ [^,]*$"""
)
_VERBS = """
    add allow always apply avoid batch build cache call cap change check clear compute convert create
    defer delete derive disable don't drop enable extract fall fix force guard implement inline
    introduce keep kept limit load made make mark merge migrate move never only pass pin prefer
    preserve read reduce reject remove rename replace require reset resolve restore retry return
    reuse rewrite rewrote run send set simplify skip split stop store stream strip switch track treat
    unify use validate wrap write queue put sort wait hold lock filter restrict bump update restructure
"""
_VERB = "|".join(re.sub("[ey]$", "", verb) for verb in _VERBS.split())
#: What was done or is to be done, as opposed to how things are.
_ACTION = re.compile(
    rf"""(?ix)(?:^|:\ |[—–-]\ |^so\ |,\ so\ )(?:(?:i|we)(?:'ll|'ve|'m|'re|\ will|\ have)?\ |let's\ )?
    (?:just\ |also\ )?(?:{_VERB}|went\ with|go(?:ing)?\ with|chose)(?:e|y|p?p?ed|ied|p?ing)?\ (?!is\ |was\ |are\ )
    |\w\ +now\ \w|^now\ (?:the|it|we|when)\ |^(?:the\ )?(?:\w+\ )?(?:fix|solution)(?::|\ is|\ was|\ [—–-])"""
)
#: The writer takes back their own work. "The insert is rolled back" only describes a program.
UNDOES = re.compile(
    r"""(?ix)(?:^|[.!:—–-]\ |\b(?:i|we)(?:'ve|'ll|'m|\ have|\ will|\ need\ to)?\ |let\ me\ |let's\ )
    (?:(?:now|also|just|first|then)\ )?
    (?:revert(?:ed|ing)?|und(?:o|id|oing)|(?:back|roll)(?:ed|ing)?\ (?:\w+\ )?(?:out|back)
      |(?:go|went|going|switch|switched|switching)\ back\ to|abandon(?:ed|ing)|scrap(?:ped|ping)?
      |g[ai]v(?:e|ing)\ up\ on|drop(?:ped|ping)?\ (?:it|that|this\ approach))(?=[ .,])"""
)
_FAILED = re.compile(
    r"""(?ix)(?:^|\b(?:i|we)(?:'ve|\ had)?\ )(?:(?:first|initially|originally|also)\ )?(?:tried|attempted)\ (?!to\ )
    |\b(?:my|the|our|an?)\ (?:first|initial|earlier|previous)\ (?:attempt|approach)\b
    |\b(?:didn't|did\ not)\ (?:work|help)\b|\bmade\ no\ difference|\b(?:a|was)\ dead\ end
    |\b(?:approach|attempt)\ (?:failed|(?:won't|doesn't|can't|does\ not)\ work)"""
)
_CODE_SPAN = re.compile(r"`[^`]*`")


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
    if _NARRATION.match(text) or _ASIDE.search(text):
        return None
    words = _CODE_SPAN.sub("code", text) if "`" in text else text
    cues = sentence_cues(words)
    if "attempt" in cues:
        cues.remove("attempt")
        if _FAILED.search(words) or (UNDOES.search(words) and not words.startswith("Revert ")):
            cues.add("given up")
    introduces = text[-1] == ":"
    if (introduces and _INCOMPLETE.search(text[-80:])) or _is_unbalanced(text):
        return None
    goes_on = bool(filler and filler[0].lower().rstrip(", ").endswith(("but", "and", "so")))
    first = text.partition(" ")[0]
    if filler and first.replace("'", "").isalpha() and first.islower():
        text = text[0].upper() + text[1:]
    if not text.rstrip(')"').endswith((".", "!", "。")):
        text = text.rstrip(":") + "."
    if _ACTION.search(words):
        cues.add("action")
    return Sentence(text, cues, goes_on or bool(_REFERS_BACK.match(text)), introduces)


def sentences_in(paragraph: str) -> list[Sentence | None]:
    """None stands for one that cannot be quoted: a question, narration or a fragment."""
    return list(map(_sentence, _whole(paragraph)))
