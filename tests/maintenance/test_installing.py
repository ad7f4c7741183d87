import json
import os
import shlex
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.npm_tools import ROOT
from tests.support.repos import COMMAND, marker
from trajectories import plugins, spool
from trajectories.errors import BadSettings
from trajectories.maintenance.installing import install, site_of, uninstall

AGENTS = ["claude-code", "codex", "gemini"]
LOCAL = ".claude/settings.local.json"
THEIRS = """{
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say"}]}]
    }
}
"""


def snapshot(*folders):
    return {
        path: path.is_file() and path.read_bytes()
        for folder in folders
        for path in folder.rglob("*")
        if ".git" not in path.parts or path.name == "exclude"
    }


def wired(repo, agent="claude-code"):
    return plugins.agent(agent).installer().commands(site_of(repo.root, os.environ))


def servers(repo):
    state = Path(os.environ["CLAUDE_CONFIG_DIR"], ".claude.json")
    return json.loads(state.read_text())["projects"][str(repo.root)]["mcpServers"]


def shell(line, payload, repo, **env):
    options = {"capture_output": True, "text": True, "env": repo.environment(env)}
    return subprocess.run(line, shell=True, input=json.dumps(payload), cwd=repo.root, **options)


@pytest.mark.parametrize("scope", ["local", "shared", "user"])
@pytest.mark.parametrize("agent", AGENTS)
def test_init_is_repeatable_and_uninstall_restores_every_byte(repo, scratch_home, agent, scope):
    file = plugins.agent(agent).installer().hooks_file(site_of(repo.root, os.environ), scope)
    file.parent.mkdir()
    file.write_text(THEIRS)
    (scratch_home / ".claude").mkdir(exist_ok=True)
    (scratch_home / ".claude/.claude.json").write_text('{\n  "numStartups": 3\n}')
    before = snapshot(repo.root, scratch_home)

    install(repo.root, os.environ, agent, scope)
    once = snapshot(repo.root, scratch_home)
    install(repo.root, os.environ, agent, scope)
    assert snapshot(repo.root, scratch_home) == once
    assert {"SessionStart", "SessionEnd"} <= set(wired(repo, agent))
    assert '"command": "say"}' in file.read_text()
    assert bool(repo.git("status", "--porcelain")) == (scope == "shared")

    uninstall(repo.root, os.environ)
    assert snapshot(repo.root, scratch_home) == before


def test_uninstall_leaves_no_file_or_folder_that_init_made(repo):
    before = snapshot(repo.root)
    for agent in AGENTS:
        for scope in ("local", "shared"):
            install(repo.root, os.environ, agent, scope)
    uninstall(repo.root, os.environ)
    assert snapshot(repo.root) == before
    assert uninstall(repo.root, os.environ) == []


@pytest.mark.parametrize("agent", AGENTS)
def test_shared_files_name_nothing_of_this_machine(repo, tmp_path, agent):
    install(repo.root, os.environ, agent, "local")
    install(repo.root, os.environ, agent, "shared")
    repo.git("add", "--all")
    staged = repo.git("diff", "--cached")
    assert "trajectory hook:session-start" in staged and "SKILL.md" in staged
    assert not any(str(path) in staged for path in (sys.prefix, tmp_path, ROOT))


def test_this_repository_holds_what_init_shared_writes(repo):
    install(repo.root, os.environ, scope="shared")
    written = [path for path in (repo.root / ".claude").rglob("*") if path.is_file()]
    assert len(written) == 2
    for path in written:
        assert (ROOT / path.relative_to(repo.root)).read_text() == path.read_text()


def test_shared_hooks_are_silent_without_the_tool(repo):
    install(repo.root, os.environ, scope="shared")
    for (line,) in wired(repo).values():
        done = shell(line, {"source": "startup"}, repo, PATH=os.defpath)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not Path(os.environ["TRAJECTORY_HOME"]).exists()


@pytest.mark.parametrize("part", [sys.executable, "__main__.py"])
def test_a_broken_personal_install_speaks_once_and_never_blocks(repo, part):
    install(repo.root, os.environ)
    said = {}
    for event, (line,) in wired(repo).items():
        for source in ("startup", "compact"):
            done = shell(line.replace(part, f"gone/{part}"), {"source": source}, repo)
            assert (done.returncode, done.stderr) == (0, "")
            said |= {(event, source): json.loads(done.stdout)} if done.stdout else {}
    assert list(said) == [("SessionStart", "startup")]
    assert "trajectory init" in said["SessionStart", "startup"]["systemMessage"]


def test_a_python_whose_path_needs_quoting_works(repo, tmp_path, monkeypatch):
    odd = tmp_path / "it's $my venv"
    odd.symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(odd / "bin" / "python"))
    install(repo.root, os.environ)
    shell(wired(repo)["PostToolUse"][0], {"session_id": "s"}, repo)
    assert len(spool.waiting(os.environ["TRAJECTORY_HOME"])) == 1


def test_init_after_a_move_replaces_the_old_paths(repo):
    install(repo.root, os.environ)
    fresh = (repo.root / LOCAL).read_text()
    repo.write(LOCAL, fresh.replace(sys.executable, "/old/python"))
    install(repo.root, os.environ)
    assert (repo.root / LOCAL).read_text() == fresh


def test_init_in_a_worktrees_subfolder_wires_the_main_checkout(repo):
    inside = repo.worktree("side").write("src/a.py", "").parent
    install(inside, os.environ)
    assert (repo.root / LOCAL).exists() and "trajectory" in servers(repo)
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("broken", ["shop/" + LOCAL, "home/.claude/.claude.json"])
@pytest.mark.parametrize("content", [b'{"a": ', "{}".encode("utf-16"), b'{"hooks":1,"projects":1}'])
def test_a_file_that_cannot_be_parsed_stops_every_change(repo, tmp_path, broken, content):
    (tmp_path / broken).parent.mkdir()
    (tmp_path / broken).write_bytes(content)
    before = snapshot(tmp_path)
    with pytest.raises(BadSettings, match=Path(broken).name):
        install(repo.root, os.environ)
    assert snapshot(tmp_path) == before


def test_machine_paths_never_go_into_a_tracked_file(repo):
    repo.commit("Share settings", {".gemini/settings.json": "{}"})
    with pytest.raises(BadSettings, match="--agent gemini --shared"):
        install(repo.root, os.environ, "gemini")


def test_a_linked_settings_file_stays_a_link_with_its_mode(repo, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text("{}\n")
    real.chmod(0o640)
    (repo.root / ".claude").mkdir()
    (repo.root / LOCAL).symlink_to(real)
    install(repo.root, os.environ)
    assert "SessionStart" in real.read_text() and real.stat().st_mode & 0o777 == 0o640
    uninstall(repo.root, os.environ)
    assert (repo.root / LOCAL).is_symlink() and real.read_text() == "{}\n"


def test_what_a_person_wrote_under_our_names_is_left_alone(repo):
    by_hand = {"hooks": [{"type": "command", "command": "trajectory hook:stop"}]}
    theirs = {"hooks": {"AfterAgent": [by_hand]}, "mcpServers": {"trajectory": {"command": "x"}}}
    repo.write(".gemini/settings.json", json.dumps(theirs))
    repo.write(".gemini/skills/trajectory/SKILL.md", "Plot a rocket's path.")
    before = snapshot(repo.root)
    install(repo.root, os.environ, "gemini", "shared")
    uninstall(repo.root, os.environ)
    assert snapshot(repo.root) == before


def test_a_hook_that_was_added_beside_ours_survives(repo):
    install(repo.root, os.environ)
    settings = json.loads((repo.root / LOCAL).read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"command": "say"})
    repo.write(LOCAL, json.dumps(settings))
    uninstall(repo.root, os.environ)
    left = json.loads((repo.root / LOCAL).read_text())
    assert left == {"hooks": {"Stop": [{"hooks": [{"command": "say"}]}]}}


def test_removing_one_scope_keeps_the_other_and_its_server(repo):
    install(repo.root, os.environ)
    install(repo.root, os.environ, scope="shared")
    uninstall(repo.root, os.environ, scopes=["shared"])
    assert len(wired(repo)["Stop"]) == 1 and "trajectory" in servers(repo)


def test_codex_settings_keep_their_comments_and_line_ends(repo):
    theirs = b'\xef\xbb\xbf# mine\r\nmodel = "m"\r\n\r\n[mcp_servers.docs]\r\ncommand = "d"\r\n'
    config = repo.write(".codex/config.toml", "")
    config.write_bytes(theirs)
    install(repo.root, os.environ, "codex")
    assert list(tomllib.loads(config.read_text("utf-8-sig"))["mcp_servers"]) == [
        "docs",
        "trajectory",
    ]
    uninstall(repo.root, os.environ)
    assert config.read_bytes() == theirs


def test_the_commands_say_what_they_did_and_keep_the_records(repo):
    earlier = repo.session()
    earlier.prompt("Make add() add its arguments")
    folder = "".join(char if char.isalnum() else "-" for char in str(repo.root))
    earlier.transcript.parent.rename(earlier.transcript.parent.with_name(folder))
    said = repo.run("init").stdout
    assert LOCAL in said and "trajectory import --source claude-code" in said
    assert f"Deleted {LOCAL}" in repo.run("uninstall").stdout
    assert len(repo.json("list")) == 1


@pytest.mark.parametrize("decided", [True, False])
def test_after_importing_init_shows_what_it_found_and_a_command_that_answers(repo, decided):
    earlier = repo.session(env={"TRAJECTORY_HOME": str(repo.root.with_name("elsewhere"))})
    earlier.prompt("Make add() add its arguments")
    earlier.write("my sums.py", "from operator import add\n")
    if decided:
        earlier.say(marker("decision", question="Whose add?", chosen="The operator module's"))
    earlier.stop()
    folder = "".join(char if char.isalnum() else "-" for char in str(repo.root))
    earlier.transcript.parent.rename(earlier.transcript.parent.with_name(folder))
    ours, theirs = os.openpty()
    os.write(ours, b"y\n")
    subprocess.run([COMMAND, "init", "--no-model"], cwd=repo.root, stdin=theirs, stdout=theirs)
    os.close(theirs)
    said = b""
    with suppress(OSError), open(ours, "rb", 0) as terminal:
        while chunk := terminal.read(4096):
            said += chunk
    said = said.decode()
    assert f"has 1 task{' and 1 decision' if decided else ''}." in said
    assert "  Make add() add its arguments" in said and ("Decided: " in said) == decided
    words = shlex.split(said.partition("Try: trajectory ")[2].splitlines()[0])
    assert words[0] == ("why" if decided else "search")
    assert ("operator module" if decided else "Make add()") in repo.run(*words).stdout


def test_uninstall_stops_the_worker(repo, monkeypatch):
    monkeypatch.setenv("TRAJECTORY_WORKER", "on")
    repo.run("init", "--no-model")
    repo.run("worker", "start")
    said = repo.run("uninstall").stdout
    assert "Stopped the worker." in said and "still records" not in said
    assert repo.json("worker", "status")["state"] == "stopped"


def test_offline_init_says_so_in_one_line_and_still_wires(repo):
    done = repo.run("init", env={"TRAJECTORY_SEARCH_MODEL": "", "HF_HUB_OFFLINE": "1"})
    assert len(done.stderr.splitlines()) == 1 and "keyword" in done.stderr.lower()
    assert wired(repo)
    assert repo.run("init", "--no-model", env={"TRAJECTORY_SEARCH_MODEL": ""}).stderr == ""
