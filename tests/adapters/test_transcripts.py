"""Finding a project's existing sessions, and telling the formats apart."""

import json
import re
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support.repos import Repo
from tests.support.transcripts import SAMPLES, START, append, assistant, result, use, user
from trajectories import plugins
from trajectories.plugins import Selection

CLIENTS = ("claude-code", "codex", "gemini")


def discovered(client, repo):
    return [Path(path) for path in plugins.source(client).discover(repo.project().site)]


@pytest.fixture
def session(scratch_home):
    made = []

    def write(folder, *records):
        dashed = re.sub(r"\W", "-", str(folder))
        path = scratch_home / ".claude/projects" / dashed / f"{99 - len(made)}.jsonl"
        made.append(path)
        return append(
            path,
            {"type": "mode"},
            user("go", cwd=str(folder), at=len(made), sessionId=path.stem),
            *records,
        )

    return write


def test_subfolders_and_worktrees_oldest_first_with_subagents_after(repo, session):
    linked, deleted = repo.worktree("linked"), repo.worktree("deleted")
    shutil.rmtree(deleted.root)
    folders = [repo.root, repo.root / "src", linked.root, deleted.root, repo.root / ".claude/w/x"]
    first, *later = [session(folder) for folder in folders]
    said = {"isSidechain": True, "sessionId": first.stem, "cwd": "/elsewhere"}
    own = append(first.with_suffix("") / "subagents/agent-a1.jsonl", assistant("x", at=8, **said))
    beside = append(first.with_name("agent-a2.jsonl"), assistant("y", at=9, **said))
    for asking in (repo, linked):
        assert discovered("claude-code", asking) == [first, own, beside, *later]


def test_sessions_of_another_repository_with_the_same_name_are_not_taken(tmp_path, session):
    repo = Repo.create(tmp_path / "my-shop")
    session(Repo.create(tmp_path / "my/shop").root)
    session(Repo.create(repo.root / "vendor/library").root)
    session(
        tmp_path / "my-shop-gone",
        assistant(use("toolu_a")),
        result("toolu_a", "[main 1234abc] Elsewhere"),
    )
    ours = session(repo.root)
    assert discovered("claude-code", repo) == [ours]


def test_a_model_commands_session_is_not_the_work_of_a_repository_around_the_data(
    repo, session, monkeypatch
):
    monkeypatch.setenv("TRAJECTORY_HOME", str(repo.root / "data"))
    session(repo.project().home)
    ours = session(repo.root)
    assert discovered("claude-code", repo) == [ours]


def test_a_removed_worktree_is_known_by_its_commits(repo, session):
    gone = repo.worktree("fix")
    sha = gone.commit("Fix", {"a.py": ""})
    repo.git("worktree", "remove", str(gone.root))
    path = session(gone.root, assistant(use("toolu_a")), result("toolu_a", f"[fix {sha[:7]}] Fix"))
    assert discovered("claude-code", repo) == [path]


def test_outside_git_a_project_is_its_folder_and_home_owns_no_more(scratch_home, session):
    (notes := scratch_home / "notes").mkdir()
    at_home, below = session(scratch_home), session(notes / "old")
    assert discovered("claude-code", Repo(notes)) == [below]
    assert discovered("claude-code", Repo(scratch_home)) == [at_home]


def test_codex_sessions(repo, scratch_home):
    def rollout(name, folder):
        meta = {"type": "session_meta", "payload": {"id": "t", "cwd": str(folder)}}
        return append(
            scratch_home / ".codex" / name,
            meta,
            {"type": "event_msg", "payload": {"type": "user_message", "message": "go"}},
        )

    rollout("sessions/2026/03/01/rollout-other.jsonl", repo.root.parent)
    names = ("sessions/2026/03/01/rollout-a.jsonl", "archived_sessions/rollout-b.jsonl")
    ours = {rollout(name, repo.root) for name in names}
    assert set(discovered("codex", repo)) == ours


def test_gemini_sessions(repo, scratch_home):
    folder = scratch_home / ".gemini/tmp"
    asked = {
        "sessionId": "s",
        "messages": [{"id": "m", "timestamp": 9, "type": "user", "content": "go"}],
    }
    append(folder / "shop/.project_root", b"/elsewhere/shop")
    append(folder / "shop/chats/session-a.jsonl", asked)
    append(folder / "shop-1/.project_root", bytes(repo.root))
    hashed = sha256(bytes(repo.root)).hexdigest()
    names = ("shop-1/chats/session-b.jsonl", "shop-1/chats/b/c.jsonl", f"{hashed}/chats/old.json")
    ours = {append(folder / name, asked) for name in names}
    assert set(discovered("gemini", repo)) == ours


def claimants(path):
    head = path.read_bytes()[:65536]
    return [client for client in CLIENTS if plugins.source(client).recognises(path, head)]


@pytest.mark.parametrize("client", CLIENTS)
def test_each_format_is_claimed_by_its_own_source_alone(client, tmp_path):
    for path in (SAMPLES / client).rglob("*.jsonl"):
        assert claimants(path) == [client]
    assert claimants(SAMPLES / client / "payloads.json") == []
    quoting = append(tmp_path / "quoting.jsonl", {"text": path.read_text()[:9000]})
    pretty = json.dumps({"raw": user("go")}, indent=2).encode()
    assert claimants(quoting) == claimants(append(tmp_path / "export.json", pretty)) == []


def test_an_import_can_be_limited_in_time(tmp_path):
    path = append(tmp_path / "s.jsonl", user("a"), user("b", at=5), assistant("c", at=9))
    selection = Selection(since=START + 1, until=START + 5000)
    found = plugins.source("claude-code").read(str(path), None, selection)
    assert [each.text for each in found] == ["b"]
