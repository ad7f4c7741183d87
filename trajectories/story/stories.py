"""A trajectory as a story: its events in chapters, with what can be summed up from them.

At the `story` level only story records count, so every machine that has them shows the same.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import filterfalse
from typing import TYPE_CHECKING

import msgspec

from trajectories import lookup, times
from trajectories.errors import NotFound
from trajectories.model import (
    STORY_TYPES,
    STRUCTURAL_TYPES,
    Chapter,
    Commit,
    Detail,
    Event,
    Participant,
    Retrospective,
    Story,
    Tokens,
    Trajectory,
    event_id,
)
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import bindings, events, trajectories
from trajectories.store import stories as queries
from trajectories.store.log import Store
from trajectories.story import decisions, derived
from trajectories.story.turns import changed_in_checkout, own_commits
from trajectories.text import count, some

if TYPE_CHECKING:
    from trajectories.story.summary import Summary

#: A chapter given this soon after an automatic one replaces it.
_RENAME_WITHIN = times.MINUTE
#: A summary is read from this many of the latest replies, changes and checks.
_SUMMED_UP = 2500
#: Where Claude Code keeps an agent's scratch files, plans and memories.
_AGENT_FILES = regex(r"/(?:private/)?tmp/claude-\d+/-|/.*/\.claude/(?:plans|projects)/")


def retrospective_of(store: Store, trajectory: str) -> Retrospective | None:
    """The latest that someone wrote."""
    event = events.latest(store, trajectory, "retrospective")
    if event is None:
        return None
    try:
        written = msgspec.convert({"summary": event.content} | event.raw, Retrospective)
    except msgspec.ValidationError:
        written = Retrospective(summary=event.content)
    written.outdated = bool(changed_after_retrospective(store, trajectory))
    return written


def without_rewritten(found: list[Event]) -> list[Event]:
    """Without the commits that an amend, a rebase or a squash has replaced, or a reset dropped."""
    commits = {event.id: event.as_commit for event in found if event.type == "commit"}
    replaced = {commit.get("replaces", "")[:7] for commit in commits.values()}
    gone = {
        id
        for id, c in commits.items()
        if c.get("sha", "?")[:7] in replaced or c.get("squashed") or c.get("discarded")
    }
    return [event for event in found if event.id not in gone]


def current_commits(store: Store, trajectory: str) -> list[Event]:
    return without_rewritten(events.of_type(store, trajectory, "commit"))


def changed_after_retrospective(store: Store, trajectory: str) -> set[str]:
    """The files of the latest few changes since."""
    changes = queries.changes_after_retrospective(store, trajectory)
    return {path for change in changes for path in changed_in_checkout(change)}


def counted_usage(store: Store, turns: list[Event]) -> list[Event]:
    """Without those that an imported total already includes."""
    twice = queries.usage_in_totals(store, {each.trajectory for each in turns})
    return [each for each in turns if each.id not in twice]


def total_tokens(turns: list[Event]) -> Tokens:
    return Tokens(
        *(sum(turn.raw.get(name) or 0 for turn in turns) for name in Tokens.__struct_fields__)
    )


def tokens_by_model(turns: list[Event]) -> dict[str, Tokens]:
    groups: dict[str, list[Event]] = {}
    for turn in turns:
        groups.setdefault(turn.as_usage.get("model", turn.content), []).append(turn)
    return {model: total_tokens(group) for model, group in groups.items()}


def derived_summary(story: Story) -> Retrospective:
    """For a trajectory that nobody wrote a retrospective for. With nothing to quote, the facts."""
    from trajectories.story.summary import carried_by

    summary = carried_by(story.trajectory)
    changed = f"Changed {count(len(story.files), 'file')}" if story.files else "Changed no files"
    commits = own_commits(story)
    subjects = [commit.subject for commit in commits if commit.subject]
    if commits:
        changed += f" in {count(len(commits), 'commit')}"
    what = [f"“{subject}”" for subject in subjects] or story.files
    facts = f"{changed}: {some(what)}." if what else f"{changed}."
    return Retrospective(
        summary=summary.outcome.text if summary.outcome else facts,
        suggestions=[each.text for each in summary.left],
        derived=True,
    )


def _openings_among(found: list[Event]) -> list[Event]:
    """The chapter events that count: automatic ones end where given ones begin."""
    openings: list[Event] = []
    previous = None
    for event in found:
        if event.type == "chapter":
            automatic = event.as_chapter.get("automatic")
            after_given = openings and not openings[-1].as_chapter.get("automatic")
            if automatic and after_given:
                continue
            just_opened = openings and previous is openings[-1] and not after_given
            if not automatic and just_opened and event.ts - openings[-1].ts < _RENAME_WITHIN:
                # The agent has named the chapter that the request opened.
                empty = openings.pop()
                raw = {"id": event.id} | event.raw
                event = msgspec.structs.replace(event, id=empty.id, ts=empty.ts, raw=raw)
            openings.append(event)
        if event.type in STORY_TYPES:
            previous = event
    return openings


def _chapters(trajectory: Trajectory, found: list[Event], shown: list[Event]) -> list[Chapter]:
    openings = _openings_among(found)
    chapters = [
        Chapter(
            id=event.as_chapter.get("id", event.id),
            title=event.content,
            agent=event.agent,
            started_at=event.ts,
            ended_at=event.as_chapter.get("endedAt"),
            title_source=event.as_chapter.get("titleSource", ""),
        )
        for event in openings
    ]
    before_any = shown and not (
        openings and (shown[0].ts >= openings[0].ts or openings[0].as_chapter.get("automatic"))
    )
    if before_any and not shown[0].chapter:
        first = Chapter(
            id=event_id("chapter", trajectory.id),
            title="",
            agent=shown[0].agent,
            started_at=min(trajectory.started_at, shown[0].ts),
        )
        chapters.insert(0, first)
    by_id = {chapter.id: chapter for chapter in chapters}
    order = {event.id: index for index, event in enumerate(found)}
    starts = [-1] * (len(chapters) - len(openings)) + [order[event.id] for event in openings]
    for event in shown:
        covering = chapters[max(bisect_right(starts, order[event.id]) - 1, 0)]
        by_id.get(event.chapter, covering).events.append(event)
    ends = [chapter.started_at for chapter in chapters[1:]] + [trajectory.completed_at]
    for chapter, end in zip(chapters, ends, strict=False):
        chapter.ended_at = chapter.ended_at or end
    return chapters


def _participants(trajectory: Trajectory, found: list[Event]) -> list[Participant]:
    known = {
        each.name: each
        for each in msgspec.convert(trajectory.extra.pop("agents", []), list[Participant])
    }
    if known:
        return list(known.values())
    for event in found:
        if event.agent and event.agent not in known:
            role = "subagent" if event.by_subagent else "user" if event.agent == "user" else "lead"
            known[event.agent] = Participant(name=event.agent, role=role, joined_at=event.ts)
    return list(known.values())


def story(project: Project, ref: str | None = None, detail: Detail = "steps") -> Story:
    """The trajectory with this id, prefix or issue key; else the current or the latest one."""
    id = lookup.find(project, ref).id
    derived.update(project, id)
    return _summed_up(project, id, detail)


def quick_story(project: Project, id: str) -> Story:
    """Without its steps, for a view of its latest state, which need not read a long one whole."""
    derived.update(project, id, quickly=True)
    return _summed_up(project, id, "story")


def _summed_up(project: Project, id: str, detail: Detail) -> Story:
    result = as_last_read(project, id, detail)
    _sum_up(project.store, result)
    return result


def summary_of(store: Store, task: Trajectory, chapters: list[Chapter]) -> Summary:
    """From its steps, and from what a teammate shared where this machine has none."""
    from trajectories.story.by_model.page import put_in
    from trajectories.story.summary import SUMMARY, carried_by, summarize
    from trajectories.story.titles import Names

    found = without_rewritten(queries.for_summary(store, task.id, _SUMMED_UP))
    if SUMMARY in task.extra and not any(e.session and e.type not in STORY_TYPES for e in found):
        return carried_by(task)
    found = list(filterfalse(derived.is_rewound, found))
    events.with_excerpts(store, [each for each in found if each.kind in ("commit", "plan", "edit")])
    place = bindings.place_of(store, task.id)
    names = Names(branch=place.branch if place else "", title=task.title)
    summary = summarize(found, chapters, names, derived.refused(store, task.id)).over(
        carried_by(task)
    )
    put_in(summary, chapters, found)
    return summary


def _sum_up(store: Store, story: Story) -> None:
    """Give it its summary, and its automatic chapters their titles."""
    from trajectories.story.summary import SUMMARY

    task = story.trajectory
    summary = summary_of(store, task, story.chapters)
    if story.retrospective and not story.retrospective.derived:
        # The page does not show it, so it must not be shared unseen.
        summary.outcome = None
    task.extra.pop(SUMMARY, None)
    if fields := msgspec.to_builtins(summary):
        task.extra[SUMMARY] = fields
    for chapter in story.chapters:
        if title := summary.chapters.get(chapter.id):
            chapter.title, chapter.title_source = title.text, title.source
    if story.retrospective and story.retrospective.derived:
        story.retrospective = derived_summary(story)


def share(project: Project, id: str) -> None:
    """Log all that is derived, so that someone who lacks the steps has the same story."""
    from trajectories.story.summary import SUMMARY, carried_by

    derived.share(project, id)
    logged, task = lookup.find(project, id), story(project, id, "story").trajectory
    if (summary := carried_by(task)) != carried_by(logged):
        with project.store.transaction():
            fact = {f"extra:{SUMMARY}": task.extra.get(SUMMARY)}
            trajectories.restate(project.store, id, project.now(), fact, parents=summary.sources)


def as_last_read(project: Project, id: str, detail: Detail) -> Story:
    """For a hook, which has no time to read stale prose."""
    store, trajectory = project.store, lookup.find(project, id)
    if detail == "story":
        found = queries.of_types(store, trajectory.id, STORY_TYPES)
        found = [event for event in found if not derived.stays_local(event.raw)]
        trajectory.last_at = max(trajectory.started_at, found[-1].ts if found else 0)
    else:
        found = events.of_trajectory(store, trajectory.id)
    if found and not found[0].chapter:
        trajectory.started_at = min(trajectory.started_at, found[0].ts)
    found = without_rewritten(found)
    shown = [e for e in found if e.type not in STRUCTURAL_TYPES and not e.as_commit.get("listed")]
    decisions.mark_replaced(store, shown)
    if detail == "full":
        events.with_excerpts(store, shown)
    commits = [event for event in found if event.type == "commit" and event.as_commit.get("sha")]
    # A commit that nobody saw being made may hold other work too.
    seen = (e for e in found if e.type == "commit" and not e.as_commit.get("linkedBy"))
    changes = [*seen, *(event for event in found if event.type == "file_change")]
    result = Story(
        trajectory=trajectory,
        detail=detail,
        project=trajectory.extra.pop("project", project.name),
        agents=_participants(trajectory, found),
        chapters=_chapters(trajectory, found, shown),
        retrospective=retrospective_of(store, trajectory.id),
        commits=[Commit(event.as_commit["sha"], event.content) for event in commits],
        files=sorted({path for e in changes for path in e.files if not _AGENT_FILES.match(path)}),
        tokens=tokens_by_model(counted_usage(store, [e for e in found if e.type == "usage"])),
    )
    if result.retrospective is None and trajectory.status == "completed":
        result.retrospective = derived_summary(result)
    return result


def around(project: Project, ref: str, span: int = 5) -> list[Event]:
    """An event with the `span` events on each side of it, oldest first, with their excerpts."""
    event = lookup.find_event(project, ref)
    if event is None:
        raise NotFound(f"No event matches {ref[:80]!r}. Take its id from `trajectory search`.")
    found = queries.around(project.store, event, span)
    decisions.mark_replaced(project.store, found)
    return events.with_excerpts(project.store, found)
