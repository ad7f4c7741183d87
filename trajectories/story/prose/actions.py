"""Sentences that say what is done or undone, as opposed to how things are."""

from __future__ import annotations

from trajectories.patterns import regex

_VERBS = """
    add allow apply avoid batch build built bump cache call cap change check choose chose clear
    close compute consolidate convert create defer delete derive disable drop eliminate enable
    extract fall filter fix force guard hold implement increase inline introduce keep kept limit
    load lock made make mark merge migrate move normalize opt pass pause pick pin prefer preserve
    put queue read reduce refactor reject remove rename replace require reset resolve restore
    restrict restructure retry return reuse revert rewrite rewrote run send set simplify skip sort
    split stop store stream strip switch track treat unify update use validate wait wrap write wrote
"""
_FORMS = {"always", "never", "only", "don't", "go", "going", "went"} | {
    form
    for verb in _VERBS.split()
    for stem in (verb.rstrip("e"), verb + verb[-1])
    for form in (verb, f"{stem}ed", f"{stem}ing", f"{verb[:-1]}ied")
}
_CLAUSE = regex(r": | [—–-] |, so ")
_SUBJECT = regex(r"(?:(?:i|we)(?:'ll|'ve|'m|'re| will| have| should)? |let's )?(?:just |also )?")
_ANNOUNCED = regex(
    r"(?:the )?(?:\w+ )?(?:fix|solution|approach)(?::| is| was| [—–-])|now (?:the|it|we|when) "
    r"|(?:i|we)(?:'ve| have)? decided |instead of [^,]{3,80}, "
)
#: The writer takes back their own work. "The insert is rolled back" only describes a program.
_UNDOES = regex(
    r"""(?ix)
    (?:^|[.!:—–-]\s|\b(?:i|we)(?:'ve|'ll|'m|\ have|\ will|\ need\ to)?\s|let\ me\s|let's\s)
    (?:(?:now|also|just|first|then)\ )?
    (?:revert(?:ed|ing)?|und(?:o|id|oing)|(?:back|roll)(?:ed|ing)?\ (?:\w+\ )?(?:out|back)
      |(?:go|went|going|switch|switched|switching)\ back\ to|abandon(?:ed|ing)
      |reset\ (?:that|my|the\ last)\ commit|scrap(?:ped|ping)?
      |g[ai]v(?:e|ing)\ up\ on|drop(?:ped|ping)?\ (?:it|that|this\ approach))(?=[ .,])"""
)
_FAILED = regex(
    r"""(?ix)
    (?:^|\b(?:i|we)(?:'ve|\ had)?\ )(?:(?:first|initially|originally|also)\ )?
      (?:tried|attempted)\ (?!to\ )
    |\bi\ (?:first\ )?tried\ to\s
    |\b(?<!on\ )(?:my|the|our|an?)\ (?:first|initial|earlier|previous)\ attempt\b
    |\b(?:didn't|did\ not)\ (?:work|help)\b|\bmade\ no\ difference|\b(?:a|was)\ dead\ end
    |\b(?:approach|attempt)\ (?:from\ the\ plan\ )?
      (?:failed|breaks|broke|(?:won't|doesn't|can't|does\ not)\ work)"""
)


def is_action(sentence: str) -> bool:
    lowered = sentence.lower().replace("’", "'")
    if " now " in lowered or _ANNOUNCED.match(lowered):
        return True
    for clause in _CLAUSE.split(lowered):
        subject = _SUBJECT.match(clause)
        verb, _, rest = clause[subject.end() if subject else 0 :].partition(" ")
        if verb in _FORMS and rest and not rest.startswith(("is ", "was ", "are ")):
            return True
    return False


def undoes(text: str) -> bool:
    return bool(_UNDOES.search(text))


def gives_up(sentence: str) -> bool:
    """Whether it tells of something that was tried and did not stay. "Revert…" only proposes."""
    return bool(_FAILED.search(sentence)) or (undoes(sentence) and sentence[:7] != "Revert ")
