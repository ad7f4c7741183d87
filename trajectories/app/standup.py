"""A digest as a stand-up: what is finished, in progress, next and blocked."""

from __future__ import annotations

from trajectories import prices
from trajectories.lessons import digest as counted
from trajectories.lessons.digest import Digest, Standup, StandupItem
from trajectories.model import Trajectory
from trajectories.parse.choices import closing_question
from trajectories.patterns import regex
from trajectories.project import Project
from trajectories.store import events, trajectories
from trajectories.store.log import Store
from trajectories.story import stories
from trajectories.story.lines import fact
from trajectories.story.quoted_outcome import gist_of
from trajectories.story.summary import carried_by
from trajectories.story.turns import changed_in_checkout
from trajectories.team import plans
from trajectories.text import one_line, some

#: Reading a story takes some milliseconds, so older work is given by its title and links alone.
_READ = 20
_OFFER = regex(r"(?i)\b(?:want me to|like me to|shall I|should I|anything else)\b")


def _item(store: Store, task: Trajectory, text: str = "") -> StandupItem:
    requests = events.of_type(store, task.id, "pull_request")
    links = [each.url or each.id for each in task.issues] + [fact(e, "url") for e in requests]
    return StandupItem(task.id, task.title, text, list(dict.fromkeys(filter(None, links))))


def _changed_something(store: Store, task: Trajectory) -> bool:
    done = events.count_by_type(store, task.id, ("commit", "pull_request", "retrospective"))
    return bool(done) or any(
        map(changed_in_checkout, events.of_type(store, task.id, "file_change", 20))
    )


def _open_question(store: Store, task: Trajectory) -> str:
    """What the agent asked last, unless it was answered or only offers more work."""
    reply, prompt = (events.latest(store, task.id, type) for type in ("reply", "prompt"))
    is_last = reply is not None and not reply.by_subagent and (not prompt or prompt.ts <= reply.ts)
    question = closing_question(reply.content) if reply and is_last else ""
    return "" if _OFFER.search(question) else one_line(question)


def _add_read(project: Project, task: Trajectory, group: list[StandupItem], up: Standup) -> None:
    story = stories.quick_story(project, task.id)
    task, store, summary = story.trajectory, project.store, carried_by(story.trajectory)
    written = (
        story.retrospective if story.retrospective and not story.retrospective.derived else None
    )
    said = written.summary if written else ""
    said = said or (gist_of(summary.outcome.text) if summary.outcome else "")
    blockers = [f"{each.label}: {each.text}" for each in summary.checks if not each.passed]
    if task.status == "active" and (question := _open_question(store, task)):
        blockers.append(f"Waits for an answer: {question}")
    if task.status == "active" and blockers:
        up.blocked.append(_item(store, task, "; ".join(blockers)))
    else:
        group.append(_item(store, task, one_line(said, 300)))
    if left := (written and written.suggestions) or [each.text for each in summary.left]:
        up.next.append(StandupItem(task.id, task.title, some(left), []))


def _standup(project: Project, ids: list[str]) -> Standup:
    store, up, unread = project.store, Standup(), _READ
    for task in sorted(trajectories.by_id(store, ids), key=lambda each: -each.last_at):
        if task.planned or task.status == "abandoned":
            continue
        if not (task.named or _changed_something(store, task)):
            up.questions.append(StandupItem(task.id, task.title, "", []))
            continue
        group = up.in_progress if task.status == "active" else up.finished
        if (unread := unread - 1) >= 0:
            _add_read(project, task, group, up)
        else:
            group.append(_item(store, task))
    for task in plans.planned(store):
        if waits := plans.blockers(store, task):
            causes = some([f"{id} ({state})" for id, state in waits.items()])
            up.blocked.append(_item(store, task, f"Waits for {causes}"))
        else:
            up.next.append(_item(store, task))
    return up


def digest(project: Project, since: int | None = None) -> Digest:
    """By default, of the last seven days."""
    report = counted.totals(project, since)
    report.cost = prices.estimate(project.home, report.tokens)
    report.standup = _standup(project, [each.id for each in report.work])
    return report
