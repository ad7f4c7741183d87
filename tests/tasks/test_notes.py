"""Which lessons a stated decision may supersede."""

import pytest

from trajectories import api
from trajectories.errors import BadInput, NotFound


def test_a_decision_names_a_lesson_by_a_unique_prefix(project):
    api.new(project, "Login")
    first = api.remember(project, "Sessions live in Redis")
    api.remember(project, "Prices are in cents")
    made = api.decision(project, "Sessions", "Cookies", supersedes=first.id[:12].upper())
    assert made.as_decision["supersedes"] == first.id
    with pytest.raises(NotFound, match="could be"):
        api.decision(project, "Sessions", "Cookies", supersedes="les_")
    with pytest.raises(NotFound, match="No lesson"):
        api.decision(project, "Sessions", "Cookies", supersedes="les_z")


def test_a_private_note_is_not_superseded_and_other_agents_do_not_see_it(repo, project):
    api.new(project, "Login")
    author = repo.project({"TRAJECTORY_AGENT": "front"})
    note = api.remember(author, "Sessions live in Redis", scope="agent")
    for caller in (project, author):
        with pytest.raises(BadInput, match="private note"):
            api.decision(caller, "Sessions", "Cookies", supersedes=note.id)
    with pytest.raises(NotFound, match="No lesson"):
        api.decision(repo.project({"TRAJECTORY_AGENT": "back"}), "Sessions", supersedes=note.id)
