"""Trajectories as lines of text and as JSON."""

from __future__ import annotations

from trajectories import times
from trajectories.app.status import ProjectStatus
from trajectories.model import Json, Trajectory
from trajectories.text import clip, count, one_line, some

_NARROWEST_TITLE = 30
_PLANNED_SHOWN = 5


def summary(trajectory: Trajectory) -> Json:
    fields = {
        "id": trajectory.id,
        "title": trajectory.title,
        "status": trajectory.status,
        "state": trajectory.state,
        "named": trajectory.named,
        "foreign": trajectory.foreign,
        "planned": trajectory.planned,
        "startedAt": times.iso(trajectory.started_at),
        "lastAt": times.iso(trajectory.last_at),
        "tags": trajectory.tags,
        "issues": trajectory.issues,
    }
    return fields | (
        {"completedAt": times.iso(trajectory.completed_at)} if trajectory.completed_at else {}
    )


def _labelled(trajectory: Trajectory, width: int) -> str:
    labels = [issue.id for issue in trajectory.issues[:1] if issue.id != trajectory.title]
    labels += [tag for tag in trajectory.tags if tag != trajectory.state][:3]
    labels += ["foreign"] if trajectory.foreign else []
    suffix = f" [{', '.join(labels)}]" if labels else ""
    return clip(trajectory.title, max(width - len(suffix), _NARROWEST_TITLE)) + suffix


def table(found: list[Trajectory], current: str, now: int, width: int) -> str:
    """The current one is starred."""
    rows = [(each.id, each.state, times.ago(each.last_at, now)) for each in found]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for each, cells in zip(found, rows, strict=True):
        start = "  ".join(cell.ljust(size) for cell, size in zip(cells, widths, strict=True))
        title = _labelled(each, width - len(start) - 4)
        lines.append(f"{'*' if each.id == current else ' '} {start}  {title}")
    return "\n".join(lines)


def status_json(status: ProjectStatus) -> Json:
    own = summary(status.trajectory) if status.trajectory else {}
    return own | {
        "project": status.project,
        "branch": status.branch,
        "trajectory": own or None,
        "chapter": status.chapter,
        "counts": status.counts,
        "sessions": status.sessions,
        "others": [summary(each) for each in status.others],
        "queue": [summary(each) for each in status.planned],
        "mail": status.mail,
        "syncTrouble": status.sync_trouble,
        "storiesBehind": status.behind,
    }


def status_line(trajectory: Trajectory, chapter: str) -> str:
    chapter = one_line(chapter) if chapter != trajectory.title else ""
    return " › ".join(filter(None, (_labelled(trajectory, 60), clip(chapter, 40))))


def _current(status: ProjectStatus, trajectory: Trajectory, now: int) -> list[str]:
    counts = status.counts
    amounts = {
        "request": counts.get("prompt", 0),
        "step": counts.get("tool_call", 0) + counts.get("error", 0),
        "decision": counts.get("decision", 0),
        "commit": counts.get("commit", 0),
    }
    state = trajectory.state if trajectory.named else f"{trajectory.state}, opened by itself"
    started = times.ago(trajectory.started_at, now)
    fields = {
        "Id": f"{trajectory.id} ({state})",
        "Issue": ", ".join(f"{issue.id} {issue.url}".strip() for issue in trajectory.issues),
        "Tags": ", ".join(trajectory.tags),
        "Chapter": status.chapter,
        "So far": ", ".join(count(number, noun) for noun, number in amounts.items() if number),
        "Started": f"{started}, last worked {times.ago(trajectory.last_at, now)}",
    }
    return [trajectory.title, *(f"  {name:<8} {value}" for name, value in fields.items() if value)]


def status_text(status: ProjectStatus, now: int, width: int) -> str:
    trajectory = status.trajectory
    lines = ['No current trajectory. Run your agent, or start one with `trajectory new "TITLE"`.']
    if trajectory:
        lines = _current(status, trajectory, now)
    if status.earlier_record:
        lines += [status.earlier_record]
    for id in status.behind:
        lines += ["", f"The story files of {id} are behind. Run `trajectory complete {id}`."]
    if status.sessions:
        lines += ["", "Live sessions"]
    for each in status.sessions:
        task = f"{clip(each.title, 50)} ({each.trajectory})" if each.trajectory else "no task"
        where = f" on {each.branch}" if each.branch else ""
        lines.append(f"  {each.name}{where}: {task}, {times.ago(each.last_at, now)}")
    if status.others:
        lines += ["", "Also open", table(status.others, "", now, width)]
    if status.planned:
        heading = f"{count(len(status.planned), 'task')} planned, for `trajectory next`"
        lines += ["", heading, table(status.planned[:_PLANNED_SHOWN], "", now, width)]
    if status.mail:
        waiting = [f"{number} for {name}" for name, number in status.mail.items()]
        lines += ["", f"Messages waiting: {some(waiting, 8)}"]
    if status.sync_trouble:
        lines += ["", f"Background sync failed. {status.sync_trouble}"]
    return "\n".join(lines)
