"""What is forgotten is in no file of ours, and stays away."""

import pytest

from tests.support.leaks import WORD, files_with_word
from tests.support.repos import marker
from trajectories import api, plugins
from trajectories.ingest.transcripts import record_sightings
from trajectories.plugins import Selection


@pytest.fixture
def session(repo):
    session = repo.session()
    session.prompt(f"Build the {WORD} export page")
    session.stop("It is built.")
    return session


@pytest.mark.parametrize("what", ["trajectory", "session", "event"])
def test_it_is_erased_and_does_not_come_back(repo, session, tmp_path, what):
    story = api.story(repo.project())
    if what != "event":
        session.bash(f"echo {WORD}")
        session.stop(marker("decision", title=WORD, chosen=WORD))
    api.complete(repo.project())
    repo.run("search", WORD)
    places = (tmp_path / "data", repo.root / ".trajectory")
    assert files_with_word(*places)

    words = {
        "trajectory": [story.trajectory.id],
        "session": ["--session", session.id[:8]],
        "event": ["--event", story.events[0].id],
    }
    assert str(session.transcript) in repo.run("forget", *words[what]).stdout
    assert files_with_word(*places) == []

    project = repo.project()
    source = plugins.source("claude-code")
    record_sightings(project, source.read(str(session.transcript), project.site, Selection()))
    assert files_with_word(*places) == []
    assert len(api.list_trajectories(project)) == (what == "event")


def test_the_session_goes_on_in_a_new_trajectory(repo, session):
    api.forget(repo.project(), api.find(repo.project()).id)
    session.prompt("Build the import page")
    assert [it.title for it in api.list_trajectories(repo.project())] == ["Build the import page"]


def test_what_was_split_off_is_kept(repo, session, tmp_path):
    session.prompt("Build the import page")
    project = repo.project()
    whole = api.story(project)
    part = api.split(project, whole.events[-1].id)
    api.forget(project, whole.trajectory.id)
    assert [event.content for event in api.story(project, part.id).events] == [
        "Build the import page"
    ]
    assert files_with_word(tmp_path / "data") == []
