"""The states of a session towards its trajectory, and what moves it from one to another.

A state is not stored. It follows from the session's binding, the status of the trajectory that it
is bound to, and `Session.away`. `attribution.py` recognises the triggers and performs the actions.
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
    #: Its trajectory closed by itself, after a merge or a week without work.
    AUTOCLOSED = auto()
    AUTOCLOSED_AWAY = auto()
    #: Someone completed or abandoned its trajectory.
    ENDED = auto()


class Trigger(Enum):
    #: A prompt asks for work. In a named trajectory, that is only a TURN.
    REQUEST = auto()
    #: A turn begins.
    TURN = auto()
    #: Any other new event.
    EVENT = auto()
    #: It moves to its trajectory's branch, or a named one passes through the default branch.
    OWN_BRANCH = auto()
    #: It moves to the branch of another open trajectory.
    TASK_BRANCH = auto()
    #: It moves to a feature branch that was made since its trajectory began.
    NEW_BRANCH = auto()
    OTHER_BRANCH = auto()


class Action(Enum):
    STAY = auto()
    #: Join the trajectory that is current here, or else open an automatic one.
    START = auto()
    REOPEN = auto()
    #: Move to the branch's trajectory, with the turn in progress unless that has done work.
    SWITCH = auto()
    #: Take the trajectory to the branch, or split it there if it holds earlier work.
    BRANCH_OFF = auto()
    LEAVE = auto()
    RETURN = auto()


_OPEN = (State.ACTIVE, State.AWAY)
_CLOSED = (State.AUTOCLOSED, State.AUTOCLOSED_AWAY, State.ENDED)
_TURNS = (Trigger.REQUEST, Trigger.TURN)

#: States, triggers and the action for them. In every other case the session stays as it is.
TRANSITIONS: list[tuple[tuple[State, ...], tuple[Trigger, ...], Action]] = [
    ((State.UNBOUND, State.UNRECORDED), (*_TURNS, Trigger.EVENT), Action.START),
    ((State.ORPHANED, State.ENDED), _TURNS, Action.START),
    ((State.AWAY, State.AUTOCLOSED_AWAY), (Trigger.REQUEST,), Action.START),
    ((State.AUTOCLOSED,), _TURNS, Action.REOPEN),
    (_OPEN + _CLOSED, (Trigger.OWN_BRANCH,), Action.RETURN),
    (_OPEN + _CLOSED, (Trigger.TASK_BRANCH,), Action.SWITCH),
    (_OPEN + _CLOSED, (Trigger.OTHER_BRANCH,), Action.LEAVE),
    (_OPEN, (Trigger.NEW_BRANCH,), Action.BRANCH_OFF),
    (_CLOSED, (Trigger.NEW_BRANCH,), Action.LEAVE),
]


def action_for(state: State, trigger: Trigger) -> Action:
    for states, triggers, action in TRANSITIONS:
        if state in states and trigger in triggers:
            return action
    return Action.STAY


def without_trajectory(bound: str | None, *, past: bool) -> State:
    """The state of a session with no binding (None), or with one that leads to no trajectory."""
    if bound is None:
        return State.UNBOUND
    if past:
        return State.SKIPPED
    return State.ORPHANED if bound else State.UNRECORDED


def in_trajectory(trajectory: Trajectory, ts: int, *, away: bool, past: bool) -> State:
    """The state of a session at `ts`. `past`: an ending that came after `ts` does not count."""
    closed_by_then = ts >= (trajectory.completed_at or 0)
    if trajectory.lapsed and closed_by_then:
        return State.AUTOCLOSED_AWAY if away else State.AUTOCLOSED
    if trajectory.status != "active" and (closed_by_then or not past):
        return State.ENDED
    return State.AWAY if away else State.ACTIVE
