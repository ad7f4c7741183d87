"""Broken settings leave nothing raw, lose nothing, and cost other projects nothing."""

import pytest

from tests.support.leaks import WORD, files_with_word
from tests.support.repos import Repo
from trajectories import api, spool

FIXED = '[privacy]\nexclude_paths = ["clients/"]\n'
MISSPELT = [
    FIXED.replace("exclude_paths", "exclude_path"),
    FIXED.replace("privacy]\n", "privcy]\r\n"),
    FIXED.replace("[privacy]", ""),
]
UNREADABLE = [
    FIXED.replace("exclude_paths", "ignore"),
    FIXED.replace('"]', '"'),
    FIXED.replace('["clients/"]', "7"),
    FIXED.replace('/"]', '/", "a\\\\"]\nredact = ["("]'),
]


def work(session):
    session.repo.write(".env", f"NAME={WORD}\n")
    session.repo.write("clients/list.txt", WORD)
    session.prompt(f"Build the export page <private>{WORD}</private>")
    notice = session.notice
    session.read(".env")
    session.read("clients/list.txt")
    session.edit("app.py", "a - b", "a + b")
    session.stop("It is built.")
    return notice


def has_the_work(repo):
    story = api.story(repo.project(), None, "full")
    said = " ".join(event.content for event in story.events)
    return "export page" in said and "It is built" in said and story.files == ["app.py"]


@pytest.fixture(params=["data", "shop/.trajectory"])
def config(request, repo, tmp_path):
    (tmp_path / request.param).mkdir(exist_ok=True)
    return tmp_path / request.param / "config.toml"


@pytest.mark.parametrize("text", MISSPELT)
def test_a_stray_exclusion_is_obeyed_and_reported(repo, config, tmp_path, text):
    config.write_text(text)
    session = repo.session()
    assert "exclude_paths" in session.notice
    work(session)
    assert has_the_work(repo) and files_with_word(tmp_path / "data") == []
    assert "exclude_paths" in repo.run("list").stderr


@pytest.mark.parametrize("text", UNREADABLE)
def test_work_under_unreadable_settings_is_recorded_once_they_are_fixed(
    repo, config, tmp_path, text
):
    session = repo.session(process=True)
    session.prompt("Look around")
    config.write_text(text)
    assert "trajectory:" in work(session)
    assert files_with_word(tmp_path / "data") == [] == spool.waiting(str(tmp_path / "data"))
    config.write_text(FIXED)
    assert has_the_work(repo) and files_with_word(tmp_path / "data") == []


def test_other_projects_and_forget_go_on(repo, tmp_path):
    id = api.new(repo.project(), f"The {WORD} page").trajectory.id
    repo.write(".trajectory/config.toml", UNREADABLE[-1])
    session = repo.session(process=True)
    for _ in range(5):
        session.read("app.py")
    other = Repo.create(tmp_path / "other")
    assert other.run("list").stderr == ""
    assert len(list((tmp_path / "data" / "spool").rglob("*.hook"))) == 1
    repo.run("forget", id, "--yes")
    assert files_with_word(tmp_path / "data") == []
