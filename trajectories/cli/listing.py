"""Trajectories as lines of text and as JSON."""

from __future__ import annotations

from trajectories import times
from trajectories.model import Json, Trajectory
from trajectories.tasks.status import ProjectStatus
from trajectories.text import clip, count, some

_NARROWEST_TITLE = 30
_PLANNED_SHOWN = 5


def summary(it: Trajectory) -> Json:
    fields = {
        "id": it.id,
        "title": it.title,
        "status": it.status,
        "named": it.named,
        "foreign": it.foreign,
        "planned": it.planned,
        "startedAt": times.iso(it.started_at),
        "lastAt": times.iso(it.last_at),
        "tags": it.tags,
        "issues": it.issues,
    }
    return fields | ({"completedAt": times.iso(it.completed_at)} if it.completed_at else {})


def _labelled(it: Trajectory, width: int) -> str:
    labels = [issue.id for issue in it.issues[:1] if issue.id != it.title]
    labels += [tag for tag in it.tags if tag != it.state][:3]
    labels += ["foreign"] if it.foreign else []
    suffix = f" [{', '.join(labels)}]" if labels else ""
    return clip(it.title, max(width - len(suffix), _NARROWEST_TITLE)) + suffix


def table(found: list[Trajectory], current: str, now: int, width: int) -> str:
    """The current one is starred."""
    rows = [(it.id, it.state, times.ago(it.last_at, now)) for it in found]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for it, cells in zip(found, rows, strict=True):
        start = "  ".join(cell.ljust(size) for cell, size in zip(cells, widths, strict=True))
        title = _labelled(it, width - len(start) - 4)
        lines.append(f"{'*' if it.id == current else ' '} {start}  {title}")
    return "\n".join(lines)


def standing_json(standing: ProjectStatus) -> Json:
    own = summary(standing.trajectory) if standing.trajectory else {}
    return own | {
        "project": standing.project,
        "branch": standing.branch,
        "trajectory": own or None,
        "chapter": standing.chapter,
        "counts": standing.counts,
        "sessions": standing.sessions,
        "others": [summary(it) for it in standing.others],
        "queue": [summary(it) for it in standing.planned],
        "mail": standing.mail,
        "syncTrouble": standing.sync_trouble,
    }


def status_line(standing: ProjectStatus) -> str:
    it = standing.trajectory
    if it is None:
        return ""
    chapter = standing.chapter if standing.chapter != it.title else ""
    return " › ".join(filter(None, (_labelled(it, 60), clip(chapter, 40))))


def _current(standing: ProjectStatus, it: Trajectory, now: int) -> list[str]:
    counts = standing.counts
    amounts = {
        "request": counts.get("prompt", 0),
        "step": counts.get("tool_call", 0) + counts.get("error", 0),
        "decision": counts.get("decision", 0),
        "commit": counts.get("commit", 0),
    }
    state = it.status if it.named else f"{it.status}, opened by itself"
    fields = {
        "Id": f"{it.id} ({state})",
        "Issue": ", ".join(f"{issue.id} {issue.url}".strip() for issue in it.issues),
        "Tags": ", ".join(it.tags),
        "Chapter": standing.chapter,
        "So far": ", ".join(count(number, noun) for noun, number in amounts.items() if number),
        "Started": f"{times.ago(it.started_at, now)}, last worked {times.ago(it.last_at, now)}",
    }
    return [it.title, *(f"  {name:<8} {value}" for name, value in fields.items() if value)]


def standing_text(standing: ProjectStatus, now: int, width: int) -> str:
    it = standing.trajectory
    lines = ['No current trajectory. Run your agent, or start one with `trajectory new "TITLE"`.']
    if it:
        lines = _current(standing, it, now)
    if standing.sessions:
        lines += ["", "Live sessions"]
    for each in standing.sessions:
        task = f"{clip(each.title, 50)} ({each.trajectory})" if each.trajectory else "no task"
        where = f" on {each.branch}" if each.branch else ""
        lines.append(f"  {each.name}{where}: {task}, {times.ago(each.last_at, now)}")
    if standing.others:
        lines += ["", "Also open", table(standing.others, "", now, width)]
    if standing.planned:
        heading = f"{count(len(standing.planned), 'task')} planned, for `trajectory next`"
        lines += ["", heading, table(standing.planned[:_PLANNED_SHOWN], "", now, width)]
    if standing.mail:
        waiting = [f"{number} for {name}" for name, number in standing.mail.items()]
        lines += ["", f"Messages waiting: {some(waiting, 8)}"]
    if standing.sync_trouble:
        lines += ["", f"Background sync failed. {standing.sync_trouble}"]
    return "\n".join(lines)
