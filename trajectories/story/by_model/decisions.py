"""A model's decisions, in place of the quoted ones of the chapters that it answered."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from trajectories.model import Event, event_id
from trajectories.parse.markdown import sentences
from trajectories.story.by_model.answers import Answer, Claim
from trajectories.story.prose import Finding, parts, reversals, same_matter
from trajectories.story.prose.candidates import statements_of
from trajectories.story.prose.cues import sentence_cues
from trajectories.story.prose.matters import terms_of
from trajectories.story.prose.quotes import Quote
from trajectories.story.prose.sentences import Sentence
from trajectories.story.prose.texts import Text, texts_in

#: The share of the words for a replaced choice that the earlier decision must have.
_NAMES = 0.7
#: With this many terms in common, two decisions from one event are about one matter.
_SAME_SOURCE = 3


def _quote(claim: Claim, answer: Answer, texts: dict[str, Text]) -> Quote | None:
    """As if its last source had said it as the chapter ended, so that the reader's rules apply."""
    source = next((texts[id] for id in reversed(claim.cites) if id in texts), None)
    if source is None:
        return None
    source = replace(source, event=replace(source.event, ts=answer.end))
    run = [Sentence(each, sentence_cues(each), refers_back=False) for each in sentences(claim.text)]
    return Quote(source, run, set().union(*(each.cues for each in run)))


def _finding(claim: Claim, answer: Answer, event: Event, files: list[str]) -> Finding:
    return Finding(
        id=event_id("derived", answer.id, claim.text),
        kind="choice",
        text=claim.marked,
        rejected=parts.rejected_in(claim.text),
        files=files,
        source=event.id,
        sources=[*claim.cites, answer.id],
        origin="model",
        ts=event.ts,
        session=event.session,
        agent=event.agent,
        typed=claim.typed,
    )


def _written(answers: list[Answer], events: list[Event]) -> Iterator[tuple[Answer, Claim, Finding]]:
    """Less those that something after their chapter overturned, which the model could not know."""
    texts, turns = texts_in(events)
    by_id, text_of = {each.id: each for each in events}, {each.event.id: each for each in texts}
    later = [each for each in texts if each.event.ts > answers[0].end]
    history = reversals.History({each: statements_of(each) for each in later}, turns)
    changed = list(dict.fromkeys(p for turn in turns for each in turn.changes for p in each.files))
    for answer in answers:
        for claim in answer.decisions:
            quote = _quote(claim, answer, text_of)
            if quote and history.overturned([quote]):
                continue
            cited = [by_id[id] for id in claim.cites if id in by_id]
            # A commit that an import linked has no session.
            event = max(cited, key=lambda each: (bool(each.session), each.ts))
            files = parts.files(quote, changed) if quote else []
            yield answer, claim, _finding(claim, answer, event, files)


def _is_replaced(old: Finding, claim: Claim) -> bool:
    named = terms_of(claim.replaces)
    adopted = terms_of(old.text) - terms_of(old.rejected)
    return bool(named) and len(named & adopted) >= _NAMES * len(named)


def _is_settled(claim: Claim, events: list[Event], as_read: dict[str, str]) -> bool:
    """Whether a stated decision, or a quoted one that a person corrected, has its matter."""
    for event in events:
        raw = event.as_decision
        said = f"{event.content} {raw.get('reasoning', '')} {as_read.get(event.id, '')}"
        is_corrected = "corrected" in raw and raw.get("derived") != "model"
        shared = terms_of(said) & terms_of(claim.text)
        if is_corrected and raw.get("readFrom") in claim.cites and len(shared) >= _SAME_SOURCE:
            return True
        is_stated = event.type == "decision" and "derived" not in raw
        if (is_stated or is_corrected) and same_matter(said, claim.text):
            return True
    return False


def with_answers(
    quoted: list[Finding], answers: list[Answer], sources: list[Event], found: list[Event]
) -> list[Finding]:
    """`sources`: the events that the reader was given. `found`: all, with people's corrections."""
    decided = [each for each in found if each.type == "decision" or "corrected" in each.raw]
    corrected = {each.id for each in decided if "corrected" in each.raw}
    as_read = {each.id: each.text for each in quoted}
    settled = {id for each in answers for id in each.settled}
    dead_ends = [each for each in quoted if each.kind == "dead_end"]
    kept = [
        each
        for each in quoted
        if each.kind != "dead_end" and (each.source not in settled or each.id in corrected)
    ]
    for answer, claim, new in _written(answers, sources):
        if _is_settled(claim, decided, as_read):
            continue
        for old in kept:
            if old.ts < answer.start and not old.replaced_by and _is_replaced(old, claim):
                old.replaced_by = new.id
        # Of two on one matter the later chapter's stands, as it knows more.
        kept = [
            old
            for old in kept
            if old.replaced_by == new.id
            or old.id in corrected
            or answer.id in old.sources
            or old.ts > answer.end
            or not same_matter(old.text, claim.text)
        ]
        kept.append(new)
    return sorted([*kept, *dead_ends], key=lambda each: each.ts)
