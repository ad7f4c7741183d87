import json
import subprocess

import pytest

from tests.support.repos import COMMAND, Repo


def line(repo, stdin="", env=None):
    return repo.run("status", "--line", stdin=stdin, env=env).stdout


def test_each_session_gets_its_own_task_from_any_folder(repo, tmp_path):
    sessions = {"Fix addition": repo.session(), "Write the manual": repo.session()}
    for title, session in sessions.items():
        session.prompt("Begin")
        repo.run("new", title, env=session.env)
    outside = Repo(tmp_path)

    for title, session in sessions.items():
        payload = json.dumps({"session_id": session.id, "cwd": str(repo.root)})
        assert line(outside, payload) == line(outside, env=session.env) == f"{title}\n"


@pytest.mark.parametrize("stdin", ["", "{", "null", '{"session_id": "x", "cwd": "/no/such"}'])
def test_other_input_gives_the_task_of_the_checkout(repo, stdin):
    assert line(repo, stdin) == "\n"
    repo.run("new", "Fix addition")
    assert line(repo, stdin) == "Fix addition\n"


def test_input_that_is_left_open_does_not_hold_it_up(repo):
    repo.run("new", "Fix addition")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([COMMAND, "status", "--line"], cwd=repo.root, **pipes) as process:
        assert process.wait(30) == 0
        assert process.stdout.read() == b"Fix addition\n"


def test_init_and_uninstall_keep_the_users_own_status_line(repo):
    own = {"statusLine": {"type": "command", "command": "my-line"}}
    settings = repo.write(".claude/settings.local.json", json.dumps(own))
    repo.run("init")
    assert json.loads(settings.read_text())["statusLine"] == own["statusLine"]
    repo.run("uninstall")
    assert json.loads(settings.read_text()) == own
