"""The outcome of some work, put together from quotes: why it was done, and what it changed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, takewhile

from msgspec import Struct

from trajectories.model import Event
from trajectories.parse.markdown import sentences
from trajectories.story.prose import scoring
from trajectories.story.prose.accounts import Account, opening, sums_up_list
from trajectories.story.prose.actions import is_action
from trajectories.story.prose.circumstances import is_for_reviewers
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.quotes import Quote
from trajectories.story.prose.reports import Reports
from trajectories.story.prose.scoring import Weights
from trajectories.story.prose.texts import Text
from trajectories.story.prose.weights import WEIGHTS
from trajectories.story.turns import whole_size

#: Introduces what was changed after the main report was written.
LATER = "Later:"
#: The score that a problem needs, and what it gains if the main report states it.
_PROBLEM, _OWN_PROBLEM = 0.5, 1.3
#: What a problem gains by each further sentence.
_FULLER = 0.12
#: With a line of this score as a problem, the report needs no other.
_STATED = 0.4
#: The score that a sentence on the whole work needs, beside a report and with none.
_GIST, _ONLY_GIST = 0.35, 0.16
#: By how much that sentence must beat the report's own.
_GIST_GAIN = 1.3
#: What a line of another report needs, by the share of the work that the report tells of.
_OTHER_LINE = {0.25: 0.33, 0.08: 0.5, 0: 0.62}
#: Without a line on other work in its files, the main report is out of date or has no subject.
_SAME_FILES = 0.15
_MOST_OTHERS, _MOST_PARAGRAPHS = 3, 2
_COMMIT_GAIN = 1.25
#: Below this share of the work, the best report gives only one line.
_SMALL_PART = 0.15
#: An outcome shorter than this says little more than a title.
_FULL = 120
#: The share of a quote's terms from which it only repeats the rest. A problem shares more with
#: its remedy, and less with another telling of itself.
_REPEATS, _PROBLEM_REPEATS, _SAME = 0.55, 0.85, 0.4
#: How much of the title a paragraph has if it is about the work as a whole.
_NAMES_WORK = 0.5


class Quotation(Struct):
    text: str
    #: pull_request, commit, reply, answer (a reply where nothing changed), model or todo.
    source: str
    events: list[str]


def joined(lines: list[str]) -> str:
    """Paragraphs, and items that start with a dash, as Markdown."""
    runs = groupby(filter(None, lines), key=lambda line: line.startswith("- "))
    return "\n\n".join(("\n" if is_list else "\n\n").join(run) for is_list, run in runs)


def gist_of(outcome: str) -> str:
    """One sentence. An outcome may open with the problem, and name its change afterwards."""
    said = [each for line in outcome.splitlines() for each in sentences(line.removeprefix("- "))]
    return next(filter(is_action, said), said[0])


def _rank(account: Account) -> tuple[bool, float]:
    """A commit tells what was kept, and was written to be read alone."""
    origin = account.source.origin
    return origin == "pull_request", account.score * (_COMMIT_GAIN if origin == "commit" else 1)


def _is_new(quote: Quote, told: list[Quote], repeats: float = _REPEATS) -> bool:
    said = frozenset().union(*(each.terms for each in told))
    return not any(map(quote.repeats, told)) and len(quote.terms & said) < repeats * len(
        quote.terms
    )


def _title_covered(quote: Quote) -> float:
    return quote.measures.get("title covered", 1)


def _is_titled(quote: Quote) -> bool:
    """Whether it is about the work as a whole."""
    return _title_covered(quote) >= _NAMES_WORK


def _tells_of_same_work(one: Text, other: Text) -> bool:
    """A pull request tells of all before it, and a commit may be asked for in the next turn."""
    if other.origin == "pull_request" and one.event.ts <= other.event.ts:
        return True
    first, second = sorted((one.turn, other.turn), key=lambda each: each.number)
    is_near = first is second or (first.following is second and not second.paths)
    return is_near and not one.origin == other.origin == "commit"


def _has_same_files(one: Text, other: Text) -> bool:
    return one.turn is not other.turn and not set(one.turn.paths).isdisjoint(other.turn.paths)


def _others(main: Account, accounts: list[Account]) -> list[Quote]:
    """The best lines of the reports on other work, oldest first."""
    used = [main]
    chosen: list[Quote] = []
    for account in sorted(accounts, key=lambda each: -each.score):
        told = main.lines + chosen
        is_thin = sum(len(each.text) for each in told) < _FULL
        repeats = any(_tells_of_same_work(account.source, each.source) for each in used)
        if account is main or (repeats and not is_thin):
            continue
        share = 1 if is_thin else account.measures["share of work"]
        least = next(score for size, score in _OTHER_LINE.items() if share >= size)
        if share >= max(_OTHER_LINE) and _has_same_files(account.source, main.source):
            least = _SAME_FILES
        most = min(
            1 + (share >= max(_OTHER_LINE)), _MOST_OTHERS + (len(main.lines) == 1) - len(chosen)
        )
        new = (e for e in account.lines if _is_new(e, told) and not opening(e).refers_back)
        # A weak line is of use only if it says what was done.
        values = {e: e.score for e in new if "action" in e.features or e.score >= _GIST}
        if lines := scoring.without_repeats(values, least, most):
            used.append(account)
            chosen += [each for each in account.lines if each in lines]
    return sorted(chosen, key=lambda each: each.source.event.ts)


def _problem(quotes: list[Quote], main: Account | None, told: list[Quote]) -> list[Quote]:
    def value(quote: Quote) -> float:
        # A plan that was carried out says why under such a heading, whatever the wording.
        is_context = quote.features >= {"in plan", "under context", "opens", "starts paragraph"}
        score = (
            max(quote.score, _PROBLEM) if is_context and quote.source.turn.paths else quote.score
        )
        # Its first sentence often only sets the scene.
        score *= 1 + _FULLER * (len(quote.sentences) - 1)
        return score * (_OWN_PROBLEM if main and quote.source is main.source else 1)

    # A description that opens with a paragraph says why in its own way.
    if main and main.source.origin == "pull_request" and not opening(main.lines[0]).block.listed:
        return []
    if any(value(each) >= _STATED and any(map(each.repeats, told)) for each in quotes):
        return []
    earlier = (each for each in quotes if not main or each.source.event.ts <= main.source.event.ts)
    explaining = [each for each in told if "opens with action" not in each.features]
    new = (
        e for e in earlier if _is_new(e, told, _PROBLEM_REPEATS) and _is_new(e, explaining, _SAME)
    )
    # What was said of other people's work, as in a review, is not what this work set right.
    values = {
        each: value(each) for each in new if "no change" not in each.features or _is_titled(each)
    }
    return scoring.without_repeats(values, _PROBLEM, 1)


def _gist(quotes: list[Quote], told: list[Quote], title: str) -> list[Quote]:
    """A sentence on the work as a whole, where the report goes straight to the details."""
    if not told:
        return scoring.without_repeats({each: each.score for each in quotes}, _ONLY_GIST, 1)
    own = max((each.score for each in quotes if any(map(each.repeats, told))), default=0)
    named = terms_of(title)
    new = (each for each in quotes if len(each.terms - named) > 1 and _is_new(each, told))
    return scoring.without_repeats({e: e.score for e in new}, max(_GIST, own * _GIST_GAIN), 1)


def _as_list(line: Quote) -> list[str]:
    """A sentence that was completed by its list gets that list back."""
    lead_in, end, items = line.text.partition(opening(line).block.text[-20:])
    if "with list" not in line.sentences[-1].cues or not items:
        return [line.text]
    return [lead_in + end, *(f"- {each}" for each in items.strip().removesuffix(".").split("; "))]


def _items(lines: list[Quote]) -> list[str]:
    """Those that took their subject from one label share it again."""
    found: list[str] = []
    for line in lines:
        label, _, rest = line.text.partition(": ")
        if "labelled" in line.features and found and found[-1].startswith(f"- {label}: "):
            found[-1] += f" {rest}"
        else:
            found.append(f"- {line.text}")
    return found


def _arranged(lines: list[Quote], earlier: list[Quote]) -> list[str]:
    """The paragraphs that open the report stay paragraphs, and the rest is a list."""
    if len(lines) == 1 and not earlier:
        return _as_list(lines[0])
    if lines[0].source.origin == "pull_request":
        return [f"- {each.text}" if opening(each).block.listed else each.text for each in lines]
    if len(lines) > 2 and not opening(lines[-1]).block.listed and opening(lines[0]).block.listed:
        # A report may list its edits first, and then say what they come to.
        *details, last = lines
        if _title_covered(last) >= max(2 * _NAMES_WORK, *map(_title_covered, details)):
            lines = [last, *details]
    leading = list(takewhile(lambda each: not opening(each).block.listed, lines[:_MOST_PARAGRAPHS]))
    if earlier and not any(map(_is_titled, leading)):
        leading = []
    rest = lines[len(leading) :]
    ends = [rest.pop().text] if rest and sums_up_list(opening(rest[-1])) else []
    return [*(each.text for each in leading), *_items(earlier + rest), *ends]


def quoted_outcome(
    events: list[Event], title: str, refused: Sequence[str] = (), weights: Weights = WEIGHTS
) -> Quotation | None:
    """`events`: oldest first, with the excerpts of edits and of the calls that hold prose."""
    reports = Reports(events, title, refused)
    accounts = reports.accounts(weights)
    main = max(accounts, key=_rank, default=None)
    if main and main.measures["share of work"] < _SMALL_PART and len(accounts) > _MOST_OTHERS:
        # No report tells of much of the work, so the details of one would mislead.
        main.lines = [max(main.lines, key=lambda each: each.score + _title_covered(each))]
    has_changes = bool(whole_size(events))
    lines, others = (main.lines, _others(main, accounts)) if main else ([], [])
    if (not main or main.source.origin == "reply") and not (has_changes and reports.is_english):
        lines, others = reports.answer(main), []
    # The page has its title already.
    lines = [e for e in lines if not e.terms or not e.terms <= terms_of(title)] or lines
    problem = _problem(reports.standing("problem", weights), main, lines + others)
    # What was written for reviewers has its own way of opening.
    is_whole = main and is_for_reviewers(main.source) and main.measures["share of work"] > 0.5
    gists = [] if is_whole else reports.standing("gist", weights)
    gist = _gist(gists, problem + lines + others, title)
    quotes = [*problem, *gist, *lines, *others]
    if not quotes:
        return None
    parts = [each.text for each in (*problem, *gist)]
    if lines:
        later = [each for each in others if each.source.event.ts > lines[0].source.event.ts]
        parts += _arranged(lines, [e for e in others if e not in later])
        parts += [LATER, *(f"- {each.text}" for each in later)] if later else []
    source = main.source.origin if main else "reply"
    if source == "reply" and not has_changes:
        source = "answer"
    ids = dict.fromkeys(each.source.event.id for each in quotes)
    return Quotation(joined(parts), source, list(ids))
