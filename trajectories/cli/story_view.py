"""An outline, or an event among its neighbours, drawn for a terminal."""

from __future__ import annotations

from rich.console import Console

from trajectories import times
from trajectories.cli.screen import Screen
from trajectories.model import Commit, Event, Trajectory
from trajectories.prices import Cost
from trajectories.story.choices import Choice, decision_of
from trajectories.story.lines import (
    SHORT_SHA,
    Line,
    fact,
    in_parentheses,
    is_call,
    line_of,
    request_name,
    steps_of,
)
from trajectories.story.outcome import Outcome
from trajectories.story.outline import Outline, Passage, Section, minute
from trajectories.story.replies import undecorated
from trajectories.text import clip, count, some

_STYLES = {"routine": "dim", "plain": "", "good": "green", "bad": "red", "notable": "yellow"}
_SIGNS = {"routine": "·", "plain": "•", "good": "✓", "bad": "✗", "notable": "◆"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_DESCRIPTION_LIMIT = 600
_LISTED = 10


def _line(screen: Screen, line: Line, lead: str) -> None:
    style = _STYLES[line.tone]
    screen.put(
        (f"{line.label}: " if line.label else "", style or "bold"),
        (line.text, style if line.tone == "routine" else ""),
        (f" ({line.agent})" if line.agent else "", "dim"),
        lead=f"{lead}{_SIGNS[line.tone]} ",
        lead_style=style,
    )


def _excerpts(screen: Screen, event: Event) -> None:
    for name, text in sorted(event.excerpt.items()):
        screen.put((name, "dim"), lead="    ")
        for row in text.splitlines():
            style = _DIFF_STYLES.get(row[:1], "") if name == "diff" else ""
            screen.put((row, style), lead="    │ ", lead_style="dim")


def _step(screen: Screen, event: Event, agent: str, whole: bool, mark: str = "  ") -> None:
    line = line_of(event, agent)
    if whole and not is_call(event) and len(event.content) > len(line.text):
        line.text = event.content
    _line(screen, line, f"{mark}{times.iso(event.ts)[11:19]} ")
    if whole:
        _excerpts(screen, event)


def _reasons(screen: Screen, choice: Choice, lead: str) -> None:
    if choice.decision.reasoning:
        screen.put(("Why: ", "dim"), choice.decision.reasoning, lead=lead)
    for each in choice.decision.alternatives:
        reason = f" — {each.reason}" if each.reason else ""
        screen.put(("Rejected: ", "dim"), each.option + reason, lead=lead)


def _choice(screen: Screen, choice: Choice, sign: str) -> None:
    if choice.replaced:
        mark = f" ({choice.marks[-1]})"
        screen.put((choice.decision.sentence, "strike"), (mark, "dim"), lead="  • ")
    else:
        rest = " ".join(filter(None, [choice.rest, choice.answer and f"→ {choice.answer}"]))
        gap = " " if choice.lead and rest else ""
        screen.put((choice.lead, "bold"), gap + rest, (sign, "dim"), lead="  • ")
    _reasons(screen, choice, "    ")
    for earlier in choice.replaces:
        screen.put(("Replaces: ", "dim"), (earlier.decision.sentence, "strike"), lead="    ")


def _outcome(screen: Screen, outcome: Outcome) -> None:
    if outcome.text:
        screen.gap()
    for line in outcome.text.splitlines():
        screen.put(line.removeprefix("- "), lead="  • " if line.startswith("- ") else "")
    if outcome.approach:
        screen.put(("Approach: ", "bold"), outcome.approach)


def _state(screen: Screen, outcome: Outcome) -> None:
    if outcome.checks or outcome.left or outcome.confidence:
        screen.heading("State")
    for check in outcome.checks:
        _line(screen, Line(label=check.label, text=check.text, tone=check.tone, events=[]), "  ")
    for entry in outcome.left:
        screen.put(("Left to do: ", "bold"), entry, lead="  • ")
    if outcome.confidence:
        screen.put((outcome.confidence, "dim"), lead="  ")


def _milestones(screen: Screen, page: Outline, limit: int | None) -> None:
    if page.milestones:
        screen.heading("How it went")
    skipped = len(page.milestones[:-limit]) if limit else 0
    _left_out(screen, skipped, "stage")

    def hashes(commits: list[Commit]) -> str:
        return some([commit.sha[:SHORT_SHA] for commit in commits], limit or len(commits))

    for number, each in enumerate(page.milestones[skipped:], skipped + 1):
        screen.put(each.title, (in_parentheses(hashes(each.commits)), "dim"), lead=f"  {number}. ")
    if page.other_commits:
        screen.put((f"Other commits: {hashes(page.other_commits)}", "dim"), lead="  ")


def _passage(screen: Screen, passage: Passage) -> None:
    if passage.question:
        screen.put(("Agent asked: ", "dim"), passage.question, lead="  ")
    if passage.request:
        screen.put(
            (" ".join(undecorated(passage.request).split()), "bold"), lead="  > ", lead_style="blue"
        )
    for line in passage.lines:
        _line(screen, line, "    ")
    if passage.reply:
        screen.put(("Agent: ", "dim"), passage.reply, lead="    ")


def _section(screen: Screen, section: Section, detail: str) -> None:
    title = f"{section.number}. {section.title}"
    screen.put((title, "bold blue"), (f"  {' · '.join(section.facts)}", "dim"))
    if detail in ("steps", "full"):
        for event in steps_of(section.chapter.events):
            _step(screen, event, section.chapter.agent, whole=detail == "full")
    else:
        for passage in section.passages:
            _passage(screen, passage)


def _list(screen: Screen, heading: str, entries: list[str], limit: int | None = None) -> None:
    if entries:
        screen.heading(heading)
    for entry in entries[:limit]:
        screen.put(entry, lead="  • ")
    if limit and len(entries) > limit:
        screen.put((f"and {len(entries) - limit:,} more", "dim"), lead="    ")


def _left_out(screen: Screen, number: int, noun: str) -> None:
    if number:
        screen.put((f"({count(number, f'earlier {noun}')} not shown)", "dim"), lead="  ")


def _chapters(screen: Screen, page: Outline, detail: str) -> None:
    if page.sections:
        screen.heading("Chapters")
    _left_out(screen, page.earlier_sections, "chapter")
    for before, section in zip([None, *page.sections], page.sections, strict=False):
        if before and (before.passages or section.passages):
            screen.gap()
        _section(screen, section, detail)


def _resume(screen: Screen, command: str) -> None:
    if command:
        screen.put_unwrapped(f"Resume the session: {command}", "dim")


def draw_story(
    console: Console, page: Outline, detail: str = "", cost: Cost | None = None, resume: str = ""
) -> None:
    """With no `detail`, long lists are cut, and only work in progress has its steps, folded."""
    screen, story, trajectory = Screen(console), page.story, page.story.trajectory
    screen.put((trajectory.title, "bold"))
    screen.put((" · ".join([*page.facts, trajectory.id]), "dim"))
    if cost:
        screen.put((f"Cost: {cost.amount}, {cost.caveat}", "dim"))
    for issue in trajectory.issues:
        screen.put((issue.id, "blue"), f" {issue.url}" if issue.url not in ("", issue.id) else "")
    for event in page.outcome.pull_requests:
        screen.put((request_name(event), "blue"), f" {fact(event, 'url')}")
    _outcome(screen, page.outcome)
    if page.description.strip():
        screen.heading("Task")
        task = undecorated(page.description)
        screen.put(
            task if detail else clip(task, _DESCRIPTION_LIMIT), lead="  │ ", lead_style="dim"
        )
    if page.featured:
        screen.heading("Decisions")
    _left_out(screen, page.earlier_choices, "decision")
    for choice in page.featured:
        _choice(screen, choice, page.sign(choice))
    limit = None if detail else _LISTED
    _list(screen, "Tried and dropped", [event.content for event in page.dropped], limit)
    for heading, entries in page.reflections.items():
        _list(screen, heading, entries)
    _state(screen, page.outcome)
    _milestones(screen, page, None if detail else 2 * _LISTED)
    if detail in ("steps", "full") or (not detail and trajectory.status == "active"):
        _chapters(screen, page, detail)
    _list(screen, "Files changed", story.files, limit)
    if page.provenance:
        screen.gap()
        screen.put((page.provenance, "dim italic"))
    if not detail and (page.sections or page.abridged):
        what = (
            "This is the latest part. The rest, and every step" if page.abridged else "Every step"
        )
        screen.gap()
        screen.put((f"{what}: trajectory show {trajectory.id} --detail steps", "dim"))
    elif resume:
        screen.gap()
    _resume(screen, resume)
    screen.flush()


def draw_event(
    console: Console,
    trajectory: Trajectory,
    event: Event,
    around: list[Event],
    whole: bool,
    resume: str,
) -> None:
    """`whole`: the neighbours come with their excerpts too."""
    screen = Screen(console)
    screen.put((trajectory.title, "bold"))
    foreign = ["from the repository, not accepted"] if trajectory.foreign else []
    screen.put((" · ".join([event.id, minute(event.ts), *foreign]), "dim"))
    screen.gap()
    for each in around:
        chosen = each.id == event.id
        _step(screen, each, event.agent, whole or chosen, "▶ " if chosen else "  ")
        if chosen and each.type == "decision":
            _reasons(screen, Choice(number=0, decision=decision_of(each)), " " * 13)
    screen.gap()
    screen.put((f"The whole story: trajectory show {trajectory.id}", "dim"))
    _resume(screen, resume)
    screen.flush()
