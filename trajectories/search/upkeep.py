"""Building the index, keeping it up in spare time, and clearing it of what was forgotten."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec import Struct

from trajectories.errors import BadSettings, StoreError
from trajectories.model import Finding
from trajectories.project import Project
from trajectories.search import chroma, keywords, vectors
from trajectories.search.database import Index, with_index
from trajectories.search.embedding import Embedder, embedder
from trajectories.search.model_files import model_name, obstacle
from trajectories.text import count

#: Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

_CHROMA_WAIT_SECONDS = 10
_INDEXING_SECONDS = 0.5
_STEP_RECORDS, _STEP_TEXTS, _STEP_VECTORS = 200, 8, 32
_BULK_TEXTS, _BULK_VECTORS = 256, 1000


class IndexStatus(Struct):
    #: Empty while there is none on this machine.
    model: str
    documents: int
    vectors: int
    #: Documents that have yet to be embedded.
    waiting: int


def _status(project: Project, index: Index) -> IndexStatus:
    return IndexStatus(
        model_name(project) if embedder(project) else "",
        index.state("documents"),
        vectors.total(index),
        vectors.waiting(index),
    )


def _fill_chroma(project: Project, index: Index, progress: Progress) -> None:
    total = vectors.last(index)
    with chroma.use(project, index, _CHROMA_WAIT_SECONDS) as store:
        while store.add(index, _BULK_VECTORS):
            progress("Filling Chroma", store.through - store.after, total - store.after)


def _embed_all(project: Project, index: Index, model: Embedder, progress: Progress) -> None:
    """On every core, unlike the worker, since somebody is waiting."""
    done, total = 0, vectors.waiting(index)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while vectors.made_by(index, model) and (
            step := vectors.embed_next(project, index, model, _BULK_TEXTS, pool)
        ):
            done += step
            progress("Embedding", min(done, total), total)


def _build(project: Project, index: Index, rebuild: bool, progress: Progress) -> IndexStatus:
    if rebuild:
        with index.transaction():
            index.empty_keywords()
            vectors.discard(index)
    keywords.catch_up(project, index)
    if model := embedder(project):
        vectors.adopt(index, model)
        _embed_all(project, index, model, progress)
        try:
            _fill_chroma(project, index, progress)
        except chroma.Unavailable:
            # A failure leaves Chroma marked dirty, so this time it starts from nothing.
            _fill_chroma(project, index, progress)
    return _status(project, index)


def build_index(
    project: Project, *, rebuild: bool = False, progress: Progress = lambda *_: None
) -> IndexStatus:
    """Index all that is not indexed yet, or with `rebuild` everything. It downloads nothing."""
    return with_index(project, lambda index: _build(project, index, rebuild, progress))


def _step(project: Project, index: Index) -> bool:
    if keywords.backlog(project, index):
        keywords.advance(project, index, _STEP_RECORDS)
        return True
    done = 0
    with suppress(BadSettings, chroma.Unavailable):
        if model := embedder(project):
            vectors.adopt(index, model)
            done = vectors.embed_next(project, index, model, _STEP_TEXTS)
            with chroma.use(project, index) as store:
                # Each write has a fixed cost, so it waits for a full load while more are coming.
                done += store.add(index, _STEP_VECTORS, fewest=_STEP_VECTORS if done else 1)
    return done > 0


def _erase_chroma(project: Project, index: Index) -> list[str]:
    try:
        with chroma.use(project, index, _CHROMA_WAIT_SECONDS) as store:
            store.erase()
    except chroma.Unavailable:
        where = "the Chroma server" if chroma.server_url(project) else index.folder / "chroma"
        return [f"Vectors, but no text, in {where}. `trajectory index` removes them."]
    return []


def _is_caught_up(project: Project, index: Index) -> bool:
    """Index for a moment. The worker or the next search does the rest."""
    deadline = time.monotonic() + _INDEXING_SECONDS
    while keywords.backlog(project, index) and time.monotonic() < deadline:
        keywords.advance(project, index, _STEP_RECORDS * 10)
    return not keywords.backlog(project, index)


def _scrub(project: Project, index: Index, keys: list[str]) -> list[str]:
    with index.transaction():
        keywords.erase(project, index, keys)
        vectors.delete_unused(index)
    compacted = index.compact()
    left = _erase_chroma(project, index) if index.state("model") else []
    if not compacted:
        raise StoreError("Another process is reading the search index. Run the command again.")
    _is_caught_up(project, index)
    return left


def _check(project: Project, index: Index, full: bool) -> list[Finding]:
    if full:
        index.verify()
        keywords.catch_up(project, index)
    elif not _is_caught_up(project, index):
        return [Finding(True, "Search has more to index", "`trajectory index` does it now.")]
    try:
        status = _status(project, index)
    except BadSettings as error:
        return [Finding(False, "The search model cannot be used", str(error))]
    text = f"Search has {count(status.documents, 'passage')}"
    if not status.model:
        later = " until `trajectory index` downloads the model" if model_name(project) else ""
        return [Finding(True, f"{text}, and goes by keywords alone{later}", obstacle(project))]
    waiting = f", {status.waiting:,} of them waiting to be embedded" if status.waiting else ""
    try:
        if full:
            with suppress(chroma.Busy):
                _fill_chroma(project, index, lambda *_: None)
    except chroma.Unavailable as error:
        return [Finding(False, "Chroma cannot be used", str(error))]
    return [Finding(True, text + waiting)]


def step(project: Project) -> bool:
    """A few hundredths of a second of upkeep. Returns whether there is more to do."""
    return with_index(project, lambda index: _step(project, index))


def scrub(project: Project, keys: list[str]) -> list[str]:
    """Erase what was forgotten under these keys. Returns the copies that cannot be reached."""
    return with_index(project, lambda index: _scrub(project, index, keys))


def check(project: Project, full: bool = True) -> list[Finding]:
    """For `doctor`. A damaged index is rebuilt."""
    return with_index(project, lambda index: _check(project, index, full))
