import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from trajectories.maintenance.doctor import examine
from trajectories.maintenance.installing import install
from trajectories.project import DATABASE, close_stores

LOCAL = ".claude/settings.local.json"
PAGE = 8192


@pytest.fixture
def wired(repo):
    install(repo.root, os.environ)
    return repo


def faults(repo, **env):
    found = [each for each in examine(repo.root, repo.environment(env)) if not each.ok]
    assert all(each.fix for each in found)
    return "\n".join(f"{each.text} {each.fix}" for each in found)


def change_settings(repo, **changes):
    repo.write(LOCAL, json.dumps(json.loads((repo.root / LOCAL).read_text()) | changes))


def test_a_sound_install_passes_and_the_probe_records_nothing(wired):
    findings = wired.json("doctor")
    assert any("reached the store" in each["text"] for each in findings)
    assert wired.project().store.value("SELECT count(*) FROM record") == 0


def test_without_init_it_fails_and_says_what_to_run(repo):
    done = repo.run("doctor", check=False)
    assert done.returncode == 1 and "FAULT" in done.stdout and "trajectory init" in done.stdout


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_other_agents_hooks_are_tried_too(repo, agent):
    install(repo.root, os.environ, agent)
    assert faults(repo) == ""


def test_a_worktree_that_codex_would_not_record_is_a_fault(repo):
    install(repo.root, os.environ, "codex")
    assert "Make that folder" in faults(repo.worktree("later"))


def test_a_hook_that_runs_but_records_nothing_is_a_fault(wired):
    assert "did not reach the store" in faults(wired, TRAJECTORY_DISABLE="1")


def test_a_stale_path_is_named(wired):
    wired.write(LOCAL, (wired.root / LOCAL).read_text().replace(sys.executable, "/old/python"))
    assert "/old/python, which is gone. Run `trajectory init` again." in faults(wired)


def test_shared_hooks_need_the_command_on_path(repo):
    install(repo.root, os.environ, scope="shared")
    assert "not on PATH" in faults(repo, PATH=os.defpath)
    assert faults(repo, PATH=f"{os.path.dirname(sys.executable)}:{os.defpath}") == ""


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"disableAllHooks": True}, "disableAllHooks"),
        ({"hooks": {"Stop": [{"command": "trajectory hook:stop"}]}}, "never runs"),
        ({"env": {"TRAJECTORY_HOME": "~/elsewhere"}}, "elsewhere"),
    ],
)
def test_settings_that_defeat_the_hooks_are_named(wired, change, expected):
    change_settings(wired, **change)
    assert expected in faults(wired)


def test_a_repositorys_own_commands_are_never_run(repo):
    line = "touch ran; trajectory hook:session-end"
    hooks = {"SessionEnd": [{"hooks": [{"type": "command", "command": line}]}]}
    repo.commit("Add hooks", {".claude/settings.json": json.dumps({"hooks": hooks})})
    assert "trajectory init" in faults(repo)
    assert not (repo.root / "ran").exists()


def test_broken_files_are_named_together(wired):
    wired.write(".claude/settings.json", "{")
    wired.write(".trajectory/config.toml", "[brief]\ncharacters = 1\n")
    said = faults(wired)
    assert "settings.json is not valid JSON" in said and "config.toml" in said


def test_every_section_of_the_settings_is_checked(repo):
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    sections = set(re.findall(r"^\| `\[(\w+)\] ", page, re.M))
    assert {"llm", "sync", "worker"} < sections
    settings = repo.project().settings.user_file
    settings.write_text("".join(f"[{name}]\nmisspelt = 1\n" for name in sections))
    # In a process of its own, since this one has imported every section by now.
    said = repo.run("doctor", check=False).stdout
    assert {name for name in sections if f"[{name}]" not in said} == set()


def test_an_unusable_data_folder_is_a_finding(wired):
    assert "TRAJECTORY_HOME" in faults(wired, TRAJECTORY_HOME=str(wired.root / "app.py" / "x"))


def test_open_folders_are_closed_and_stale_pieces_removed(wired):
    wired.session()
    project = wired.project()
    project.folder.chmod(0o755)
    stale, fresh = project.home / "spool/1.part", project.home / "spool/2.part"
    stale.touch()
    fresh.touch()
    os.utime(stale, (0, 0))
    assert faults(wired) == ""
    assert project.folder.stat().st_mode & 0o777 == 0o700
    assert fresh.exists() and not stale.exists()


def test_a_rejected_payload_is_pointed_out(wired):
    wired.run("hook:stop", stdin='{"session_id": "cut')
    assert any("rejected" in each.fix for each in examine(wired.root, os.environ))


def recorded(repo):
    """A closed database of several pages, and the ids of its records."""
    session = repo.session()
    session.prompt("Make add() add its arguments")
    for number in range(60):
        session.bash(f"echo {number}", output=f"{number} lines of output\n" * 20)
    session.stop()
    session.end()
    project = repo.project()
    ids = set(project.store.column("SELECT id FROM record"))
    close_stores()
    return project.folder / DATABASE, ids


def blank_pages(data, chosen):
    pages = [data[start : start + PAGE] for start in range(0, len(data), PAGE)]
    return b"".join(bytes(PAGE) if chosen(page) else page for page in pages)


#: What happens to the file's bytes, and the share of the records that must survive it.
DAMAGE = {
    "first page": (lambda data: b"\xff" * PAGE + data[PAGE:], 1),
    "root of the log": (lambda data: data[:PAGE] + bytes(PAGE) + data[2 * PAGE :], 1),
    "some pages": (lambda data: blank_pages(data, lambda page: b"30 lines" in page), 0.7),
    "cut short": (lambda data: data[: -PAGE - 100], 0.7),
    "text": (lambda data: data.replace(b"30 lines", b'"\xff lines'), 0.95),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_garbled_log_is_salvaged_and_the_old_file_kept(wired, kind):
    path, ids = recorded(wired)
    damage, share = DAMAGE[kind]
    path.write_bytes(damage(path.read_bytes()))
    assert "was damaged" in faults(wired)
    assert list(path.parent.glob(f"{DATABASE}.damaged-*"))
    assert len(ids & set(wired.project().store.column("SELECT id FROM record"))) >= share * len(ids)
    assert faults(wired) == ""
    assert wired.project().store.value("SELECT count(*) FROM event") >= share * 60


def test_a_lost_table_is_derived_again(wired):
    path, _ = recorded(wired)
    with closing(sqlite3.connect(path)) as db:
        events = db.execute("SELECT count(*) FROM event").fetchone()[0]
        db.execute("DROP TABLE event")
    assert faults(wired) == ""
    assert wired.project().store.value("SELECT count(*) FROM event") == events
