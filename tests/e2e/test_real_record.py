"""What the real client reports late, in part or under a shared id is recorded as it happened."""

import json
import os
from pathlib import Path

import pytest

from tests.support.real_client import Claude, bash, tool
from tests.support.repos import marker
from tests.support.scripted_model import DEFAULT_TOOLS
from trajectories import api
from trajectories.maintenance.installing import install


@pytest.fixture
def claude(repo):
    client = Claude(repo)
    install(repo.root, os.environ)
    repo.run("new", "Task")
    return client


def story(repo):
    project = repo.project()
    (task,) = api.list_trajectories(project)
    return api.story(project, task.id)


def program(repo, name, script):
    repo.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_cut_output_background_runs_unknown_todos_and_advisors(repo, claude):
    program(repo, "go", "seq -f 'ok  shop/package%g 0.1s' 7000; echo 'FAIL shop/z 0.1s'; echo FAIL")
    program(repo, "pytest", "test -f fixed && echo '3 passed in 1s' || exit 1")
    advice = {"type": "advisor_message", "model": "advisor", "input_tokens": 90_000}
    claude.run(
        "Get the checks to pass",
        [
            bash("bin/go test ./... | cat"),
            bash("bin/pytest"),
            bash("touch fixed"),
            tool("Bash", command="bin/pytest | tail -3", run_in_background=True),
            bash("sleep 2"),
            tool("TaskUpdate", taskId="9", subject="Phantom", status="in_progress"),
            {"content": "Done.", "usage": {"iterations": [advice]}},
        ],
        tools=(*DEFAULT_TOOLS, "TaskUpdate"),
    )
    told = story(repo)
    runs = [(each.signature, each.outcome) for each in told.events if each.kind == "test"]
    assert runs == [("go test ./...", "failed"), ("pytest", "failed"), ("pytest", "ok")]
    assert told.tokens["advisor"].input == 90_000
    brief = repo.session().context
    assert "- bin/go test" in brief
    assert "- bin/pytest" not in brief
    assert "Phantom" not in brief


def test_calls_that_share_an_id_stay_apart(repo, claude):
    def call(command):
        return [{"tool": "Bash", "id": "Bash:0", "input": {"command": command}}]

    claude.run("List the first two", [call("echo a"), call("exit 3"), "Done."])
    claude.run("List the last two", [call("echo c"), call("echo d"), "Done."])
    repo.run("import", "--claude-code")
    calls = [(e.signature, e.as_call.get("exitCode")) for e in story(repo).events if e.kind]
    assert calls == [("echo a", None), ("exit 3", 3), ("echo c", None), ("echo d", None)]


@pytest.mark.parametrize("code_too", [True, False])
def test_a_rewound_turn_is_undone(repo, claude, code_too):
    first = claude.run("Look at the scheduler", ["It has no cache."])
    resume = ("--resume", first.session_id)
    decision = marker("decision", question="Which cache?", chosen="Redis")
    write = tool("Write", file_path=str(repo.root / "cache.py"), content="import redis\n")
    claude.run("Add a cache to the scheduler", [write, f"Added.\n{decision}"], args=resume)
    (path,) = Path(os.environ["HOME"]).rglob(f"{first.session_id}.jsonl")
    records = map(json.loads, path.read_text().splitlines())
    undone = next(r for r in records if "Add a cache" in str(r.get("message", {}).get("content")))
    if code_too:
        (repo.root / "cache.py").unlink()
    at = ("--resume-session-at", undone["parentUuid"])
    claude.run("Document the scheduler instead", ["Documented."], args=(*resume, *at))

    told = story(repo)
    assert told.files == ([] if code_too else ["cache.py"])
    standing = [e.content for e in told.events if e.type == "prompt" and not e.raw.get("undone")]
    assert standing == ["Look at the scheduler", "Document the scheduler instead"]
    assert "Redis" not in repo.session().context
