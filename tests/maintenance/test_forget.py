"""What is forgotten is in no file of ours, and stays away."""

import random

import pytest

from tests.support.leaks import WORD, files_with_word
from tests.support.repos import marker
from trajectories import api, plugins
from trajectories.ingest.transcripts import record_sightings
from trajectories.plugins import Selection
from trajectories.project import close_stores
from trajectories.store import upkeep
from trajectories.store.salvage import salvage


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
        "session": ["--session", session.id],
        "event": ["--event", story.events[0].id],
    }
    assert str(session.transcript) in repo.run("forget", *words[what], "--yes").stdout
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


def test_a_script_must_say_yes_and_give_a_whole_id(repo, session):
    id = api.find(repo.project()).id
    for words in (
        [id[5]],
        [id],
        [id[5], "--yes"],
        [id[:-1], "-y"],
        ["--session", session.id[:8], "-y"],
    ):
        refused = repo.run("forget", *words, env=session.env, check=False)
        assert refused.returncode == 1 and "Nothing was erased" in refused.stderr
    with pytest.raises(api.TrajectoryError, match="whole id"):
        api.forget(repo.project(), id[:8])
    shown = repo.run("forget", id[5], check=False)
    assert WORD in shown.stdout and f"trajectory forget {id} --yes" in shown.stderr
    assert api.find(repo.project()).id == id


def test_repeats_are_erased_or_listed(repo, session):
    said = "The customer is Quillfeather Holdings"
    session.prompt(said)
    session.bash(f"echo '{said}' > /dev/null")
    session.bash("echo quillfeather > /dev/null")
    session.stop(f"Noted: {said.lower()}.")
    session.prompt("Now the import page")

    def saying(text):
        found = api.story(repo.project(), None, "full").events
        return [event for event in found if text in f"{event.content}{event.excerpt}".lower()]

    printed = repo.run("forget", "--event", saying("holdings")[0].id, "--yes").stdout
    (kept,) = saying("quillfeather")
    assert kept.id in printed.partition("were kept")[2] and saying("import page")


def test_a_salvaged_log_goes_too(repo, session, tmp_path):
    project = repo.project()
    _, kept = salvage(project.store.path, project.projections)
    close_stores()
    assert files_with_word(kept.parent)
    assert kept.name in repo.run("forget", api.find(repo.project()).id, "--yes").stdout
    assert files_with_word(tmp_path / "data") == []


def test_what_was_deleted_without_secure_delete_is_zeroed_in_place(repo):
    store, rng = repo.project().store, random.Random(1)
    store.set_local("secure", None)
    store.execute("PRAGMA secure_delete = OFF")
    kept = {}
    with store.transaction():
        for number in range(600):
            store.set_local(f"{number}:gone", f"{WORD} " * rng.choice((3, 40, 3000)))
            store.set_local(f"{rng.randint(0, number)}:gone", None)
            kept[f"{number}:kept"] = "kept " * rng.choice((3, 40, 2000))
            store.set_local(f"{number}:kept", kept[f"{number}:kept"])
        for number in range(600):
            store.set_local(f"{number}:gone", None)
    assert upkeep.wipe(store)
    assert files_with_word(store.path.parent) == []
    assert store.value("PRAGMA integrity_check") == "ok"
    assert {key: store.local(key) for key in kept} == kept
    if store.value("SELECT sqlite_compileoption_used('ENABLE_DBSTAT_VTAB')"):
        assert store.value("PRAGMA freelist_count")


@pytest.mark.parametrize("secure", [True, None])
def test_no_copy_stays_where_sqlite_moved_a_row(repo, tmp_path, secure):
    project, rng = repo.project(), random.Random(1)
    project.store.set_local("secure", secure)
    project.store.execute(f"PRAGMA secure_delete = {bool(secure):d}")
    ids = [api.new(project, title).trajectory.id for title in ("Export", "Import")]
    with project.store.transaction():
        for number in range(1500):
            id = rng.choices(ids, (3, 1))[0]
            words = [WORD if id == ids[0] else "kept"] * rng.randint(1, 60)
            api.note(project, f"{number} {' '.join(words)}", ref=id)
    assert api.search(project, WORD).hits
    api.forget(project, ids[0])
    assert files_with_word(tmp_path / "data") == []
    assert project.store.value("PRAGMA integrity_check") == "ok"
    assert api.search(project, "kept").hits


@pytest.mark.parametrize("flags", ["-am", "-qam"])
def test_a_commits_call_takes_its_subject_along(repo, tmp_path, flags):
    session = repo.session()
    session.prompt("Make add() add its arguments")
    session.edit("app.py", "a - b", "a + b")
    session.bash(f"git commit {flags} 'Make add() add its arguments for {WORD}'")
    session.bash("git commit --allow-empty -m 'Bump version'")
    session.stop()
    assert WORD in repo.run("show").stdout
    call = next(e for e in api.story(repo.project(), None, "steps").events if e.kind == "commit")

    said = repo.run("forget", call.id, "--yes").stdout

    assert "every earlier backup, which still holds the text" in said
    page = repo.run("show", "--detail", "full").stdout
    assert WORD not in page and "Bump version" in page
    assert files_with_word(tmp_path / "data") == []
