"""Which quotes can be decisions at all, and how likely each is to be one that matters."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from itertools import chain

from trajectories.parse.quotations import own_words
from trajectories.patterns import regex
from trajectories.story.prose import picks
from trajectories.story.prose.cues import Cues, sentence_cues
from trajectories.story.prose.quotes import PROBLEMS, REASONS, Quote, quotes_in
from trajectories.story.prose.texts import Text

_TENTATIVE = frozenset({"hedge", "proposal"})
#: An agent reports on chores along the way.
_NOT_IN_REPLIES = frozenset({"opens with docs", "opens with lint", "opens with process"})
_CHORES = frozenset({"tests", "docs", "lint", "process", "place", "you", "only describes"})
_CHORES |= {"paperwork", "before test change", "only tests changed", "only prose changed"}
#: With at most so many candidates, a session is short, and its texts are seldom repeated.
_FEW = 30
#: Work that follows from a proposal is done within so many turns.
_SOON = 2
_settles = Cues(settled="decided, chose, went with, going with, go with, opted, i tried, we tried")
_AGREES = regex(
    r"(?i)\W*(?:y(?:es|ea|eah|ep|up)?|ok(?:ay)?|sure|agreed|go ahead|do (?:it|that)|sounds good"
    r"|please do|let'?s do|proceed|go for it|makes sense)\b(?![^.!]{0,30}\b(?:but|not|instead)\b)"
)
#: A person's own instruction. Pasted logs and review comments do not begin like this.
_INSTRUCTS = regex(
    r"(?i)(?:(?:ok(?:ay)?|no|actually|please|just|wait|hm+|yes|(?:scrap|scratch|forget) that)\W+)*"
    r"(?:let'?s|we(?:'ll| will| must| decided|'re going)|i(?:'d rather| prefer| decided)"
    r"|use|keep|go with|switch|stick|don'?t|do not|never|always|drop|store|make)\b"
)
_LONGEST_INSTRUCTION = 500
_ASKS_TO_MERGE = regex(r"(?i)\b(?:rebase|merge conflicts?|(?:resolve|fix) (?:the )?conflicts)")
_MERGE_COMMIT = regex(r"Merge (?:branch |remote-tracking |pull request |\S+ into )")
_PROSE_FILES = (".md", ".mdx", ".txt", ".rst")
_TEST_FILE = regex(r"(?:^|[/_.-])(?:tests?|specs?)[/_.-]")
#: Two replies in three are shorter than this, and nearly all of those are narration.
_NARRATION = 200


def _circumstances(text: Text) -> set[str]:
    found = {f"in {text.origin}"}
    turn = text.turn
    if text.origin == "reply":
        if text.event is turn.replies[-1]:
            found.add("ends turn")
        if not turn.changes:
            found.add("no change")
        elif turn.changes[-1].ts >= text.event.ts:
            found.add("before change")
        next_change = next((each for each in turn.changes if each.ts >= text.event.ts), None)
        if next_change and any(map(_TEST_FILE.search, next_change.files)):
            found.add("before test change")
    paths = turn.paths
    if paths and all(path.endswith(_PROSE_FILES) for path in paths):
        found.add("only prose changed")
    if paths and all(map(_TEST_FILE.search, paths)):
        found.add("only tests changed")
    if turn.prompt and text.origin != "plan":
        asked = sentence_cues(turn.prompt.content[:200])
        found |= {f"asked about {name}" for name in asked & {"process", "lint", "harm", "docs"}}
    return found


def _is_merge(text: Text) -> bool:
    """How two branches were reconciled decides nothing new."""
    prompt = text.turn.prompt.content if text.turn.prompt else ""
    is_asked = len(prompt) < 120 and _ASKS_TO_MERGE.search(prompt)
    return bool(is_asked or _MERGE_COMMIT.match(text.markdown))


def _is_worth_reading(text: Text) -> bool:
    written = text.markdown
    if text.origin != "prompt" and _is_merge(text):
        return False
    if text.origin == "prompt":
        is_short = len(written) <= _LONGEST_INSTRUCTION and "?" not in written
        is_own = is_short and own_words(written, typed=True).strip() == written.strip()
        return is_own and bool(_INSTRUCTS.match(written))
    if text.origin == "reply" and len(written) < _NARRATION:
        cues = sentence_cues(written)
        return not (REASONS | PROBLEMS | {"choice", "attempt"}).isdisjoint(cues)
    if text.origin == "reply" and not any(each.changes for each in text.turn.and_following(_SOON)):
        return bool(_settles(written))
    return True


def quotes_of(text: Text) -> list[Quote]:
    """All quotes of a text, with the circumstances in which it was written."""
    if not _is_worth_reading(text):
        return []
    quotes = picks.quotes_in(text) if text.origin == "pick" else quotes_in(text)
    circumstances = _circumstances(text) if quotes else set()
    for quote in quotes:
        quote.features |= circumstances
    return quotes


def _decides(quote: Quote) -> bool:
    """Whether it may state a choice with its reason, or the cause of a fault."""
    features, origin = quote.features, quote.source.origin
    if origin == "pick":
        return True
    if "aside" in features or "given up" in features:
        return False
    if origin == "prompt":
        return not features.isdisjoint(("because", "instead", "so"))
    if origin == "reply" and not _NOT_IN_REPLIES.isdisjoint(features):
        return "choice" in features and _TENTATIVE.isdisjoint(features)
    if origin == "commit":
        return "opens with process" not in features or "because" in features
    return _TENTATIVE.isdisjoint(features)


def _is_plain(quote: Quote) -> bool:
    """Whether it says outright what was done and why, which needs no further sign."""
    features = quote.features
    if quote.source.origin == "pick":
        acted_on = any(each.changes for each in quote.source.turn.and_following(1))
        return acted_on or not REASONS.isdisjoint(features)
    # Where to put a function or what to call it is decided in passing, and is no matter.
    if "`" in quote.text and features.isdisjoint(("instead", "cause", "with fix", "harm")):
        return False
    acts = "action" in features or "choice" in features
    why = not features.isdisjoint(("because", "cause", "with fix", "explains much"))
    why = why or len(REASONS & features) > 1 or features >= {"so", "harm"}
    return acts and why and (_CHORES.isdisjoint(features) or features >= {"because", "instead"})


def candidates(quotes: list[Quote]) -> list[Quote]:
    """Those of one session that may be decisions, with the measures that are quick to take."""
    found = list(filter(_decides, quotes))
    rivals = math.log(max(len(found), 10) / 50) / 2
    for quote in found:
        quote.is_plain = len(found) <= _FEW and _is_plain(quote)
        quote.measures = {
            "length": len(quote.text) / 200,
            "code": min(quote.text.count("`"), 16) / 8,
            "commas": min(quote.text.count(", ") + quote.text.count("; "), 8) / 4,
            "rivals": rivals,
            "work": math.log(min(len(quote.source.turn.changes), 30) + 1) / 2,
            "text length": math.log(max(len(quote.source.markdown), 200) / 1000) / 2,
        }
    return found


def _reports(text: Text) -> bool:
    """Whether it tells what was done, and not what is about to be."""
    closes = text.origin == "reply" and text.event is text.turn.replies[-1]
    return closes or text.origin in ("commit", "pull_request")


def _add_echoes(quote: Quote, texts: list[Text]) -> None:
    terms, ts = quote.terms, quote.source.event.ts
    enough = max(4, len(terms) / 2)
    for other in texts:
        if len(terms & other.terms) >= enough and other is not quote.source:
            quote.features.add("echo")
            if other.origin in ("commit", "pull_request"):
                quote.features.add("echo in commit")
            soon = other.event.ts > ts and other.turn.number - quote.source.turn.number <= _SOON
            if soon and other.turn.changes and _reports(other):
                quote.features.add("echo with change")


def _was_taken_up(quote: Quote) -> bool:
    """What an agent says without changing anything is a proposal, until work follows from it."""
    if "no change" not in quote.features or "echo with change" in quote.features:
        return True
    if quote.features >= {"choice", "action"} and quote.features.isdisjoint(("would", "listed")):
        return True
    after = quote.source.turn.following
    agreed = after and after.changes and after.prompt and _AGREES.match(after.prompt.content[:200])
    return bool(agreed) and "listed" not in quote.features and len(quote.source.markdown) < 2500


def in_context(quotes: list[Quote], texts: list[Text]) -> list[Quote]:
    """Those that were taken up, measured against the other texts of their session.

    What matters is said more than once: in a plan, in the closing summary, in the commit.
    """
    texts = [text for text in texts if len(text.markdown) > 100] if quotes else []
    uses = Counter(chain.from_iterable(text.terms for text in texts))
    shared = {quote: sum(math.log(uses[term] or 1) for term in quote.terms) for quote in quotes}
    most = max(shared.values(), default=0) or 1
    for quote in quotes:
        _add_echoes(quote, texts)
        features = quote.features
        if "in reply" in features:
            if "ends turn" not in features and "echo with change" not in features:
                features.add("said in passing")
            if "ends turn" in features and "no change" not in features:
                features.add("closing summary")
        quote.measures |= {"terms": len(quote.terms) / 10, "central": 2 * shared[quote] / most}
    return list(filter(_was_taken_up, quotes))


def values_of(quote: Quote) -> dict[str, float]:
    """What the weights apply to."""
    return dict.fromkeys(("base", *quote.features), 1.0) | quote.measures


def rate(quote: Quote, weights: Mapping[str, float]) -> float:
    total = math.fsum(weights.get(name, 0) * value for name, value in values_of(quote).items())
    quote.score = 1 / (1 + math.exp(-total))
    return quote.score
