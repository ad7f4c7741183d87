"""The table of transitions. test_attribution.py follows whole sessions through it."""

from collections import Counter

import pytest

from trajectories.ingest import states
from trajectories.ingest.states import Action, State, Trigger
from trajectories.model import Trajectory


def test_no_two_rows_cover_the_same_case():
    cases = Counter(
        (state, trigger)
        for some_states, triggers, _ in states.TRANSITIONS
        for state in some_states
        for trigger in triggers
    )
    assert set(cases.values()) == {1}


def test_a_transcript_never_fills_in_what_was_not_recorded():
    for bound in ("", "traj_forgotten"):
        state = states.without_trajectory(bound, past=True)
        assert {states.action_for(state, trigger) for trigger in Trigger} == {Action.STAY}


@pytest.mark.parametrize(
    ("lapsed", "ts", "past", "expected"),
    [
        (False, 50, True, State.ACTIVE),
        (False, 50, False, State.ENDED),
        (False, 150, True, State.ENDED),
        (True, 50, True, State.ACTIVE),
        (True, 150, True, State.AUTOCLOSED),
    ],
)
def test_an_ending_counts_for_a_transcript_only_from_its_time(lapsed, ts, past, expected):
    task = Trajectory(
        id="traj_1", title="", status="completed", started_at=0, completed_at=100, lapsed=lapsed
    )
    assert states.in_trajectory(task, ts, away=False, past=past) is expected
