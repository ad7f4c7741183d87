"""Backups and pruning."""

import shutil
import threading
from datetime import timedelta

from freezegun import freeze_time

from tests.support.repos import Repo, marker
from trajectories import api, times
from trajectories.project import close_stores


def test_a_backup_taken_while_recording_is_a_whole_data_folder(repo, tmp_path):
    api.new(repo.project(), "Export")
    api.decision(repo.project(), "Format", "Parquet")
    stop = threading.Event()

    def record():
        while not stop.wait(0.002):
            api.note(repo.project(), "Still going")
        close_stores()

    writer = threading.Thread(target=record)
    writer.start()
    try:
        repo.run("backup", tmp_path / "copy")
    finally:
        stop.set()
        writer.join()
    restored = {"TRAJECTORY_HOME": str(tmp_path / "copy")}
    assert "Parquet" in repo.json("search", "parquet", env=restored)[0]["snippet"]
    assert repo.project(restored).store.value("PRAGMA integrity_check") == "ok"
    assert (tmp_path / "copy").stat().st_mode & 0o077 == 0
    assert "exists already" in repo.run("backup", tmp_path / "copy", check=False).stderr


def test_pruning_drops_old_excerpts_and_keeps_the_story(repo):
    with freeze_time(tick=True) as clock:
        session = repo.session()
        session.prompt("Get the tests to pass")
        session.bash("pytest", "old output\n1 failed", 1)
        clock.tick(timedelta(days=100))
        session.bash("pytest", "new output\n1 failed", 1)
        project = repo.project()
        steps = api.export(project, format="json")
        assert api.prune(project, times.parse("90d"), dry_run=True).excerpts
        assert "old output" in api.export(project, format="json", detail="full")
        api.prune(project, times.parse("90d"))
        assert api.export(project, format="json") == steps
        excerpts = [event.excerpt for event in api.story(project, detail="full").events]
    assert [bool(each) for each in excerpts] == [False, False, True]


def test_a_backup_brings_lessons_and_search_to_a_new_clone(repo, tmp_path):
    api.new(repo.project(), "Export")
    repo.run("remember", "Always pin the clock in tests", "--scope", "global")
    api.remember(repo.project(), "Never round prices twice")
    secret = api.note(repo.project(), "The quokka plan")
    api.forget(repo.project(), secret.id)
    api.backup(tmp_path / "copy")
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "copy").glob("**"))
    close_stores()
    repo.git("clone", ".", tmp_path / "clone")
    shutil.rmtree(repo.root)
    shutil.rmtree(tmp_path / "data")
    shutil.copytree(tmp_path / "copy", tmp_path / "data")
    project = Repo(tmp_path / "clone").project()
    assert api.find(project).title == "Export" and project.store.forgotten([secret.id])
    assert api.search(project, "prices") and api.search(project, "clock")
    assert len(api.list_lessons(project)) == 2


def test_pruning_gives_space_back_and_an_import_does_not_undo_it(repo):
    session = repo.session()
    session.prompt("Get the tests to pass")
    for number in range(50):
        session.bash(f"pytest -k quokka{number}", f"line {number} of old output\n" * 100, 1)
    session.stop(marker("lesson", text="Always pin the clock in tests"))
    project = repo.project()
    lessons = [it.text for it in api.list_lessons(project, status="proposed")]
    assert api.search(project, "pytest") and lessons
    project.store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    size = project.store.path.stat().st_size
    pruned = api.prune(project, times.now() + times.DAY)
    assert project.store.path.stat().st_size < size - pruned.bytes / 2
    api.import_history(project, [session.transcript])
    assert api.prune(project, times.now() + times.DAY, dry_run=True).excerpts == 0
    assert api.search(project, "pytest")
    assert [it.text for it in api.list_lessons(project, status="proposed")] == lessons
