"""Search: by words and by meaning, grouped by trajectory."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache

from msgspec import Struct

from trajectories import lookup
from trajectories.errors import BadInput, NotFound, TrajectoryError
from trajectories.model import FOREIGN_SOURCE, Event
from trajectories.project import Project
from trajectories.search import candidates, documents, keywords, ranking, semantic, snippets
from trajectories.search.database import Condition, Index, with_index
from trajectories.search.filters import Filters, condition
from trajectories.search.query import add_synonyms, is_only_quoted, parse
from trajectories.store import trajectories
from trajectories.story import decisions, derived
from trajectories.story.replies import undecorated
from trajectories.text import printable
from trajectories.times import END_OF_TIME

#: The longest question, in characters.
QUERY_LIMIT = 2000
_PER_TRAJECTORY = 3
#: A trajectory's further hits are shown if they score this share of its first.
_WORTH_SHOWING = 0.8
_NAMING_TYPES = frozenset({documents.TASK, "chapter", "prompt"})
_SHORT, _NAMES_ONLY = 200, 0.9
_EXPLAINING_TYPES = frozenset({"decision", "dead_end", "reply"})
#: In characters. A reason seldom fits in the same sentence as the words asked for.
_SHOWN, _EXPLANATION_SHOWN = 220, 340
_JUST_ABOVE = 0.001
#: Asking git costs a process for each decision.
_DECISIONS_CHECKED = 5
_ID = re.compile(r"(?i)(?:traj|evt|les)_\w+")


class Match(Struct, kw_only=True, rename="camel"):
    #: What `show` opens: an event's id, or for a task its trajectory's.
    event_id: str
    type: str
    ts: int
    agent: str
    snippet: str
    #: The start and end in `snippet` of each word that matched, in characters.
    highlights: list[tuple[int, int]]
    score: float
    #: It came in a repository's files and nobody has accepted it.
    foreign: bool
    #: Of a decision or a lesson: the id of the one that replaced it.
    replaced_by: str = ""
    #: Of a decision: those of its files that have changed since.
    changed_files: list[str] = []
    #: Of a derived decision or dead end: the id of the event that it quotes.
    read_from: str = ""


class Hit(Match, kw_only=True, rename="camel"):
    """A trajectory, with its best match in its own fields."""

    trajectory_id: str
    title: str
    status: str
    project: str
    project_id: str
    more: list[Match]


class Results(Struct):
    hits: list[Hit]
    #: A line for each way in which the search was incomplete.
    notices: list[str]


class _Scored(Struct):
    score: float
    document: Event
    replaced_by: str = ""


def _leading(found: candidates.Candidates, ranked: ranking.Ranking, limit: int) -> dict[str, float]:
    """The scores of the best few documents in each of the best trajectories."""
    groups: dict[int, list[float]] = {}
    scores = {}
    stories, all_scores = found.story.tolist(), ranked.score.tolist()
    for row in ranked.order.tolist():
        if stories[row] in groups or len(groups) < limit:
            group = groups.setdefault(stories[row], [])
            score = all_scores[row]
            if not group or (len(group) < _PER_TRAJECTORY and score >= group[0] * _WORTH_SHOWING):
                group.append(score)
                scores[found.keys[row]] = score
    return scores


def _successors(project: Project, found: list[Event], as_of: int | None) -> dict[str, Event]:
    newer = {
        event.id: successor
        for event in found
        if event.type == "lesson" and (successor := event.as_lesson.get("replacedBy"))
    }
    loaded = documents.load(project, list(newer.values()), "search", as_of)
    lessons = {id: loaded[key] for id, key in newer.items() if key in loaded}
    until = END_OF_TIME if as_of is None else as_of
    return lessons | decisions.replaced_by(project.store, found, until)


def _current_first(
    project: Project, index: Index, where: Condition, scored: dict[str, _Scored], as_of: int | None
) -> None:
    """Mark what is replaced, and put each one's successor above it, whatever words that uses."""
    due = sorted(scored.values(), key=lambda each: each.score)
    seen: set[tuple[str, str]] = set()
    while due := [each for each in due if each.document.type in ("decision", "lesson")]:
        successors = _successors(project, [each.document for each in due], as_of)
        lifted = []
        for old in due:
            new = successors.get(old.document.id)
            if new and (old.document.id, new.id) not in seen:
                seen.add((old.document.id, new.id))
                old.replaced_by = new.id
                if keywords.passes(index, where, new.id):
                    current = scored.setdefault(new.id, _Scored(0, new))
                    current.score = max(current.score, old.score + _JUST_ABOVE)
                    lifted.append(current)
        due = lifted


def _match(scored: _Scored, marks: snippets.Marks, foreign: bool) -> Match:
    document = scored.document
    text = undecorated(documents.prose(document))
    length = _EXPLANATION_SHOWN if document.type in _EXPLAINING_TYPES else _SHOWN
    line, highlights = snippets.snippet(documents.with_files(document, text), marks, length)
    return Match(
        event_id=document.id,
        type=document.type,
        ts=document.ts,
        agent=document.agent,
        snippet=line,
        highlights=highlights,
        score=round(scored.score, 4),
        foreign=foreign or document.source == FOREIGN_SOURCE,
        replaced_by=scored.replaced_by,
        read_from=document.as_decision.get("readFrom", ""),
    )


def _as_answer(scored: _Scored) -> float:
    """A heading or short request names the matter. A text that scores nearly as well answers it."""
    document = scored.document
    names_only = document.type in _NAMING_TYPES and len(documents.prose(document)) < _SHORT
    return scored.score * (_NAMES_ONLY if names_only else 1)


def _hits(project: Project, scored: list[_Scored], marks: snippets.Marks, limit: int) -> list[Hit]:
    groups: dict[str, list[_Scored]] = {}
    for each in sorted(scored, key=lambda each: -each.score):
        groups.setdefault(each.document.trajectory or each.document.id, []).append(each)
    hits = []
    checks = _DECISIONS_CHECKED
    for id, group in list(groups.items())[:limit]:
        trajectory = trajectories.get(project.store, id)
        best_score = round(group[0].score, 4)
        group.sort(key=_as_answer, reverse=True)
        matches = [_match(each, marks, bool(trajectory and trajectory.foreign)) for each in group]
        matches[0].score = best_score
        for each, match in zip(group, matches, strict=True):
            if match.type == "decision" and not match.replaced_by and checks:
                checks -= 1
                match.changed_files = decisions.changed_since(project, each.document)
        hits.append(
            Hit(
                **{name: getattr(matches[0], name) for name in Match.__struct_fields__},
                trajectory_id=trajectory.id if trajectory else "",
                title=trajectory.title if trajectory else "",
                status=trajectory.status if trajectory else "",
                project=project.name,
                project_id=project.id,
                more=matches[1:],
            )
        )
    return hits


def _named(project: Project, text: str, as_of: int | None) -> list[_Scored]:
    """The trajectory, event or lesson whose id is all of the question."""
    if not _ID.fullmatch(text):
        return []
    key = text.lower()
    with suppress(NotFound):
        key = (lookup.find_event(project, key) or lookup.find(project, text)).id
    return [_Scored(1, each) for each in documents.load(project, [key], "search", as_of).values()]


def _search(
    project: Project, index: Index, text: str, filters: Filters, limit: int, effort: semantic.Effort
) -> Results:
    derived.step(project, derived.PATIENCE_SECONDS, busy=False)
    where = condition(project, filters)
    keywords.catch_up(project, index)
    notices: list[str] = []
    model = semantic.prepare(project, index, effort, notices)
    now = project.now()
    with index.snapshot():
        query = parse(index, text, now, model.knows if model else None)
        if named := _named(project, text, filters.as_of):
            return Results(_hits(project, named, snippets.Marks(query), limit), [])
        add_synonyms(query)
        question = model.embed_soon(query.text) if model and query.terms else None

        @cache
        def near() -> list[int]:
            if question is None:
                return []
            return semantic.nearest(project, index, question.result(), where, effort, notices)

        found = candidates.gather(index, query, where, near)
        if found is None and query.required and not is_only_quoted(text):
            query.required = ""
            found = candidates.gather(index, query, where, near)
            notices.append("Nothing has the exact words in quotes, so the quotes were left out.")
        if found is None:
            return Results([], notices)
        ranked = ranking.rank(index, found, query, question.result() if question else None, now)
    # A few to spare, for those that this caller may not see.
    scores = _leading(found, ranked, limit + 5)
    loaded = documents.load(project, list(scores), "search", filters.as_of)
    scored = {key: _Scored(score, loaded[key]) for key, score in scores.items() if key in loaded}
    _current_first(project, index, where, scored, filters.as_of)
    marks = snippets.Marks(query, found.rarity.tolist())
    return Results(_hits(project, list(scored.values()), marks, limit), notices)


def search(
    project: Project,
    query: str,
    filters: Filters | None = None,
    *,
    limit: int = 10,
    everywhere: bool = False,
    warm: bool = False,
    once: bool = False,
) -> Results:
    """The `limit` trajectories that best answer a question, best first.

    `everywhere`: in all of the user's projects. `warm`: in the worker, which keeps the index up in
    its spare time, so that a search need not. `once`: this process will not search again.
    """
    if len(query) > QUERY_LIMIT:
        raise BadInput(f"A query has at most {QUERY_LIMIT:,} characters. Shorten it.")
    text = printable(query).strip()
    if not text:
        raise BadInput("The query is empty. Say what to look for.")
    if limit < 1:
        raise BadInput("The limit must be 1 or more.")

    def within(scope: Project, effort: semantic.Effort) -> Results:
        chosen = filters or Filters()
        return with_index(scope, lambda index: _search(scope, index, text, chosen, limit, effort))

    results = within(project, semantic.WARM if warm else semantic.ONCE if once else semantic.COLD)
    for other in project.all_projects() if everywhere else []:
        if other.id != project.id:
            try:
                more = within(other, semantic.OTHER_PROJECT)
            except TrajectoryError as error:
                more = Results([], [f"{other.name} was left out. {error}"])
            # Every project has a copy of each global lesson.
            known = {hit.event_id for hit in results.hits if not hit.trajectory_id}
            results.hits += [hit for hit in more.hits if hit.event_id not in known]
            results.notices += [line for line in more.notices if line not in results.notices]
    results.hits = sorted(results.hits, key=lambda hit: -hit.score)[:limit]
    return results
