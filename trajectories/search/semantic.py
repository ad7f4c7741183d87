"""The half of a search that goes by meaning. Whatever fails here, keywords still answer."""

from __future__ import annotations

from typing import NamedTuple

from trajectories.errors import BadSettings
from trajectories.project import Project
from trajectories.search import vectors
from trajectories.search.database import Condition, Index
from trajectories.search.embedding import Embedder, Vector, embedder
from trajectories.search.model_files import model_name, obstacle
from trajectories.text import count

_NEAREST = 100
#: Chroma's own filters are slow, so more is asked of it and filtered here.
_NEAREST_FILTERED = 400
#: Asked for just 100, Chroma misses 8 of the nearest. With these to spare it misses under one, and
#: so agrees with a search that compares every vector.
_SPARE = 300
#: A filter that leaves no more documents than this has every one of them compared.
_FEW_DOCUMENTS = 2000
_KEYWORDS_ONLY = "Searched by keyword only"


class Effort(NamedTuple):
    """How much upkeep a search does before it answers."""

    embedded: int
    #: Vectors handed to Chroma, or None to leave it closed.
    added: int | None


WARM = Effort(4, 0)
COLD = Effort(200, 1000)
#: Opening a Chroma takes longer than comparing its vectors once, however many there are.
ONCE = Effort(200, None)
OTHER_PROJECT = Effort(20, None)


def prepare(project: Project, index: Index, effort: Effort, notices: list[str]) -> Embedder | None:
    """The model, if there is one to search with."""
    try:
        model = embedder(project)
    except BadSettings as error:
        notices.append(f"{_KEYWORDS_ONLY}. {error}")
        return None
    if model is None:
        if reason := obstacle(project):
            notices.append(f"{_KEYWORDS_ONLY}. {reason}")
        elif model_name(project):
            notices.append(f"{_KEYWORDS_ONLY}. Run `trajectory index` to download the model.")
        return None
    vectors.adopt(index, model)
    left = vectors.waiting(index)
    # The worker is already at a longer backlog, and a few texts more would only cost time.
    if left and (effort != WARM or left <= effort.embedded):
        vectors.embed_next(project, index, model, effort.embedded)
        left = vectors.waiting(index)
    if left:
        notices.append(
            f"{_KEYWORDS_ONLY} in {count(left, 'passage')} of {project.name} not yet embedded. "
            "`trajectory index` catches up."
        )
    return model


def _among_few(index: Index, question: Vector, where: Condition) -> list[int] | None:
    numbers = vectors.of_documents(index, where, _FEW_DOCUMENTS + 1)
    if len(numbers) > _FEW_DOCUMENTS:
        return None
    return vectors.nearest_among(index, question, numbers, _NEAREST)


def nearest(
    project: Project,
    index: Index,
    question: Vector,
    where: Condition,
    effort: Effort,
    notices: list[str],
) -> list[int]:
    """The nearest vectors: from Chroma, and from SQLite those that Chroma cannot answer for."""
    if where.parameters and (few := _among_few(index, question, where)) is not None:
        return few
    limit = _NEAREST_FILTERED if where.parameters else _NEAREST
    if effort.added is None:
        return vectors.scan(index, question, 0, limit)
    from trajectories.search import chroma, older_vectors

    found, through = [], 0
    try:
        with chroma.use(project, index) as store:
            store.add(index, effort.added)
            found, older, through = (
                store.nearest(index, question, limit + _SPARE),
                store.after,
                store.through,
            )
        if older:
            found += older_vectors.nearest(index, question, older, limit)
        if (left := vectors.last(index) - through) > chroma.MOST_BEHIND:
            notices.append(
                f"Chroma is being rebuilt, so {count(left, 'vector')} were read from SQLite. "
                "`trajectory index` finishes that."
            )
    except chroma.Busy:
        pass
    except chroma.Unavailable as error:
        notices.append(f"{error} This search read the vectors from SQLite.")
    found += vectors.scan(index, question, through, limit)
    return vectors.nearest_among(index, question, found, limit)
