"""The commands for lessons, the model command, and lessons on their way in and out."""

import json
import os
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.support.repos import COMMAND, Repo
from trajectories import api
from trajectories.lessons.capsule import Choice

RULE = "Webhooks from the bank can arrive out of order"
MODEL = """import json, os, sys
asked = sys.stdin.read()
assert os.environ["TRAJECTORY_DISABLE"] == "1" and "Refunds" in asked
written = {"summary": "Built refunds", "learnings": ["Refunds settle a day later"]}
print(f"```json\\n{json.dumps(written)}\\n```" if "one JSON object" in asked else "A calm week.")
"""


def texts(project, **filters):
    return sorted(each.text for each in api.list_lessons(project, **filters))


def finish(project, title="Refunds", **retrospective):
    api.new(project, title)
    api.decision(project, "Queue", "Postgres [[x]]", ["Kafka"], "One less server")
    written = api.Retrospective(summary="Done", **retrospective)
    return api.complete(project, retrospective=written, write=False).trajectory


def test_remember_list_show_and_judge_from_a_script(repo):
    lesson = repo.json("remember", "Run", "make seed first [bold]", "--kind", "How To")
    proposed = repo.json("remember", RULE, env={"CLAUDE_CODE_SESSION_ID": "s"})
    assert (lesson["status"], lesson["kind"], proposed["status"]) == (
        "active",
        "how-to",
        "proposed",
    )
    listed = repo.run("lessons", "--patterns").stdout
    assert "make seed first [bold]" in listed and RULE not in listed
    assert RULE in repo.run("review").stdout
    failed = repo.run("review", "--accept", proposed["id"], "les_nope", check=False)
    assert "No lesson matches" in failed.stderr and repo.json("review")[0]["reason"] == "proposal"
    repo.run(
        "review",
        "--accept",
        proposed["id"],
        "--why",
        "Seen twice",
        "--link",
        lesson["id"],
        "supports",
        proposed["id"],
    )
    assert "accepted (Test): Seen twice" in repo.run("show", proposed["id"]).stdout
    assert proposed["id"] in repo.run("show", lesson["id"], "--related").stdout
    assert repo.json("lessons", "--as-of", "2020-01-01") == []


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (" ", {}, "empty"),
        ("x" * 1001, {}, "over 1,000"),
        (RULE, {"kind": "rumour"}, "is no kind"),
        (RULE, {"scope": "agent"}, "--agent NAME"),
        (RULE, {"files": ["../other"]}, "not in this checkout"),
        (RULE, {"supersedes": "les_0"}, "No lesson"),
        (RULE, {"evidence": ["evt_0"]}, "No event"),
    ],
)
def test_a_bad_lesson_is_refused_whole(project, text, options, cause):
    with pytest.raises(api.TrajectoryError, match=cause):
        api.remember(project, text, **options)
    assert texts(project, status="all") == []


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_review_at_a_terminal_takes_a_key_for_each(repo):
    finish(repo.project(), learnings=[RULE, "Coupons stack with sale prices"])
    first, second = (item.lesson.id for item in api.review_queue(repo.project()))
    ours, theirs = os.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([COMMAND, "review"], cwd=repo.root, **streams) as process:
        for key in (b"a", b"r"):
            shown = b""
            while b"[q]uit" not in shown:
                shown += os.read(ours, 4096)
            wait_for_raw_mode(theirs)
            os.write(ours, key)
        assert process.wait(30) == 0
    os.close(ours)
    os.close(theirs)
    found = api.list_lessons(repo.project(), status="all")
    assert {each.id: each.status for each in found} == {first: "active", second: "retired"}


def wait_for_raw_mode(terminal):
    """Keys that are typed before then are thrown away."""
    import termios
    import time

    deadline = time.monotonic() + 30
    while termios.tcgetattr(terminal)[3] & termios.ICANON and time.monotonic() < deadline:
        time.sleep(0.01)


def test_the_model_command_is_the_users_and_its_words_are_labelled(repo, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    command = shlex.join([sys.executable, str(tmp_path / "model.py")])
    repo.write(".trajectory/config.toml", f"[llm]\ncommand = {json.dumps(command)}\n")
    task = api.new(repo.project(), "Refunds").trajectory
    assert "needs a model command" in repo.run("complete", "--llm", check=False).stderr
    assert api.find(repo.project(), task.id).status == "active"
    env = {"TRAJECTORY_LLM_COMMAND": command}
    repo.run("complete", "--llm", "--no-write", env=env)
    assert api.story(repo.project()).retrospective.model_written
    (lesson,) = api.list_lessons(repo.project())
    assert (lesson.flags, lesson.support) == (["proposed", "model-written"], 0)
    assert "(model-written)\nA calm week." in repo.run("digest", "--llm", env=env).stdout
    repo.run("complete", task.id, "--llm", "--summary", "Mine", "--no-write", env=env)
    written = api.story(repo.project()).retrospective
    assert (written.summary, written.model_written) == ("Mine", False)


def test_a_vault_is_repeatable_and_leaves_the_users_notes_alone(repo, tmp_path):
    project, vault = repo.project(), tmp_path / "vault"
    task = finish(project, learnings=[RULE])
    gone = api.remember(project, "Titles: may hold [[links]] and | bars")
    repo.run("export", "--format", "vault", "-o", vault)
    (vault / "lessons" / "mine.md").write_text("My own")
    pages = {path.relative_to(vault).as_posix(): path.read_text() for path in vault.rglob("*.md")}
    links = [part.split("|")[0] for text in pages.values() for part in text.split("- [[")[1:]]
    assert f"trajectories/{task.id}" in links and all(f"{link}.md" in pages for link in links)
    assert yaml.safe_load(pages[f"lessons/{gone.id}.md"].split("---")[1])["title"] == gone.text
    assert api.write_vault(project, vault).written == 0
    other = Repo.create(tmp_path / "blog").project()
    api.import_history(other, [vault])
    assert texts(other, status="proposed") == ["My own", gone.text, RULE]
    with pytest.raises(api.TrajectoryError, match="another project"):
        api.write_vault(other, vault)
    api.reject_lesson(project, gone.id)
    (vault / "index.md").write_text("My index")
    done = api.write_vault(project, vault)
    assert (done.removed, done.left_alone) == (1, ["index.md"])
    assert (vault / "lessons" / "mine.md").read_text() == "My own"


def test_a_capsules_lessons_arrive_as_proposals_and_a_changed_one_is_refused(repo, tmp_path):
    project, path = repo.project(), tmp_path / "shop.json"
    tasks = [finish(project, f"Task {n}", learnings=[RULE]) for n in range(3)]
    api.remember(project, "Prices are whole cents")
    api.remember(project, "I like short replies", scope="global")
    repo.run("export", "--format", "capsule", "-o", path)
    other = Repo.create(tmp_path / "blog").project()
    changed = tmp_path / "changed.json"
    changed.write_text(path.read_text().replace("whole cents", "floats"))
    assert "checksum" in api.import_history(other, [changed]).skipped[0].cause
    assert texts(other, scope="project") == [] and api.list_trajectories(other) == []
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert api.import_history(other, [path]).trajectories == 3
    assert texts(other, status="proposed") == ["Prices are whole cents", RULE]
    assert api.import_history(other, [path]).added == 0
    one = json.loads(api.capsule(project, Choice(ref=tasks[0].id)))["contents"]
    assert ([each["text"] for each in one["lessons"]], len(one["stories"])) == ([RULE], 1)


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_memory_file_becomes_proposals(project, tmp_path, start, newline):
    note = f"""---
type: project
---
# Memory
- [Testing](testing.md) — an index line

## Gotchas
- **{RULE}**
- [ ] Write more tests
- When deploying:
  - Warm the cache
    before the switch

To reset the database:
```sh
make reset
```
<private>
- The vault is behind the painting
- So is the safe
</private>
"""
    path = tmp_path / "MEMORY.md"
    path.write_bytes((start + note.replace("\n", newline)).encode())
    assert api.import_history(project, [path]).proposals == 3
    assert texts(project, status="proposed", kinds=["gotcha"]) == [
        "To reset the database: `make reset`",
        RULE,
        "When deploying: Warm the cache before the switch",
    ]
    assert api.import_history(project, [path]).known == 3
