"""The verdicts that a person can give on a lesson, a derived decision or an idle trajectory.

The terminal and the viewer offer and give them through this one table.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from trajectories import lookup
from trajectories.app.completion import complete
from trajectories.errors import BadInput
from trajectories.lessons import curating, similarity
from trajectories.lessons.listing import list_lessons
from trajectories.lessons.model import Lesson
from trajectories.lessons.review import ReviewItem
from trajectories.lessons.undoing import undo_verdict
from trajectories.model import Event, Trajectory, short_hash
from trajectories.project import Project
from trajectories.tasks import corrections, lifecycle
from trajectories.text import one_line

Subject = Lesson | Event | Trajectory
_QUOTED = 90


@dataclass
class Verdict:
    action: str
    #: The id of what is judged.
    subject: str
    #: The lesson to merge it into, or those to keep beside it.
    others: list[str] = field(default_factory=list)
    #: A new wording, which makes accepting it an edit.
    text: str | None = None
    kind: str = ""
    key: str = ""
    why: str = ""
    #: The `version` of the subject that the person saw. If that has changed, nothing is done.
    seen: str = ""


class Action(NamedTuple):
    #: At a terminal, its first letter is its key.
    label: str
    #: Its key in the viewer, where `c` and `k` mean something else.
    key: str
    done: str
    run: Callable[[Project, Verdict], Subject]


class Receipt(NamedTuple):
    done: str
    #: As it now is. After a merge the lesson that stays, and after sharing the global copy.
    result: Subject
    #: What was done to what, for a person.
    message: str
    #: The verdicts that take it back, in order.
    undo: list[Verdict]


def _edit(project: Project, v: Verdict) -> Lesson:
    return curating.edit_lesson(project, v.subject, v.text or "", kind=v.kind, key=v.key, why=v.why)


def _merge(project: Project, v: Verdict) -> Lesson:
    if not any(v.others):
        raise BadInput("Choose the lesson to merge it into.")
    return curating.merge_lessons(project, v.subject, v.others[0], why=v.why)


def _keep(project: Project, v: Verdict) -> Lesson:
    return curating.keep_both(project, v.subject, *v.others or [""], why=v.why)


def _reword(project: Project, v: Verdict) -> Event:
    if v.kind or v.key:
        raise BadInput("A derived decision has no kind or key. Give only --text.")
    return corrections.reword_decision(project, v.subject, v.text or "")


def _with_reason(run: Callable[..., Subject], **fixed: object) -> Callable[..., Subject]:
    return lambda project, v: run(project, v.subject, why=v.why, **fixed)


def _plain(run: Callable[[Project, str], Subject]) -> Callable[..., Subject]:
    return lambda project, v: run(project, v.subject)


def _complete(project: Project, v: Verdict) -> Trajectory:
    return complete(project, v.subject, write=False).trajectory


def _abandon(project: Project, v: Verdict) -> Trajectory:
    return lifecycle.abandon(project, v.subject, reason=v.why).trajectory


_share = _with_reason(curating.share_lesson)
_keep_local = _with_reason(curating.share_lesson, share=False)
_ACTIONS: dict[type[Subject], dict[str, Action]] = {
    Lesson: {
        "accept": Action("Accept", "a", "Accepted", _with_reason(curating.accept_lesson)),
        "reject": Action("Reject", "r", "Rejected", _with_reason(curating.reject_lesson)),
        "edit": Action("Edit", "e", "Edited", _edit),
        "merge": Action("Merge", "m", "Merged into", _merge),
        "keep": Action("Keep both", "b", "Kept", _keep),
        "share": Action("Accept for all projects", "a", "Shared as", _share),
        "local": Action("Reject for other projects", "r", "Kept to this project", _keep_local),
        "undo": Action("Undo", "", "Restored", _with_reason(undo_verdict)),
    },
    Event: {
        "accept": Action("Confirm", "a", "Confirmed", _plain(corrections.confirm_decision)),
        "edit": Action("Reword", "e", "Reworded", _reword),
        "reject": Action("Dismiss", "r", "Dismissed", _plain(corrections.dismiss_decision)),
        "undo": Action("Undo", "", "Restored", _plain(corrections.restore_decision)),
    },
    Trajectory: {
        "complete": Action("Complete", "a", "Completed", _complete),
        "abandon": Action("Abandon", "r", "Abandoned", _abandon),
        "undo": Action("Undo", "", "Reopened", _plain(lifecycle.reopen)),
    },
}


def offered(subject: Subject, item: ReviewItem | None = None) -> dict[str, Action]:
    """Those that make sense for it, the likeliest first. `item`: its place in the queue."""
    if isinstance(subject, Trajectory):
        names = ["complete", "abandon"]
    elif isinstance(subject, Event):
        corrected = "corrected" in subject.as_decision
        names = ["edit", "reject", "undo"] if corrected else ["accept", "edit", "reject"]
    elif subject.status == "retired" and not item:
        names = ["accept", "edit"]
    elif item and item.reason == "global":
        names = ["share", "local", "edit"]
    elif item and item.reason == "duplicate":
        names = ["merge", "keep", "accept", "reject", "edit"]
    else:
        names = ["accept"] if item or subject.stale or not subject.settled else []
        names += ["reject", *(["keep"] if item and item.others else []), "edit", "merge"]
    return {name: _ACTIONS[type(subject)][name] for name in names}


def wording(subject: Subject) -> str:
    if isinstance(subject, Trajectory):
        return subject.title
    return subject.content if isinstance(subject, Event) else subject.text


def version(subject: Subject) -> str:
    """It changes with any verdict on the subject."""
    if isinstance(subject, Lesson):
        state: object = (subject.kind, subject.flags, subject.for_all, subject.conflicts)
    elif isinstance(subject, Event):
        state = subject.as_decision.get("corrected")
    else:
        state = subject.status
    return short_hash(wording(subject), repr(state))


def _find(project: Project, ref: str) -> Subject:
    if curating.is_event(ref):
        return corrections.correctable(project, ref)
    if ref.strip().lower().startswith("traj_"):
        return lookup.find(project, ref)
    return curating.current_view(project).find(ref)


def _undoing(before: Subject) -> list[Verdict]:
    """Restoring a decision drops all of its corrections, so an earlier one is made again."""
    undo = [Verdict("undo", before.id)]
    if isinstance(before, Event) and (earlier := before.as_decision.get("corrected")):
        undo.append(
            Verdict("accept", before.id, text=before.content if earlier == "reworded" else None)
        )
    return undo


def _message(name: str, done: str, before: Subject, result: Subject) -> str:
    old, new = (f"“{one_line(wording(each), _QUOTED)}”" for each in (before, result))
    if name == "merge":
        return f"Merged {old} into {new}"
    return f"{done.removesuffix(' as')}: {new if name in ('edit', 'undo') else old}"


def give(project: Project, verdict: Verdict) -> Receipt:
    before = _find(project, verdict.subject)
    if verdict.seen and verdict.seen != version(before):
        changed = one_line(wording(before), _QUOTED)
        raise BadInput(f"“{changed}” was judged or changed meanwhile, so nothing was done.")
    name = "edit" if verdict.action == "accept" and verdict.text is not None else verdict.action
    action = _ACTIONS[type(before)].get(name)
    if action is None:
        raise BadInput(f"{before.id} cannot be given the verdict {name[:40]!r}.")
    if name == "edit" and verdict.text is not None and not verdict.text.strip():
        raise BadInput("The wording is empty, so nothing was saved.")
    result = action.run(project, verdict)
    message = _message(name, action.done, before, result)
    return Receipt(action.done, result, message, [] if name == "undo" else _undoing(before))


def merge_targets(project: Project, ref: str) -> list[Lesson]:
    """The lessons that this one can be merged into, those with most of its words first."""
    lesson = curating.current_view(project).find(ref)
    terms = set(similarity.analyse(lesson.text).terms)
    live = list_lessons(project, scope=lesson.scope, agent=lesson.agent, limit=-1)
    others = (each for each in live if each.id != lesson.id)
    return sorted(others, key=lambda each: -len(terms & set(similarity.analyse(each.text).terms)))
