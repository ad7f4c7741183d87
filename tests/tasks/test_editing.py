"""Moving one chapter."""

import pytest

from tests.support.attribution import states_by_files, work
from trajectories import api
from trajectories.tasks import editing


def chapters(repo, id):
    story = api.story(repo.project(), id)
    return [[e.content for e in each.events if e.type == "prompt"] for each in story.chapters]


def event_ids(repo):
    return set(repo.project().store.column("SELECT id FROM event"))


@pytest.mark.parametrize("given", ["", "source", "target"])
def test_a_chapter_moves_alone_and_keeps_its_ids(repo, given):
    target = api.new(repo.project(), "Login").trajectory.id
    other = repo.session()
    if given == "target":
        api.chapter(other.project(), "Form")
    work(other, "Build the login form", "form.py")
    side = repo.worktree("export")
    source = api.new(side.project(), "Export").trajectory.id
    for name in ("csv", "password", "pdf"):
        session = side.session()
        if given == "source":
            api.chapter(session.project(), name)
        work(session, f"Handle the {name} case", f"{name}.py").end()
    work(other, "Style the login form", "style.py")
    before = event_ids(repo)

    assert target in repo.run("edit", "export", "--move", "2", "--to", target).stdout

    assert event_ids(repo) == before
    assert set(states_by_files(repo)) == {"csv.py pdf.py", "form.py password.py style.py"}
    assert chapters(repo, source) == [["Handle the csv case"], ["Handle the pdf case"]]
    assert chapters(repo, target) == [
        ["Build the login form", "Style the login form"],
        ["Handle the password case"],
    ]


def test_a_live_sessions_chapter_goes_to_a_new_trajectory_and_the_session_stays(repo):
    api.new(repo.project(), "Export")
    work(repo.session(), "Handle the csv case", "csv.py").end()
    session = work(repo.session(), "Handle the password case", "password.py")
    moved = editing.move_chapter(repo.project(), "2")
    work(session, "Handle the pdf case", "pdf.py")
    assert set(states_by_files(repo)) == {"csv.py pdf.py", "password.py"}
    assert "password" in moved.title


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--move", "3"], "no chapter 3"),
        (["--move", "Nothing"], "no chapter 'Nothing'"),
        (["--move", "1"], "--merge"),
        (["--to", "x"], "--move goes with --to"),
    ],
)
def test_a_move_that_cannot_be_made_says_why(repo, words, message):
    api.new(repo.project(), "Export")
    work(repo.session(), "Handle the csv case", "csv.py")
    assert message in repo.run("edit", *words, check=False).stderr
