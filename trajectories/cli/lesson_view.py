"""Lessons, the review queue and a digest, drawn for a terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trajectories import times
from trajectories.cli.screen import Screen
from trajectories.lessons.model import Lesson, Neighbour
from trajectories.model import Tokens
from trajectories.story import decisions
from trajectories.text import count, one_line, some

if TYPE_CHECKING:
    from trajectories.lessons.digest import Digest, StandupItem
    from trajectories.lessons.listing import LessonPage, LoggedDecision
    from trajectories.lessons.review import ReviewItem

_LISTED = 10


def draw_lesson(screen: Screen, lesson: Lesson, indent: str = "") -> None:
    about = [
        lesson.kind,
        {"global": "global", "agent": f"private to {lesson.agent}"}.get(lesson.scope),
        lesson.key and f"key {lesson.key}",
        count(lesson.support, "trajectory", "trajectories") if lesson.support else "",
    ]
    screen.put(
        ("".join(f"[{flag}] " for flag in lesson.flags), "yellow"),
        lesson.text,
        (f"  ({', '.join(filter(None, about))})", "dim"),
        lead=f"{indent}{lesson.id}  ",
        lead_style="dim",
    )


def draw_lessons(screen: Screen, lessons: Sequence[Lesson]) -> None:
    for lesson in lessons:
        draw_lesson(screen, lesson)


def draw_neighbours(screen: Screen, neighbours: Sequence[Neighbour]) -> None:
    headings = [f"{each.relation.replace('-', ' ')} {each.through}".strip() for each in neighbours]
    for heading in dict.fromkeys(headings):
        screen.put((heading[0].upper() + heading[1:], "bold"))
        for each, own in zip(neighbours, headings, strict=True):
            if own == heading:
                screen.put(one_line(each.text), lead=f"  {each.id}  ", lead_style="dim")


def draw_page(screen: Screen, page: LessonPage) -> None:
    lesson = page.lesson
    draw_lesson(screen, lesson)
    uses = count(lesson.uses, "time")
    scores = f"confidence {lesson.confidence:.2f}, rank {lesson.rank:.2f}, used {uses}"
    screen.put((f"{lesson.status.capitalize()}, {scores}", "dim"))
    for version in lesson.versions:
        screen.put(version, lead="Concurrent version: ", lead_style="yellow")
    if lesson.stale:
        screen.put(some(lesson.stale), lead="Gone or rewritten: ", lead_style="yellow")
    if page.evidence:
        screen.heading("Evidence")
    for each in page.evidence[-_LISTED * 2 :]:
        where = f" in {each.trajectory_id} {each.title}".rstrip() if each.trajectory_id else ""
        screen.put(
            f"{each.source} {each.event_id or each.by}{where}",
            (f"\n{one_line(each.text)}" if each.text not in ("", lesson.text) else "", "dim"),
            ("" if each.counts or each.source == "cited" else " (not independent)", "dim"),
            lead=f"{times.local_day(each.ts)}  ",
        )
    screen.heading("History")
    for entry in page.history:
        screen.put(
            f"{entry.action} ({entry.by}){entry.why and ': ' + entry.why}",
            (f"\n{entry.text}" if entry.text not in ("", lesson.text) else "", "dim"),
            lead=f"{times.local_day(entry.ts)}  ",
        )
    if page.neighbours:
        screen.heading("Neighbours")
        draw_neighbours(screen, page.neighbours)


def draw_decisions(screen: Screen, log: Sequence[LoggedDecision]) -> None:
    for entry in log:
        why = one_line(str(entry.event.as_decision.get("reasoning", "")), 300)
        screen.put(
            (f"[replaced by {entry.replaced_by}] " if entry.replaced_by else "", "yellow"),
            (f"[{decisions.label(entry.event)}] " if "readFrom" in entry.event.raw else "", "dim"),
            (one_line(entry.event.content, 600), "bold"),
            why and f"\nWhy: {why}",
            (f"\n{entry.event.id} in {entry.event.trajectory} {one_line(entry.title, 60)}", "dim"),
            lead=f"{times.local_day(entry.event.ts)}  ",
        )


def draw_item(screen: Screen, item: ReviewItem) -> None:
    screen.put((f"{item.reason.capitalize()}. ", "bold"), item.note)
    for lesson in filter(None, (item.lesson, *item.others)):
        draw_lesson(screen, lesson, "  ")
    if item.trajectory:
        screen.put(item.trajectory.title, lead=f"  {item.trajectory.id}  ", lead_style="dim")


def draw_queue(screen: Screen, queue: Sequence[ReviewItem]) -> None:
    for item in queue:
        draw_item(screen, item)
    screen.gap()
    screen.put(("Judge these with `trajectory review` at a terminal, or see its --help.", "dim"))


def _tokens(used: Tokens) -> str:
    cached = f", {used.cache_read:,} read from cache" if used.cache_read else ""
    return f"{used.input + used.cache_write:,} tokens in, {used.output:,} out{cached}"


def _more(screen: Screen, items: Sequence[object]) -> None:
    if len(items) > _LISTED:
        screen.put((f"and {len(items) - _LISTED:,} more, which --json lists", "dim"))


def _draw_spending(screen: Screen, digest: Digest) -> None:
    screen.heading("Time and tokens")
    worked = times.duration(sum(work.active_ms for work in digest.work))
    commits = sum(work.commits for work in digest.work)
    screen.put(
        f"{worked} of work, less breaks" + (f", {count(commits, 'commit')}" if commits else "")
    )
    spent = [f"{kind} {times.duration(ms)}" for kind, ms in digest.tool_ms.items() if ms >= 1000]
    if spent:
        screen.put(", ".join(spent[:6]), lead="In tools: ")
    for model, tokens in digest.tokens.items():
        screen.put(f"{model}: {_tokens(tokens)}")
    if digest.cost:
        screen.put(f"Cost: {digest.cost.amount}, {digest.cost.caveat}")


def _draw_trouble(screen: Screen, digest: Digest) -> None:
    if digest.errors:
        screen.heading("Errors that keep coming back")
    for error in digest.errors:
        where = count(error.trajectories, "trajectory", "trajectories")
        about = (
            f"\n{error.times} times in {where}, last {error.event_id} {one_line(error.command, 60)}"
        )
        screen.put(one_line(error.error), (about, "dim"), lead="- ")
    if digest.outcomes:
        screen.heading("After a lesson was given")
    for outcome in digest.outcomes[:_LISTED]:
        draw_lesson(screen, outcome.lesson)
        again = f"recurred: {some(outcome.recurred)}" if outcome.recurred else "did not recur"
        screen.put(f"Given to {count(outcome.given, 'session')}. The failure {again}.", lead="  ")


def _draw_items(screen: Screen, heading: str, items: list[StandupItem]) -> None:
    if items:
        screen.heading(heading)
    for item in items[:_LISTED]:
        screen.put(
            (one_line(item.title, 100), "bold"),
            item.text and f"\n{item.text}",
            (f"\n{' '.join([*item.links, item.id])}", "dim"),
            lead="- ",
        )
    _more(screen, items)


def draw_digest(screen: Screen, digest: Digest) -> None:
    done, asked = len(digest.standup.finished), len(digest.standup.questions)
    counts = f"{count(len(digest.work), 'trajectory', 'trajectories')} ({done:,} finished"
    counts += f", {asked:,} changed nothing)" if asked else ")"
    counts += (
        f", {count(len(digest.decisions), 'decision')}, {count(len(digest.lessons), 'lesson')}"
    )
    screen.put((f"Since {times.local_day(digest.since)}: {counts}", "bold"))
    if digest.model_written:
        screen.heading("Summary (model-written)")
        screen.put(digest.model_written)
    standup = digest.standup
    _draw_items(screen, "Finished", standup.finished)
    _draw_items(screen, "In progress", standup.in_progress)
    _draw_items(screen, "Next", standup.next)
    _draw_items(screen, "Blocked", standup.blocked)
    if digest.decisions:
        screen.heading("Decided")
        draw_decisions(screen, digest.decisions[:_LISTED])
        _more(screen, digest.decisions)
    if digest.lessons:
        screen.heading("Learned")
        draw_lessons(screen, digest.lessons[:_LISTED])
        _more(screen, digest.lessons)
    if digest.work:
        _draw_spending(screen, digest)
    _draw_trouble(screen, digest)
