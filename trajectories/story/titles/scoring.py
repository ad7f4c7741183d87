"""Ranking candidates by weighted cues: where each stands, its wording, and the terms it has."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from trajectories.model import TYPED_PLAN
from trajectories.parse.branch_names import topic_in_branch
from trajectories.parse.topics import capitalized
from trajectories.parse.words import split_humps
from trajectories.patterns import regex
from trajectories.story.prose.matters import terms_of
from trajectories.story.titles.candidates import Candidate
from trajectories.story.titles.phrases import LENGTH
from trajectories.story.titles.verbs import CHANGING, PRESENT, STUDYING, VERBS
from trajectories.story.titles.wording import excess_length, first_word, form_of, terms
from trajectories.story.titles.work import Work

Cues = dict[str, float]
#: This many of the best are also tried after the topic of the branch.
_JOINED = 6
#: That topic must add a term that matters this much, beside the one that matters most.
_TELLING = 0.3
_MAY_LACK_TOPIC = ("commit", "summary", "prompt")
_SPOKEN_OR_BRANCH = ("summary", "prompt", "branch")
_VAGUE_START = regex(r"^(?:(?:improve|better|refactor|update)(?:d|ed|ing)? )+| \d$")
#: An id, or the words of a sentence.
_NO_NAME = regex(r"\d\w|\w\d|\b(?:to|with|for|of|in|on|by|too|and|not|better)\b")
_VERB_TERMS = terms_of(" ".join(VERBS))


def total(cues: Cues, weights: Cues) -> float:
    return sum([weights.get(name, 0) * value for name, value in cues.items()])


def term_cues(work: Work, candidates: list[Candidate]) -> dict[str, Cues]:
    """For each term of the candidates, where the record uses it."""
    texts = [*(each.text for each in candidates), _topic(work.branch)]
    counts = Counter(term for text in texts for term in terms_of(text))
    topical, most = terms(" ".join(texts)), len(texts) + 1
    found: dict[str, Cues] = {
        term: {
            "base": 1,
            "in candidates": math.log1p(count) / math.log(most),
            "filler": term not in topical,
            "verb": term in _VERB_TERMS,
        }
        for term, count in counts.items()
    }
    places = work.uses()
    named = (each for each in candidates if each.source in ("plan", TYPED_PLAN))
    places["in plan"] = {t: c.share for c in named for t in terms_of(c.text)}
    for place, amounts in places.items():
        for term in found.keys() & amounts.keys():
            found[term][place] = amounts[term]
    return found


def importance(found: dict[str, Cues], weights: Cues) -> Cues:
    """For each term, the chance that a good title has it."""
    return {term: 1 / (1 + math.exp(-total(cues, weights))) for term, cues in found.items()}


def _coverage(text: str, chances: Cues, best: list[float]) -> Cues:
    own = sorted([chances.get(term, 0) for term in terms_of(text)], reverse=True) or [0]
    return {
        "best term": own[0] / best[0],
        "best terms": sum(own[:3]) / sum(best[:3]),
        "covers": sum(own) / sum(best),
        "mean term": sum(own) / len(own) / best[0],
        "other terms": min(sum(each < best[0] / 10 for each in own), 6) / 3,
        "few terms": max(4 - len(own), 0) / 2,
    }


def _topic(branch: str) -> str:
    """Its words, if they name a thing and not a change."""
    topic = topic_in_branch(branch)
    topic = _VAGUE_START.sub("", topic if " " in topic else split_humps(topic).lower())
    is_thing = first_word(topic) not in CHANGING and first_word(topic) not in PRESENT
    is_name = topic.count(" ") < 4 and not _NO_NAME.search(topic)
    return capitalized(topic) if is_thing and is_name else ""


def _after_topic(topic: str, title: Candidate, chances: Cues) -> Iterator[Candidate]:
    """A title may say what was done without saying to what."""
    if (
        title.source not in _MAY_LACK_TOPIC
        or ":" in title.text
        or first_word(title.text) not in VERBS
    ):
        return
    text = f"{topic}: {title.text[0].lower()}{title.text[1:]}"
    named, own, most = terms(topic), terms_of(title.text), max(chances.values(), default=1)
    added = sorted(chances[term] / most for term in named - own)
    if added and added[-1] > _TELLING and named.isdisjoint(own) and len(text) <= LENGTH:
        cues = {
            "topic": 1,
            "topic adds": added[-1],
            "topic strays": 1 - added[0],
            "topic length": topic.count(" ") / 3,
            "needs no topic": title.cues["covers"],
            "long": excess_length(text),
        }
        yield Candidate(text, title.source, title.event, title.share, title.cues | cues)


def _is_last_resort(title: Candidate) -> bool:
    """A chore is a fair title only where it was what the person asked for, and all of the work."""
    is_the_task = "on branch" in title.cues or (
        title.cues.get("first request") and title.share == 1
    )
    is_one_step = "numbered step" in title.cues and title.share < 0.5
    is_chat = "of the chat" in title.cues and title.source in _SPOKEN_OR_BRANCH
    misleads = is_chat or "other work" in title.cues or title.text.endswith("…")
    return misleads or is_one_step or ("chore" in title.cues and not is_the_task)


def ranked(
    work: Work, candidates: list[Candidate], chances: Cues, weights: Cues
) -> list[Candidate]:
    """The best first, each with all its cues. Chores are left out if there is anything else."""
    best = sorted(chances.values(), reverse=True)[:6] or [1]
    for each in candidates:
        each.cues |= form_of(each.text) | _coverage(each.text, chances, best)
        each.cues |= {"share": each.share, "small part": max(1 - each.share * 4, 0)}
        if each.source in ("summary", "prompt"):
            each.cues["spoken, much work"] = work.scale
        # A review that led to changes is named by those.
        if work.has_code and each.source in _SPOKEN_OR_BRANCH and first_word(each.text) == "review":
            each.cues["other work"] = 1
        if first_word(each.text) in STUDYING:
            each.cues["study that changed code"] = 0 if work.is_documents else work.scale
    usable = [each for each in candidates if not _is_last_resort(each)] or candidates
    found = sorted(usable, key=lambda each: -total(each.cues, weights))
    topic = _topic(work.branch)
    joined = [new for each in found[:_JOINED] for new in _after_topic(topic, each, chances)]
    for each in joined:
        each.cues |= _coverage(each.text, chances, best)
    top = sorted(found[:_JOINED] + joined, key=lambda each: -total(each.cues, weights))
    return top + found[_JOINED:]
