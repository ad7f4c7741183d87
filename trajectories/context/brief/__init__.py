"""What a new session is told about the task in hand."""

from __future__ import annotations

from trajectories import lookup
from trajectories.context.brief import related, sections
from trajectories.context.brief.sections import BriefSection
from trajectories.model import Trajectory
from trajectories.project import Project
from trajectories.settings import BriefSettings
from trajectories.store.sessions import Session
from trajectories.story import derived
from trajectories.text import clip

_SUBAGENT_CHARACTERS = 1200
#: A first line is cut to fit, unless less than this would be left of it.
_SHORTEST_CUT = 80
#: A marker, and a derived decision, whose start may name the option that it goes on to reject.
_NEVER_CUT = ("]]", "(derived)")


def _text(section: BriefSection, lines: list[str]) -> str:
    return f"\n\n{section.heading}\n" + "\n".join(lines) if lines else ""


def _within(section: BriefSection, room: int) -> list[str]:
    room -= len(section.heading) + 2
    lines: list[str] = []
    for line in section.lines:
        if len(line) + 1 > room:
            if not lines and room > _SHORTEST_CUT and not line.endswith(_NEVER_CUT):
                lines.append(clip(line, room - 1))
            break
        lines.append(line)
        room -= len(line) + 1
    return lines


def _fit(head: str, parts: list[BriefSection], budget: int) -> str:
    """Each section gets its share; what is left goes to those that come first."""
    head = clip(head, budget)
    parts = sorted((each for each in parts if each.lines), key=lambda each: each.priority)
    left = budget - len(head)
    shares = max(sum(each.share for each in parts), 1)
    texts = [_text(each, _within(each, int(left * each.share / shares))) for each in parts]
    left -= sum(map(len, texts))
    for index, section in enumerate(parts):
        left += len(texts[index])
        texts[index] = _text(section, _within(section, left))
        left -= len(texts[index])
    return head + "".join(texts)


def compose(
    project: Project, trajectory: Trajectory | None, session: Session | None, *, short: bool = False
) -> str:
    """`short`: for a subagent, which has a task of its own."""
    budget = project.settings.get(BriefSettings).characters
    if trajectory is None:
        head, parts = sections.without_task(project)
    elif short:
        head, parts = sections.for_subagent(project, trajectory)
        return _fit(head, parts, min(budget, _SUBAGENT_CHARACTERS))
    else:
        head, parts = sections.of_task(project, trajectory, budget)
    return _fit(head, parts + related.sections(project, trajectory, session), budget)


def brief(project: Project, ref: str | None = None) -> str:
    """The brief of a trajectory, by default the current one."""
    trajectory = lookup.current(project) if ref is None else lookup.find(project, ref)
    if trajectory:
        derived.update(project, trajectory.id, quickly=True)
        trajectory = lookup.find(project, trajectory.id)
    return compose(project, trajectory, None)
