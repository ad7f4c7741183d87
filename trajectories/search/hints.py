"""Past decisions and fixes that are clearly relevant to a prompt. Usually there are none."""

from __future__ import annotations

from contextlib import suppress
from itertools import compress

from trajectories.errors import BadSettings
from trajectories.model import FOREIGN_SOURCE, Event, Trajectory
from trajectories.parse.words import STOP_WORDS
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.search import candidates, documents, keywords, ranking, vectors
from trajectories.search.database import WAITING, Index, IndexBusy, with_index
from trajectories.search.embedding import Embedder, embedder
from trajectories.search.query import parse
from trajectories.store import trajectories
from trajectories.store.events import of_type
from trajectories.story import decisions

_MOST = 3
_CONSIDERED = 12
_PROMPT_CHARACTERS = 600
#: A hook reads no more of the log than this into the index.
_RECORDS = 100
#: With more documents than this, a hook has time to weigh only the conclusions among them.
_WHOLE_RECORD_UP_TO = 20_000
_HINTED_TYPES = documents.CONCLUSIONS - {documents.TASK}
#: The score that a hint needs, with the model's evidence and without it.
_THRESHOLD, _KEYWORD_THRESHOLD = 3.2, 1.95
#: One sentence of a prompt was chosen for its score, so it needs this much more unless it asks why.
_SENTENCE_MARGIN = 0.4
#: And this share of its words must be in one document.
_SENTENCE_SHARE = 0.4
#: Shared words are chance unless the model finds the texts this similar. A fix is mostly a
#: command and paths, which much else resembles.
_SIMILAR, _SIMILAR_FIX = 0.4, 0.6
#: The words that it shares with the prompt must be as rare in total as this many of the rarest.
_SHARED_RARITY = 1.15
#: It must be nearly as good as the best thing in the record.
_CLOSE_TO_BEST = 0.94
#: Its name recurs in unrelated prompts.
_SLASH_COMMAND = regex(r"^/[\w:-]+(?=\s|$)")
_SENTENCE_END = regex(r"(?<=[.?!;])\s+|\n+|, (?=(?:but |so )?(?:why|how|what)\b)")


def _loaded_model(project: Project, index: Index) -> Embedder | None:
    with suppress(BadSettings):
        model = embedder(project, load=False)
        return model if model and vectors.made_by(index, model) else None
    return None


def _weigh(
    project: Project, index: Index, text: str, model: Embedder | None, own: str, margin: float = 0
) -> tuple[list[str], set[str]]:
    """The keys of the documents that score high enough, best first.

    And the words that the text shares with the likeliest document, even if that scores too low.
    """
    table = "conclusion" if index.state("documents") > _WHOLE_RECORD_UP_TO else "word"
    query = parse(index, text, project.now(), model.knows if model else None, table)
    # In a prompt, quotes and dates are seldom about the record.
    query.required, query.period = "", None
    question = model.embed_soon(query.text) if model and query.terms else None
    found = candidates.gather(index, query, keywords.outside(index, own), list)
    if found is None:
        return [], set()
    shared = found.has_term @ found.rarity * [type in _HINTED_TYPES for type in found.types]
    eligible = shared >= _SHARED_RARITY * found.top_rarity
    if not eligible.any():
        return [], set()
    vector = question.result() if question else None
    ranked = ranking.rank(index, found, query, vector, project.now())
    threshold = (_THRESHOLD if model else _KEYWORD_THRESHOLD) + margin
    clear = eligible & (
        ranked.score >= max(threshold, ranked.score[eligible].max() * _CLOSE_TO_BEST)
    )
    if vector is not None:
        needed = [_SIMILAR_FIX if type == "fix" else _SIMILAR for type in found.types]
        clear &= (ranked.signals["meaning"] >= needed) | (found.vector <= WAITING)
    keys = [found.keys[row] for row in ranked.order[clear[ranked.order]][:_CONSIDERED]]
    return keys, {term.word for term in compress(query.terms, found.has_term[shared.argmax()])}


def _count_in(sentence: str, words: set[str]) -> int:
    return sum(word in sentence.lower() for word in words)


def _clear_matches(project: Project, index: Index, prompt: str, warm: bool, own: str) -> list[str]:
    """For the whole prompt, or else for its most promising sentence. Chroma is never opened."""
    with suppress(IndexBusy):
        keywords.advance(project, index, _RECORDS, wait=0)
    model = _loaded_model(project, index) if warm else None
    with index.snapshot():
        keys, shared = _weigh(project, index, prompt, model, own)
        sentences = _SENTENCE_END.split(prompt.strip())
        if keys or not shared or len(sentences) == 1:
            return keys
        best = max(sentences, key=lambda each: _count_in(each, shared))
        # Weighing again doubles the hook's work, and most sentences have no chance.
        significant = [word for word in best.lower().split() if word not in STOP_WORDS]
        if _count_in(best, shared) < len(significant) * _SENTENCE_SHARE:
            return []
        margin = 0 if "why" in best.lower() else _SENTENCE_MARGIN
        return _weigh(project, index, best, model, own, margin)[0]


def _current(project: Project, events: list[Event]) -> list[Event]:
    """Swap each replaced decision for its successor, if an agent may be shown that."""
    keys = [each.id for each in decisions.standing(project.store, events)]
    current = {each.id: each for each in events}
    current |= documents.load(project, [key for key in keys if key not in current], "hint")
    return [current[key] for key in keys if key in current]


def _may_hint(project: Project, event: Event) -> bool:
    """A lesson marker is only a proposal, and a derived retrospective only a count.

    A written one repeats its trajectory's decisions and lessons, and is outdated once any is.
    """
    if event.type != "retrospective":
        return not (event.type == "lesson" and event.id.startswith("evt_"))
    # Late, because few prompts match a retrospective.
    from trajectories.lessons.delivery import has_invalid_lesson

    decided = of_type(project.store, event.trajectory, "decision", _CONSIDERED * 2)
    return not (
        event.as_retrospective.get("derived")
        or any(
            each.ts > event.ts for each in decisions.replaced_by(project.store, decided).values()
        )
        or has_invalid_lesson(project, event)
    )


def best_matches(
    project: Project, prompt: str, warm: bool, own: str
) -> list[tuple[Event, Trajectory | None]]:
    """Up to three, none of them foreign, replaced or from the trajectory `own`."""
    text = documents.without_folders(_SLASH_COMMAND.sub("", prompt[:_PROMPT_CHARACTERS]))
    keys = with_index(project, lambda index: _clear_matches(project, index, text, warm, own))
    loaded = documents.load(project, keys, "hint")
    hints: list[tuple[Event, Trajectory | None]] = []
    for event in _current(project, [loaded[key] for key in keys if key in loaded]):
        trajectory = trajectories.get(project.store, event.trajectory)
        foreign = event.source == FOREIGN_SOURCE or (trajectory and trajectory.foreign)
        # A retrospective says again what its trajectory's decisions say.
        repeats = any(
            (task.id if task else "") == event.trajectory
            and "retrospective" in (event.type, earlier.type)
            for earlier, task in hints
        )
        if not (foreign or repeats or (own and event.trajectory == own)) and _may_hint(
            project, event
        ):
            hints.append((event, trajectory))
        if len(hints) == _MOST:
            break
    return hints
