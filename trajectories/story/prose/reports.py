"""The quotes that may say what some work changed, why it was needed, and what it is as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from trajectories.model import Event
from trajectories.patterns import regex
from trajectories.story.lines import quiet_commits
from trajectories.story.prose import circumstances, scoring
from trajectories.story.prose.accounts import (
    Account,
    accounts_of,
    opening,
    sums_up_list,
    within_limits,
)
from trajectories.story.prose.edits import Edits
from trajectories.story.prose.quotes import MOST_SENTENCES, Quote, Run, runs_to
from trajectories.story.prose.reversals import History, is_certain
from trajectories.story.prose.scoring import Weights
from trajectories.story.prose.session import Session
from trajectories.story.prose.statements import Statement, lines_of_request, statements_in
from trajectories.story.prose.texts import Text, changes_of, reads, texts_in
from trajectories.story.turns import is_own

_SHORTEST = 15
#: For each question: the longest quote, and how many of a text's paragraphs and items are read.
_LIMITS = {"change": (480, 60), "problem": (520, 8), "gist": (330, 6)}
#: Of a long trajectory, only so many texts are read for each question, among them the last few.
_MOST_TEXTS, _LAST = 24, 4
#: Shorter replies in the middle of a turn hold no diagnosis, and no summary.
_DIAGNOSIS, _SUMMARY = 120, 400
#: How many paragraphs and items of an answer are its opening.
_ANSWER = 3
#: The score below which a quote is never used.
_LEAST = 0.08
#: From this chance of being out of date, a quote is left out, or is if anything contradicts it.
_RISK, _DOUBTED_RISK = 0.35, 0.12
_TALK = frozenset({"you", "dialogue", "hedge"})
_ENGLISH = regex(
    r"(?i)\b(?:the|and|with|now|for|that|this|of|are|is|it|has|have|from|about|all|[a-z]{3,}ed)\b"
)
_RECAP = regex(
    r"(?i)summary of (?:the |all |what )?(?:changes|w(?:as|e|hat)|work|fix)|changes (?:I )?made"
    r"|changes (?:so far|to)|what (?:I|we|was) (?:did|done|changed|implemented|built)"
)


def _standing_texts(texts: list[Text], events: list[Event]) -> Iterator[Text]:
    """Each commit's message once, and none of a commit that was rewritten or is other work."""
    subjects = {each.content for each in events if each.type == "commit"}
    opened = {
        each.as_pull_request.get("url") for each in events if each.as_pull_request.get("title")
    }
    quiet, seen = {each.id for each in quiet_commits(events)}, set()
    for text in texts:
        if text.origin == "commit":
            subject, _, body = text.markdown.partition("\n")
            stands = subject in subjects or text.event.id in quiet
            if not stands or not body.strip() or subject in seen:
                continue
            seen.add(subject)
        # One that was only edited here describes earlier work too.
        elif (
            text.origin == "pull_request"
            and subjects
            and text.event.as_pull_request.get("url") not in opened
        ):
            continue
        yield text


def _may_report(text: Text, changes: list[Event]) -> bool:
    """A summary may come a turn late, or an edit early. With no change, an answer stands for it."""
    if text.origin != "reply" or circumstances.is_report(text):
        return circumstances.is_report(text)
    if text.turn.changes:
        return text.turn.changes[0].ts <= text.event.ts and len(text.markdown) > _SUMMARY
    recaps = changes and text.event.ts >= changes[0].ts and _RECAP.search(text.markdown, 0, 300)
    return circumstances.closes_turn(text) and bool(recaps or not changes)


def _is_one_part(run: Run) -> bool:
    """Whether it stays in one paragraph or item, but for a paragraph that needs the one before."""
    return all(
        later.block is earlier.block or (later.refers_back and not later.block.listed)
        for earlier, later in pairwise(run)
    )


def _runs_to(last: Statement, question: str) -> Iterator[Run]:
    yield from runs_to(last)
    if question == "change" and sums_up_list(last):
        yield (last,)


class Reports:
    def __init__(self, events: list[Event], title: str, refused: Sequence[str] = ()) -> None:
        """`refused`: decisions that a person dismissed or reworded, as they were read."""
        self._refused = refused
        read = [e for e in events if reads(e) or (e.type == "commit" and is_own(e))]
        texts, turns = texts_in(read)
        texts = list(_standing_texts(texts, events))
        self._session = session = Session(texts, Edits(changes_of(turns)), title)
        self._statements: dict[Text, list[Statement]] = {}
        public = [each for each in texts if each.origin != "pick" and not each.typed]
        public = [each for each in public if each.origin != "prompt"]
        reports = [each for each in public if _may_report(each, session.changes)]
        openings = [e for e in public if circumstances.is_report(e) or circumstances.opens_work(e)]
        explaining = [
            each for each in public if len(each.markdown) >= _DIAGNOSIS or each.origin == "plan"
        ]
        #: For each question, the quotes that may answer it.
        self.quotes = {
            "change": list(self._quotes(reports, "change")),
            "problem": [
                each
                for each in self._quotes(explaining, "problem")
                if "opens with action" not in each.features
                if "introduces" not in each.features or "with list" in each.features
            ],
            "gist": [
                each
                for each in self._quotes(openings, "gist")
                if "action" in each.features and len(each.sentences) < MOST_SENTENCES
            ],
        }
        self._history = History({each: self._statements.get(each, []) for each in texts}, turns)

    def _largest(self, texts: list[Text]) -> list[Text]:
        """The last few, which tell how the work ended, and those that tell of the most changes."""
        if len(texts) <= _MOST_TEXTS:
            return texts
        earlier, changes = texts[:-_LAST], self._session.changes
        ranked = sorted(earlier, key=lambda each: -circumstances.told_of(each, changes))
        return [each for each in earlier if each in ranked[: _MOST_TEXTS - _LAST]] + texts[-_LAST:]

    def _quotes(self, texts: list[Text], question: str) -> Iterator[Quote]:
        longest, blocks = _LIMITS[question]
        for text in self._largest(texts):
            if text not in self._statements:
                self._statements[text] = statements_in(text)
            if text.origin == "pull_request":
                lines = lines_of_request(text)[:blocks] if question == "change" else []
                yield from (self._session.quote((each,)) for each in lines)
                continue
            # A page has the subjects of its commits already.
            first = int(text.origin == "commit" and question != "gist")
            early = (each for each in self._statements[text] if each.number < blocks)
            for run in (run for each in early for run in _runs_to(each, question)):
                fits = _SHORTEST <= sum(len(each.text) for each in run) <= longest
                if fits and run[0].number >= first and _is_one_part(run):
                    yield self._session.quote(run)

    def standing(self, question: str, weights: Weights) -> list[Quote]:
        """Those that may be good enough and still hold, rated."""
        scoring.rate(self.quotes[question], question, weights)
        likely = [
            each
            for each in self.quotes[question]
            if each.score >= _LEAST or circumstances.is_for_reviewers(each.source)
        ]
        overturned = self._history.overturned(likely)

        def holds(quote: Quote) -> bool:
            if quote.source.origin == "reply" and not _TALK.isdisjoint(quote.features):
                return False
            if any(each.text[:-1] in words for words in self._refused for each in quote.sentences):
                return False
            if quote in overturned:
                return not is_certain(quote, overturned[quote]) and quote.risk < _DOUBTED_RISK
            return quote.risk < _RISK or quote.source.origin == "pull_request"

        return list(filter(holds, likely))

    @property
    def is_english(self) -> bool:
        """Whether the cues can tell anything of its reports."""
        said = self.quotes["change"]
        return not said or any(_ENGLISH.search(each.text) for each in said)

    def answer(self, best: Account | None) -> list[Quote]:
        """The opening of that reply, or of the last one, where there is nothing to choose by."""
        found = self.quotes["change"]
        own = (each for each in found if each.source is (best or found[-1]).source)
        starts = (
            e for e in own if "starts paragraph" in e.features and _TALK.isdisjoint(e.features)
        )
        return within_limits(list({opening(e).number: e for e in starts}.values()), _ANSWER)

    def accounts(self, weights: Weights) -> list[Account]:
        """One for each report, rated for how well it tells of the whole work."""
        lines = self.standing("change", weights)
        if self._session.changes:
            # What a turn with no change only describes is mostly other work, as in a review.
            lines = [e for e in lines if "action" in e.features or "no change" not in e.features]
        found = accounts_of(self._session, lines)
        for account in found:
            account.score = scoring.chance(account, weights.get("account", {}))
        return found
