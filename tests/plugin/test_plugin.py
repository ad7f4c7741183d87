"""The plug-in's scripts, when things go wrong. tests/e2e/test_real_plugin.py has the client."""

import json
import os
import runpy
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.npm_tools import ROOT
from tests.support.package_copy import until, worker_link
from tests.support.plugin import Plugin, add_program, add_quick_uv, set_version, wait_for_build
from trajectories import spool
from trajectories.home import data_folder
from trajectories.ingest import early

REQUEST = "Make add() add its arguments"
OLD_PYTHON = "#!/bin/sh\nexit 1\n"


@pytest.fixture
def plugin(tmp_path, repo):
    repo.git("switch", "-c", "fix-add")
    return Plugin(tmp_path)


def recorded(repo):
    story = json.loads(repo.run("export", "--format", "json", "--detail", "full").stdout)
    return [event for chapter in story["chapters"] for event in chapter["events"]]


def test_the_generated_files_are_current():
    files = runpy.run_path(str(ROOT / "plugin" / "generate.py"))["files"]()
    assert {name: (ROOT / name).read_text() for name in files} == files, "Run `make docs`."
    skills = {path.relative_to(ROOT).as_posix() for path in ROOT.glob("plugin/skills/*/*")}
    assert skills <= set(files)


@pytest.mark.parametrize("python", [None, OLD_PYTHON], ids=["none", "old"])
def test_without_a_python_it_says_what_to_install_and_keeps_the_session(plugin, repo, python):
    if python:
        add_program(plugin.path, "python3", python)
    session = plugin.session(repo)
    wait_for_build(plugin.data, "failed")
    told = session.notice
    session.prompt(REQUEST)
    assert "It needs uv, or Python" in told + session.notice
    session.edit("app.py", "a - b", "a + b")
    session.bash("git commit -qam 'Fix add'")
    own = repo.git("rev-parse", "HEAD")
    session.prompt("Thanks")
    assert session.notice == ""
    session.stop("It adds now.")
    session.end()
    session.transcript.unlink()
    repo.git("switch", "-c", "later")

    events = recorded(repo)
    assert [each["content"] for each in events if each["type"] == "prompt"] == [REQUEST, "Thanks"]
    text = json.dumps(events)
    assert own in text and "It adds now." in text and "app.py" in text
    assert not list(Path(os.environ["TRAJECTORY_HOME"], "spool").rglob("*.hook"))


@pytest.mark.parametrize(
    "env",
    [
        {},
        {"TRAJECTORY_HOME": ""},
        {"TRAJECTORY_HOME": "~/my data"},
        {"TRAJECTORY_HOME": "", "XDG_DATA_HOME": "HOME/xdg"},
    ],
)
@pytest.mark.parametrize("place", ["checkout", "worktree", "elsewhere"])
def test_the_shell_spools_what_a_built_hook_would(plugin, repo, tmp_path, env, place):
    env = {name: value.replace("HOME", os.environ["HOME"]) for name, value in env.items()} | {
        "CLAUDE_PROJECT_DIR": str(repo.root),
        "CLAUDE_PID": "7",
        "TRAJECTORY_PRIVACY_PATTERNS": "one 'two'\n$three\\0",
        "TRAJECTORY_SYNC_URL": "postgresql://me:hush@db/team",
        "TRAJECTORY_API_KEY": "hush",
        "ANTHROPIC_API_KEY": "hush",
    }
    here = {"checkout": repo, "worktree": repo.worktree("b"), "elsewhere": type(repo)(tmp_path)}
    payload = json.dumps({"session_id": "s", "cwd": str(here[place].root)})
    plugin.hook(here[place], "PostToolUse", payload, env)
    home = Path(data_folder(repo.environment(env)))
    (file,) = (home / "spool" / "early").iterdir()
    assert b"hush" not in file.read_bytes()
    assert not any(each.stat().st_mode & 0o077 for each in (file, home / "spool"))
    repo.run("hook:post-tool-use", stdin=payload, env=env)
    for each in (repo, here["worktree"]):
        each.commit("Later", {"later.txt": ""})

    early.release(home)
    shell, built = map(spool.read, spool.waiting(str(home)))
    shell.time_ns = built.time_ns
    built.env.pop("XDG_DATA_HOME", None)
    assert sorted(spool.header(shell).split(b"\0")) == sorted(spool.header(built).split(b"\0"))
    assert shell.payload == built.payload


def test_payloads_that_wait_for_a_build_are_bounded_in_age_and_size(plugin, repo):
    folder = Path(os.environ["TRAJECTORY_HOME"], "spool", "early")
    plugin.hook(repo, "PostToolUse", "{}")
    (old,) = folder.iterdir()
    os.utime(old, (0, 0))
    plugin.session(repo)
    wait_for_build(plugin.data, "failed")
    (recent,) = folder.iterdir()
    assert recent != old

    add_program(plugin.path, "full", "#!/bin/sh\nprintf '200000\\t%s\\n' \"$2\"\n")
    (plugin.path / "full").replace(plugin.path / "du")
    plugin.hook(repo, "PostToolUse", "x" * 200_000)
    assert list(folder.iterdir()) == [recent]


def test_a_disabled_session_leaves_no_text(plugin, repo):
    plugin.session(repo, {"TRAJECTORY_DISABLE": "Yes"}).prompt(REQUEST)
    wait_for_build(plugin.data, "failed")
    files = list(Path(os.environ["TRAJECTORY_HOME"]).rglob("*.hook"))
    assert len(files) == 2 and not any(REQUEST.encode() in each.read_bytes() for each in files)
    assert repo.json("list") == []


def test_the_build_leaves_nothing_of_an_excluded_project(plugin, repo):
    add_quick_uv(plugin.path)
    home = Path(os.environ["TRAJECTORY_HOME"])
    session = plugin.session(repo, {"TRAJECTORY_PRIVACY_EXCLUDE_PROJECTS": str(repo.root)})
    wait_for_build(plugin.data)
    assert "Setting up" in session.notice
    assert not [*home.rglob("*.hook"), *home.glob("projects/shop*")]


def test_a_spool_that_cannot_be_written_or_a_missing_script_blocks_nothing(plugin, repo):
    blocked = {"TRAJECTORY_HOME": str(repo.root / "app.py" / '"data"')}
    session = plugin.session(repo, blocked)
    assert "Nothing is being recorded" in session.notice
    wait_for_build(plugin.data, "failed")
    shutil.rmtree(plugin.root / "trajectories")
    (plugin.root / "plugin" / "run.sh").unlink()
    assert session.prompt("x" * 200_000) == ""


def test_it_recovers_from_no_network_and_from_a_killed_build(plugin, repo):
    add_quick_uv(plugin.path)
    (plugin.path / "offline").touch()
    first = plugin.session(repo)
    wait_for_build(plugin.data, "failed")
    first.prompt(REQUEST)
    assert "check the network" in first.notice and len(plugin.builds()) == 1
    repo.write(".claude/settings.json", '{"enabledPlugins": {"trajectory@trajectory": true}}')
    assert "check the network" in repo.run("doctor", check=False).stdout

    (plugin.path / "offline").rename(plugin.path / "hold")
    second = plugin.session(repo)
    until(lambda: len(plugin.builds()) == 2)
    os.killpg(int((plugin.data / "building").read_text()), signal.SIGKILL)
    (plugin.path / "hold").unlink()
    until(lambda: second.prompt("Go on") or len(plugin.builds()) == 3)
    wait_for_build(plugin.data)
    assert not list(plugin.data.glob("work-*"))
    third = plugin.session(repo)
    assert REQUEST in third.context and third.notice == ""
    assert "reached the store" in repo.run("doctor").stdout


def test_sessions_that_start_at_once_share_one_build_and_one_notice(plugin, repo):
    add_quick_uv(plugin.path)
    (plugin.path / "hold").touch()
    with ThreadPoolExecutor() as pool:
        sessions = list(pool.map(plugin.session, [repo] * 4))
    assert len([each for each in sessions if "Setting up" in each.notice]) == 1
    sessions[0].prompt(REQUEST)
    (plugin.path / "hold").unlink()
    wait_for_build(plugin.data)
    assert len(plugin.builds()) == 1
    assert REQUEST in sessions[1].prompt("Go on")


def test_an_update_replaces_the_worker_and_a_lost_python_is_rebuilt(plugin, repo, monkeypatch):
    monkeypatch.setenv("TRAJECTORY_WORKER", "on")
    add_quick_uv(plugin.path)
    plugin.session(repo).prompt(REQUEST)
    wait_for_build(plugin.data)
    earlier = worker_link().pid()
    old_root = shutil.copytree(plugin.root / "plugin", plugin.root.with_name("old") / "plugin")

    set_version(plugin.root, "99.0")
    (plugin.path / "hold").touch()
    assert REQUEST in plugin.session(repo).context
    (plugin.path / "hold").unlink()
    wait_for_build(plugin.data, "built-99.0")
    assert worker_link().pid() not in (0, earlier)
    assert repo.json("worker", "status")["version"] == "99.0"
    new_root, plugin.root = plugin.root, old_root.parent
    assert REQUEST in plugin.session(repo).context
    assert len(plugin.builds()) == 2

    plugin.root = new_root
    (plugin.data / "env" / "bin" / "python").unlink()
    session = plugin.session(repo)
    until(lambda: len(plugin.builds()) == 3)
    wait_for_build(plugin.data)
    assert REQUEST in session.prompt("Go on")


def test_removing_it_during_a_build_leaves_nothing(plugin, repo):
    add_quick_uv(plugin.path)
    (plugin.path / "hold").touch()
    plugin.session(repo)
    until(plugin.builds)
    builder = Path("/proc", (plugin.data / "building").read_text().strip())
    shutil.rmtree(plugin.data)
    (plugin.path / "hold").unlink()
    until(lambda: not (builder / "cwd").exists())
    assert not plugin.data.exists()
