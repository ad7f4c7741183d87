"""The offer at a terminal, and the worker asking the real client about a chapter."""

import os
import pty
import shlex
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.model_command import DECISION, REPLY, REQUEST, TITLE, answer, configure
from tests.support.real_client import Claude, tool
from tests.support.repos import COMMAND
from tests.support.scripted_model import ScriptedModel, clean_command
from trajectories.lessons.model_command import own_settings
from trajectories.maintenance.model_offer import CLAUDE

WORKER = {"TRAJECTORY_WORKER": "on"}


def init_at_terminal(repo, typed):
    path = f"{Path(Claude(repo).program).parent}{os.pathsep}{os.environ['PATH']}"
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    env = repo.environment(WORKER | {"PATH": path})
    with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs, "wb") as terminal:
        command = [COMMAND, "init", "--no-model"]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        subprocess.run(command, cwd=repo.root, env=env, timeout=120, check=True, **streams)
        return screen.read(1 << 16).decode()


@pytest.mark.parametrize("typed", ["y\n", "\n"])
def test_init_offers_it_once_and_only_at_a_terminal(repo, typed):
    assert "rewrite" not in repo.run("init", "--no-model", env=WORKER).stdout
    assert "rewrite finished chapters? [y/N]" in init_at_terminal(repo, typed)
    settings = own_settings(repo.project().home)
    assert settings.rewrite == settings.command.endswith(CLAUDE) == (typed == "y\n")
    assert "rewrite" not in init_at_terminal(repo, "\n")


@pytest.mark.parametrize("command", [CLAUDE, "claude -p"])
def test_the_worker_asks_the_client_once_and_records_no_session(repo, scratch_home, command):
    claude = Claude(repo)
    repo.run("init", "--user", "--no-model")
    write = tool("Write", file_path=str(repo.root / "retry.py"), content="TRIES = 5\n")
    session = claude.run(REQUEST, [write, REPLY]).session_id
    fenced = f"```json\n{answer()}\n```"
    with ScriptedModel({"main": [fenced], "side": fenced}) as model:
        seen = scratch_home / "variables"
        # `clean_command` would also remove what the worker sets, which is under test.
        _, _, *client = clean_command(scratch_home, model.url, claude.program)
        wrapper = ["sh", "-c", f'env > {shlex.quote(str(seen))}; exec env "$@"', "sh"]
        home = f"TRAJECTORY_HOME={os.environ['TRAJECTORY_HOME']}"
        configure(shlex.join([*wrapper, home, *client, *shlex.split(command)[1:]]))
        env = WORKER | {"ANTHROPIC_API_KEY": "of-the-shell", "GH_TOKEN": "of-the-shell"}
        repo.run("worker", "start", env=env)
        deadline = time.monotonic() + 60
        while TITLE not in repo.run("list", env=env).stdout:
            assert time.monotonic() < deadline, repo.run("doctor", check=False).stdout
            time.sleep(0.5)
    (request,) = [each for each in model.requests if REPLY in each.text]
    assert bool(request.body.get("tools")) == (command != CLAUDE)
    assert "of-the-shell" not in seen.read_text()
    assert f"(AI) {DECISION}" in repo.run("export", "--format", "json").stdout
    repo.run("import", "--claude-code")
    for project in repo.project().all_projects():
        assert set(project.store.column("SELECT session FROM event")) <= {session, ""}
