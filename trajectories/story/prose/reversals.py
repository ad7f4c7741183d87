"""Changes of mind: what was later scrapped, undone, done another way, or found to be wrong."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from trajectories.model import Event
from trajectories.parse.markdown import sentences, without_code
from trajectories.patterns import regex
from trajectories.story.prose import parts
from trajectories.story.prose.actions import undoes
from trajectories.story.prose.cues import Cues
from trajectories.story.prose.matters import overlap, terms_of
from trajectories.story.prose.quotes import Quote
from trajectories.story.prose.statements import Statement
from trajectories.story.prose.texts import Text, Turn

#: A change of mind is announced at the start of a prompt or reply. Pasted text comes after.
_OPENING, _SHORT = 400, 120
_ALIKE = 0.55
#: The share of the terms for what is given up that the decision must have.
_NAMES = 0.7
_COMMITTED = "terms in a commit"
#: With fewer terms than this, "scrap that" can only mean the work just done.
_BARE = 8
_prompt_cues = Cues(
    scraps="""scratch that, forget that, forget it, change it back, put it back, changed my mind,
        change of plan, change of plans, on second thought, on second thoughts, drop that,
        start over, don't do that, not what i, bad idea, wrong approach, get rid of that""",
    objects="instead, rather, actually, don't, do not, let's not, shouldn't, no, too, remove, drop",
    not_fixed="""still fail, still fails, still failing, still broken, still see, still seeing,
        still get, still getting, still happens, still happening, still not, still no, still there,
        still doesn't, still does not, still did not, still the same, still crashes, still hangs,
        still slow, still wrong, still times out, still flaky, didn't work, did not work,
        doesn't work, didn't help, didn't fix, not fixed, same error, same problem, same issue,
        no change, no difference, not the cause, not the problem, not the issue, not it""",
    keeps="don't revert, do not revert, don't undo, do not undo, no need to revert, don't scrap",
)
_reply_cues = Cues(
    not_fixed="""real issue, real problem, real cause, real root cause, actual issue,
        actual problem, actual cause, actual root cause, real bug, actual bug, real culprit,
        i was wrong, my mistake, red herring, wasn't the cause, not the cause, isn't the cause,
        ruled out, rules out, wasn't the problem, isn't the problem, wasn't it, misdiagnosed,
        didn't help, didn't fix, still failing, still fails, diagnosis was wrong,
        made no difference""",
    undoes="""revert, reverted, reverting, undo, undid, undoing, back, backed, backing, abandoned,
        abandoning, reset, scrap, scrapped, scrapping, up on, drop, dropped, dropping""",
    keeps="temporarily, not a real, no real, unrelated, linter, was reverted, were reverted",
)
_GIVES_UP = regex(
    r"(?i)(?:\b(?:don'?t|do not|let'?s not|shouldn'?t|no longer|stop) (?:use|using|want|need)"
    r"|\b(?:remov|dropp?|delet|revert|undo|scrapp?|ditch)(?:e|ed|ing)?"
    r"|\bget rid of|\bforget(?: about)?)"
    r" ((?:(?! (?:and|because|since|so|from|in|[—–-]) )[^,;:.(]|\.(?=\w)){3,80})"
)
#: As an order. "Add an undo button" asks for a feature.
_SCRAPS = regex(
    r"""(?ix) (?:^|[,;:—–-]\s*
      |\b(?:please|just|let'?s|you|we|should|ok(?:ay)?|no|actually|and|then)\s)
    (?:scrap|ditch|abandon|revert|undo
      |roll\ (?:\w+\ )?back|back\ (?:\w+\ )?out|go\ back\ to|forget\ about)
    (?:\W*$|,|\ (?:that|this|it|those|these|all|everything|the|my|your|to|and|what)\b)"""
)
#: It can only mean the work just done, whatever else the prompt says.
_SCRAPS_THAT = regex(
    r"(?i)\b(?:scrap|scratch|ditch|revert|undo|forget) (?:that|this|it)(?:\W*$|[,;:]| and )"
)
_RESTORES = regex(
    r"(?i)\b(?:put|add|bring)(?:ting|ing)? (?:back ([^,;:.(—]{3,60})|([^,;:.(—]{3,60}?) back\b)"
)
_PREFERS = regex(r"(?i)\bI(?:'d| would)? (?:prefer|rather)\b")
_NAMES_WHAT = regex(
    r"(?i)\b(?:revert|undo|scrap|ditch|forget about) (?:the |my |your )(?!last|change|approach)"
)
_CORRECTS = regex(
    r"(?i)(?:(?:no|nope|actually|wait)\W+)+(?:let'?s |just |please )*"
    r"(?:use|go with|do an?|switch)\b"
    r"|(?:let'?s |just |please )*(?:use|go with|switch to) .* instead\W*$"
)
_WAS_WRONG = regex(r"(?i)\b(?:the|my) ([^.,:]{3,60}?) (?:approach |idea )?was (?:wrong|a mistake)")
_DEFERS = regex(r"(?i)\b(?:todo for|defer(?:red)?:|follow-up:|left for later:) ([^\n]+)")
_BUG = frozenset({"cause", "under cause", "with fix", "harm", "effect", "fix"})


class Reversal(Struct):
    source: Text
    #: scraps: overturns the work just done. corrects: the choices in that work. not_fixed: the
    #: last diagnosis. The others overturn what `terms` name.
    kind: str
    terms: frozenset[str]
    #: For gives_up: the other terms of its sentence, which name what takes its place.
    others: frozenset[str] = frozenset()


def is_certain(quote: Quote, cause: Reversal | Event) -> bool:
    """An undo, a person's word, or a later turn's diagnosis. Other signs are mostly wrong."""
    if isinstance(cause, Event):
        return True
    if cause.kind == "not_fixed" and "cause" in quote.features:
        return cause.source.turn is not quote.source.turn
    return cause.kind == "restores" or (cause.source.origin == "prompt" and cause.kind != "objects")


def _given_up(text: Text, sentence: str) -> Iterator[Reversal]:
    removal = _GIVES_UP.search(sentence)
    for phrase in filter(None, (parts.rejected_in(sentence), removal and removal[1])):
        if terms := terms_of(phrase):
            yield Reversal(text, "gives_up", terms, terms_of(sentence) - terms)


def _opening_of(prompt: str) -> str:
    return without_code(prompt[:_OPENING]).partition("\n\n")[0]


def _objections(opening: str, *, acted_on: bool) -> Iterator[tuple[str, set[str]]]:
    """Each sentence of a prompt that may change a mind, with the kinds of reversal in it."""
    for sentence in sentences(opening):
        kinds = _prompt_cues(sentence)
        if "keeps" in kinds or (sentence.endswith("?") and not acted_on):
            continue
        if _SCRAPS.search(sentence):
            kinds.add("scraps")
        if _NAMES_WHAT.search(sentence):
            kinds.discard("scraps")
        if acted_on and len(opening) < _SHORT and _CORRECTS.match(sentence):
            kinds.add("corrects")
        if acted_on and _PREFERS.search(sentence):
            kinds.add("prefers")
        yield sentence, kinds


def objections(prompt: str) -> set[str]:
    """How it takes back the turn before it, if it does: scraps, corrects or not_fixed."""
    found = (kinds for _, kinds in _objections(_opening_of(prompt), acted_on=True))
    return set().union(*found) & {"scraps", "corrects", "not_fixed"}


def _reversals_in(text: Text, statements: list[Statement]) -> Iterator[Reversal]:
    if text.origin == "prompt":
        opening = _opening_of(text.markdown)
        # A question changes nothing, unless the agent took it for a request.
        for sentence, kinds in _objections(opening, acted_on=bool(text.turn.changes)):
            for kind in sorted(kinds):
                is_bare = kind == "scraps" and _SCRAPS_THAT.search(sentence)
                yield from [Reversal(text, kind, frozenset())] if is_bare else []
                yield Reversal(text, kind, terms_of(opening))
            yield from _given_up(text, sentence)
    elif text.origin == "reply":
        cues = _reply_cues(opening := text.markdown[:_OPENING])
        if "undoes" in cues and "keeps" not in cues and undoes(opening):
            # "Reverted." may have said what, and why, a moment before.
            before = [each.content for each in text.turn.replies if each.ts < text.event.ts][-1:]
            said = [opening, *(before if len(terms_of(opening)) < _BARE else ())]
            yield Reversal(text, "scraps", terms_of(" ".join(said)[: 2 * _OPENING]))
        if "not_fixed" in cues and "keeps" not in cues:
            yield Reversal(text, "not_fixed", terms_of(opening))
        if (wrong := _WAS_WRONG.search(opening)) and (terms := terms_of(wrong[1])):
            yield Reversal(text, "gives_up", terms)
    elif text.origin == "commit" and (put_off := _DEFERS.search(text.markdown[:_OPENING])):
        yield Reversal(text, "defers", terms_of(put_off[1]))
    if text.origin in ("prompt", "reply") and text.turn.changes and " back" in text.markdown:
        restored = (
            terms_of(each[1] or each[2]) for each in _RESTORES.finditer(text.markdown, 0, _OPENING)
        )
        yield from (Reversal(text, "restores", terms) for terms in restored if terms)
    if text.origin in ("reply", "commit", "plan") and text.turn.changes:
        done = (each for each in statements if "action" in each.cues)
        for sentence in dict.fromkeys(
            each.text for each in done if not each.cues.isdisjoint(("instead", "change", "removal"))
        ):
            yield from _given_up(text, sentence)


def adopted_by(quote: Quote) -> frozenset[str]:
    """The terms of what it chooses, without its reason and what it rejects or removes."""
    acting = [each for each in quote.sentences if not each.cues.isdisjoint(("action", "choice"))]
    terms: frozenset[str] = frozenset()
    is_choice = quote.source.typed or "only describes" in quote.features
    for sentence in acting or (quote.sentences if is_choice else ()):
        given_up = (each.terms for each in _given_up(quote.source, sentence.text))
        terms |= sentence.terms.difference(*given_up)
    return terms - terms_of(parts.reason(quote))


def is_latest_work(turn: Turn, later: Turn) -> bool:
    """Whether nothing was changed in the turns between them. Talk may have come between."""
    after = turn.following.and_following(3) if turn.following else ()
    return next((each for each in after if each is later or each.changes), None) is later


def _may_overturn(reversal: Reversal, quote: Quote) -> bool:
    """A quick look, which most pairs fail."""
    if reversal.source.event.ts <= quote.source.event.ts:
        return False
    named = len(reversal.terms & quote.terms) >= _NAMES * len(reversal.terms)
    return named or reversal.kind != "gives_up"


def _overturns(reversal: Reversal, quote: Quote, adopted: frozenset[str]) -> bool:
    turn, later = quote.source.turn, reversal.source.turn
    follows, shared = is_latest_work(turn, later), len(reversal.terms & quote.terms)
    redoes = turn is not later and not set(turn.paths).isdisjoint(later.paths)
    match reversal.kind:
        case "restores":
            removes = not quote.features.isdisjoint(("removal", "change", "unneeded"))
            return removes and shared >= max(1 if follows else 2, _NAMES * len(reversal.terms))
        case "prefers":
            return follows and redoes and bool(adopted) and shared > 0
        case "gives_up":
            named = len(reversal.terms & adopted) >= _NAMES * len(reversal.terms)
            repeats = len(reversal.others & adopted) > 0.6 * len(reversal.others) > 0
            is_order = reversal.source.origin == "prompt" and redoes
            is_specific = follows or is_order or (len(reversal.terms) > 1 and turn is not later)
            return named and is_specific and not repeats
        case "not_fixed":
            is_near = follows or (turn is later and quote.source.origin == "reply")
            # A committed fix may have been one of several that were needed.
            committed = "in commit" in quote.features or quote.measures.get(_COMMITTED, 0) > 0.5
            is_meant = not committed or reversal.source.origin == "reply"
            return is_near and is_meant and not _BUG.isdisjoint(quote.features)
        case "defers":
            return quote.source.origin == "plan" and shared >= max(2, len(reversal.terms) / 2)
        case "corrects":
            return follows and bool(adopted) and "cause" not in quote.features
        case "objects":
            return follows and bool(later.changes) and len(reversal.terms & adopted) >= 3
    if "cause" in quote.features:
        # What caused a fault stays true when other work is scrapped.
        return shared >= 5
    if turn is later:
        return shared >= 2
    is_recent = later.number - turn.number <= 3
    return shared >= (2 if is_recent else 5) or (follows and len(reversal.terms) < _BARE)


def _undone(quote: Quote, reverts: list[Event]) -> Event | None:
    """The step that undid the last of the edits that carried it out."""
    ts = quote.source.event.ts
    edits = parts.changes_for(quote)
    if "before change" in quote.features and "reported" not in quote.features:
        edits = [each for each in edits if each.ts >= ts][:1]
    undoing = {
        id: each for each in reverts if each.ts > ts for id in each.as_revert.get("edits", ())
    }
    return undoing[edits[-1].id] if edits and all(each.id in undoing for each in edits) else None


class History:
    """All that happened in some sessions that may overturn a decision."""

    def __init__(self, statements: dict[Text, list[Statement]], turns: list[Turn]) -> None:
        self._reversals = [each for item in statements.items() for each in _reversals_in(*item)]
        self._reverts = [each for turn in turns for each in turn.reverts]

    def _cause(self, quote: Quote) -> Reversal | Event | None:
        later = [each for each in self._reversals if _may_overturn(each, quote)]
        adopted = adopted_by(quote) if later else frozenset()
        said = next((each for each in later if _overturns(each, quote, adopted)), None)
        return said or (_undone(quote, self._reverts) if self._reverts else None)

    def overturned(self, quotes: list[Quote]) -> dict[Quote, Reversal | Event]:
        """Those that no longer stand, in the order given, each with what overturned it."""
        direct = {quote: cause for quote in quotes if (cause := self._cause(quote))}
        found = {}
        for quote in quotes:
            # Other wordings of an overturned decision, from before it was overturned, fall with it.
            alike = (
                cause
                for other, cause in direct.items()
                if quote.source.event.ts
                < (cause.source.event if isinstance(cause, Reversal) else cause).ts
                and overlap(quote.terms, other.terms) >= _ALIKE
                and other.source.turn.number - quote.source.turn.number <= 1
            )
            if cause := direct.get(quote) or next(alike, None):
                found[quote] = cause
        return found
