"""The states of a session towards its trajectory, and what moves it from one to another.

A state is not stored. It follows from the session's binding, the status of the trajectory that it
is bound to, and `Session.away`. `transitions.py` recognises the triggers and performs the actions.
"""

from __future__ import annotations

from enum import Enum, auto

from trajectories.model import Trajectory


class State(Enum):
    #: It has never had a trajectory.
    UNBOUND = auto()
    #: It ran with recording off, or it is a fork that has only copied another's history.
    UNRECORDED = auto()
    #: Its trajectory has been forgotten.
    ORPHANED = auto()
    #: A transcript is being read over a time when it was unrecorded or orphaned.
    SKIPPED = auto()
    ACTIVE = auto()
    #: Its trajectory is active, but it has left that trajectory's branch.
    AWAY = auto()
    #: Its trajectory closed by itself, after a week without work.
    AUTOCLOSED = auto()
    AUTOCLOSED_AWAY = auto()
    #: Its trajectory closed by itself, because its branch was merged or deleted.
    MERGED = auto()
    #: Someone completed its trajectory, and it is on that one's branch, which is not merged.
    IN_REVIEW = auto()
    #: Someone completed or abandoned its trajectory.
    ENDED = auto()
    ENDED_AWAY = auto()


class Trigger(Enum):
    #: It starts or is resumed.
    OPENED = auto()
    COMPACTED = auto()
    #: It starts after `/clear` or as a fork, from a session that was at work on a named task.
    SUCCEEDS = auto()
    #: It is resumed with an automatic trajectory, where a new named one waits for a session.
    TASK_WAITS = auto()
    #: A prompt asks for work. In a named trajectory, that is only a TURN.
    REQUEST = auto()
    #: A turn begins.
    TURN = auto()
    #: It changes a file of the checkout, other than to finish a merge or a completion.
    EDIT = auto()
    #: It commits something other than its trajectory's changes.
    COMMIT = auto()
    #: Anything else in a turn that only runs one of our slash commands. It starts no work.
    OWN_COMMAND = auto()
    #: Any other new event.
    EVENT = auto()
    #: It moves to its trajectory's branch.
    OWN_BRANCH = auto()
    #: It moves to the branch of another unfinished trajectory.
    TASK_BRANCH = auto()
    #: It moves to a feature branch that was made since its trajectory began.
    NEW_BRANCH = auto()
    OTHER_BRANCH = auto()


class Action(Enum):
    STAY = auto()
    #: Join the trajectory that is current here, if there is one.
    JOIN = auto()
    #: Join it, or else open an automatic one.
    START = auto()
    #: Take the trajectory of the session that it succeeds.
    INHERIT = auto()
    REOPEN = auto()
    #: Move to the branch's trajectory, with the turn in progress unless that has done work.
    SWITCH = auto()
    #: Take the trajectory to the new branch, or start another there if that is other work.
    BRANCH_OFF = auto()
    #: Move the request in hand to a trajectory of this branch, unless it is the same task.
    SPLIT_OFF = auto()
    #: A named trajectory that has no branch of its own goes to where its files are edited.
    SETTLE = auto()
    LEAVE = auto()
    RETURN = auto()


_NONE = (State.UNBOUND, State.UNRECORDED, State.ORPHANED)
_OPEN = (State.ACTIVE, State.AWAY)
_IDLE = (State.AUTOCLOSED, State.AUTOCLOSED_AWAY)
_ENDED = (State.ENDED, State.ENDED_AWAY)
_CLOSED = (*_IDLE, *_ENDED, State.MERGED, State.IN_REVIEW)
_ELSEWHERE = (State.AWAY, State.AUTOCLOSED_AWAY, State.MERGED)
_TURNS = (Trigger.REQUEST, Trigger.TURN)
_WORK = (Trigger.EDIT, Trigger.COMMIT)

#: States, triggers and the action for them. In every other case the session stays as it is.
TRANSITIONS: list[tuple[tuple[State, ...], tuple[Trigger, ...], Action]] = [
    # A session starts.
    ((*_NONE, *_ENDED, State.MERGED), (Trigger.OPENED,), Action.JOIN),
    (_IDLE, (Trigger.OPENED, Trigger.COMPACTED), Action.REOPEN),
    (_NONE, (Trigger.SUCCEEDS,), Action.INHERIT),
    (_OPEN + _CLOSED, (Trigger.TASK_WAITS,), Action.JOIN),
    # It works.
    ((State.UNBOUND, State.UNRECORDED), (*_TURNS, *_WORK, Trigger.EVENT), Action.START),
    ((State.ORPHANED, *_ENDED), _TURNS, Action.START),
    (_ELSEWHERE, (Trigger.REQUEST,), Action.START),
    ((*_ELSEWHERE, State.ENDED_AWAY), _WORK, Action.SPLIT_OFF),
    ((State.AUTOCLOSED,), _TURNS, Action.REOPEN),
    ((State.IN_REVIEW,), (Trigger.EDIT,), Action.REOPEN),
    ((State.ACTIVE,), (Trigger.EDIT,), Action.SETTLE),
    # It changes branch.
    (_OPEN + _CLOSED, (Trigger.OWN_BRANCH,), Action.RETURN),
    (_OPEN + _CLOSED, (Trigger.TASK_BRANCH,), Action.SWITCH),
    (_OPEN + _CLOSED, (Trigger.OTHER_BRANCH,), Action.LEAVE),
    (_OPEN, (Trigger.NEW_BRANCH,), Action.BRANCH_OFF),
    (_CLOSED, (Trigger.NEW_BRANCH,), Action.LEAVE),
]
_ACTIONS = {
    (state, trigger): action
    for states, triggers, action in TRANSITIONS
    for state in states
    for trigger in triggers
}


def action_for(state: State, trigger: Trigger) -> Action:
    return _ACTIONS.get((state, trigger), Action.STAY)


def without_trajectory(bound: str | None, *, past: bool) -> State:
    """The state of a session with no binding (None), or with one that leads to no trajectory."""
    if bound is None:
        return State.UNBOUND
    if past:
        return State.SKIPPED
    return State.ORPHANED if bound else State.UNRECORDED


def in_trajectory(
    trajectory: Trajectory, ts: int, *, away: bool, past: bool, in_review: bool = False
) -> State:
    """The state of a session at `ts`. `past`: an ending that came after `ts` does not count."""
    closed_by_then = ts >= (trajectory.completed_at or 0)
    if trajectory.lapsed and closed_by_then:
        # When a branch ended is not known, so imported work may have come before that.
        if trajectory.branch_end and not past:
            return State.MERGED
        return State.AUTOCLOSED_AWAY if away else State.AUTOCLOSED
    if trajectory.status != "active" and (closed_by_then or not past):
        return State.IN_REVIEW if in_review else State.ENDED_AWAY if away else State.ENDED
    return State.AWAY if away else State.ACTIVE
