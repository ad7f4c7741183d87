"""Hooks as real processes, with no worker."""

import json
import os
import resource
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.package_copy import Copy, session_start, tool_call, turn_end, waiting
from tests.support.repos import Repo
from trajectories import environment, spool
from trajectories.hook import PAYLOAD_LIMIT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return Copy(tmp_path_factory.mktemp("installed"))


@pytest.fixture(autouse=True)
def scratch_temp(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_a_tool_hook_stamps_and_spools_privately(copy, repo):
    payload = tool_call()
    secrets = {"ANTHROPIC_API_KEY": "hush", "CLAUDE_CODE_MESSAGING_TOKEN": "hush"}
    before = time.time_ns()
    copy.hook(repo.root, "post-tool-use", payload, "--agent=codex", env=secrets)
    (entry,) = waiting()
    assert (entry.agent, entry.event, json.loads(entry.payload)) == (
        "codex",
        "post-tool-use",
        payload,
    )
    assert (entry.checkout.branch, entry.checkout.head) == ("main", repo.git("rev-parse", "HEAD"))
    assert before < entry.time_ns < time.time_ns()
    (path,) = map(Path, spool.waiting(os.environ["TRAJECTORY_HOME"]))
    assert b"hush" not in path.read_bytes()
    assert not (path.stat().st_mode | path.parent.stat().st_mode) & 0o077


def test_a_tool_hook_imports_next_to_nothing(copy, repo):
    words = [sys.executable, "-X", "importtime", *copy.words[1:], "hook:post-tool-use"]
    done = subprocess.run(
        words, cwd=repo.root, input=json.dumps(tool_call()), capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "trajectories.spool" in imported
    assert not imported & {"re", "json", "site", "typing", "enum", "collections", "pathlib"}


def test_no_secret_passes_as_a_setting():
    env = {
        "TRAJECTORY_SYNC_TOKEN": "x",
        "TRAJECTORY_SYNC_URL": "postgresql://me:x@db.example.invalid/log",
        "HTTPS_PROXY": "me:x@proxy.example.invalid",
        "HF_TOKEN": "x",
        "HF_HOME": "/models",
        "TRAJECTORY_PRIVACY_REDACT": "corp://.*@",
    }
    assert environment.for_worker(env) == {"HF_HOME": "/models"}
    assert set(environment.for_hook(env)) == {"HF_HOME", "TRAJECTORY_PRIVACY_REDACT"}


@pytest.mark.parametrize(
    "payload", [b"", b"\n", b'{"session_id": "s1", "cwd": "\\', b"\xff\0[", b"[]"]
)
def test_a_bad_payload_disturbs_nothing(copy, repo, payload):
    for event in ("post-tool-use", "never-heard-of", "stop"):
        assert not context(copy.hook(repo.root, event, payload))
    copy.hook(repo.root, "post-tool-use", tool_call())
    assert repo.project().store.value("SELECT count(*) FROM event WHERE type = 'tool_call'") == 1
    assert not waiting()


def test_closed_streams(copy, repo):
    for redirection in ("<&-", ">&- 2>&-"):
        line = f'"$@" hook:session-start {redirection}'
        stdin = json.dumps(session_start()).encode()
        done = subprocess.run(["sh", "-c", line, "sh", *copy.words], cwd=repo.root, input=stdin)
        assert done.returncode == 0


def test_input_that_never_ends_meets_the_deadline(tmp_path, repo):
    copy = Copy(tmp_path / "installed")
    hook = copy.package / "hook.py"
    hook.write_text(hook.read_text().replace("_DEADLINE_SECONDS = 8", "_DEADLINE_SECONDS = 0.2"))
    with subprocess.Popen([*copy.words, "hook:stop"], cwd=repo.root, stdin=subprocess.PIPE) as hook:
        assert hook.wait(7) == 0


def test_a_huge_payload_is_refused_under_a_memory_cap(copy, repo):
    def cap():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (3 * PAYLOAD_LIMIT,) * 2)

    payload = b'{"session_id": "s1", "tool_response": "' + b"x" * (4 * PAYLOAD_LIMIT) + b'"}'
    assert copy.hook(repo.root, "post-tool-use", payload, preexec_fn=cap) == {}
    assert [(entry.event, entry.payload) for entry in waiting()] == [("oversized", b"s1")]


def test_a_disabled_session_leaves_only_its_id(copy, repo):
    env = {"TRAJECTORY_DISABLE": "1", "TRAJECTORY_WORKER": "on"}
    assert copy.hook(repo.root, "session-start", session_start(), env=env) == {}
    assert [(entry.event, entry.payload) for entry in waiting()] == [("disabled", b"s1")]
    assert not Path(os.environ["TRAJECTORY_HOME"], "worker").exists()


def test_a_session_stays_with_its_project(copy, repo, tmp_path):
    plain = tmp_path / "notes"
    (plain / "deep").mkdir(parents=True)
    other, linked = Repo.create(tmp_path / "other"), repo.worktree("café")
    cases = [
        (repo.root, repo.write("src/x", "").parent, repo.root),
        (repo.root, other.root, repo.root),
        (repo.root, plain, repo.root),
        (repo.root, linked.root, linked.root),
        (repo.root, tmp_path / "deleted", repo.root),
        (plain, plain / "deep", plain),
        ("", other.root, other.root),
    ]
    for began, cwd, _ in cases:
        env = {"CLAUDE_PROJECT_DIR": str(began)}
        copy.hook(tmp_path, "post-tool-use", tool_call(cwd=str(cwd)), env=env)
    assert [entry.checkout.root for entry in waiting()] == [str(root) for *_, root in cases]


def test_hooks_in_two_scopes_inject_once(copy, repo):
    repo.run("new", "Add a basket")

    def start(scope):
        return context(copy.hook(repo.root, "session-start", session_start(), *scope))

    scopes = [[], ["--agent", "claude-code"]]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(start, scopes))
    assert sorted("Add a basket" in answer for answer in answers) == [False, True]
    # The same payload again is a real event, as when a session is compacted twice.
    assert sum("Add a basket" in start(scope) for scope in scopes) == 1


def test_an_unusable_data_folder_is_reported_once(copy, repo):
    env = {"TRAJECTORY_HOME": str(repo.root / "app.py" / "data")}
    notice = copy.hook(repo.root, "session-start", session_start(), env=env)["systemMessage"]
    assert "Nothing is being recorded" in notice and "TRAJECTORY_HOME" in notice
    assert copy.hook(repo.root, "post-tool-use", tool_call(), env=env) == {}
    assert copy.hook(repo.root, "post-tool-use", tool_call(session="s2"), env=env)


def test_a_full_disk_leaves_no_half_entry(copy, repo):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    payload = tool_call(tool_response="x" * 100_000)
    answer = copy.hook(repo.root, "post-tool-use", payload, preexec_fn=cap)
    assert "Nothing is being recorded" in answer["systemMessage"]
    assert not os.listdir(Path(os.environ["TRAJECTORY_HOME"], "spool"))


def test_a_stop_removes_what_a_killed_hook_half_wrote(copy, repo):
    folder = Path(os.environ["TRAJECTORY_HOME"], "spool")
    folder.mkdir(parents=True)
    for name, age in (("old.part", 3600), ("new.part", 0)):
        (folder / name).write_text("unredacted")
        os.utime(folder / name, (time.time() - age,) * 2)
    copy.hook(repo.root, "stop", turn_end())
    assert [path.name for path in folder.glob("*.part")] == ["new.part"]


def test_a_broken_installation_is_reported_and_keeps_the_events(tmp_path, repo):
    copy = Copy(tmp_path / "installed")
    (copy.package / "model.py").write_text("import a_library_that_went")
    assert "Install" in copy.hook(repo.root, "session-start", session_start())["systemMessage"]
    assert copy.hook(repo.root, "stop", turn_end()) == {}
    assert [entry.event for entry in waiting()] == ["session-start", "stop"]
    assert b"Install it again" in copy.run(repo.root, "status").stderr
    (copy.package / "spool.py").unlink()
    assert "Install" in copy.hook(repo.root, "session-start", session_start())["systemMessage"]


def test_a_locked_database_loses_nothing_and_a_backlog_is_reported(copy, repo):
    holder = sqlite3.connect(repo.project().store.path)
    holder.execute("BEGIN IMMEDIATE")
    copy.hook(repo.root, "post-tool-use", tool_call())
    (path,) = spool.waiting(os.environ["TRAJECTORY_HOME"])
    os.utime(path, (time.time() - 3600,) * 2)
    assert "trajectory" in copy.hook(repo.root, "stop", turn_end())["systemMessage"]
    holder.close()
    assert repo.project().store.value("SELECT count(*) FROM event WHERE type = 'tool_call'") == 1
