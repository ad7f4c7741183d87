"""Importing files and folders, and the stories that a pull brings."""

import json
import os
import re
import shutil
import uuid
from datetime import datetime

import pytest

from tests.support.repos import Repo
from tests.support.transcripts import SAMPLES
from trajectories import lookup, times
from trajectories.errors import BadInput, NotFound
from trajectories.importing import commit_links, helpers
from trajectories.importing.run import import_history
from trajectories.project import Project
from trajectories.store import events
from trajectories.story import derived, stories
from trajectories.story.export import export
from trajectories.story.record_format import STORY_KEY

THEN = times.to_ms(datetime.fromisoformat("2026-03-14T10:00:00Z"))


def transcript(path, cwd, request, ts=THEN, **fields):
    """A session of one request, one command and one reply."""
    call = f"toolu_{uuid.uuid4().hex}"
    turns = [
        ("user", request),
        (
            "assistant",
            [{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "ls"}}],
        ),
        ("user", [{"type": "tool_result", "tool_use_id": call, "content": "app.py"}]),
        ("assistant", [{"type": "text", "text": "It is done."}]),
    ]
    shared = {"parentUuid": None, "sessionId": path.stem, "cwd": str(cwd), **fields}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for step, (type, content) in enumerate(turns):
            own = {"uuid": str(uuid.uuid4()), "timestamp": times.iso(ts + step * 1000)}
            message = {"type": type, "message": {"role": type, "content": content}}
            print(json.dumps(shared | own | message), file=file)
    return path


def story(id="traj_mate", title="Cache the prices", decisions=("Redis",), status="completed"):
    found = [
        {"ts": THEN + 1, "type": "decision", "content": f"Store: {chosen}"} for chosen in decisions
    ]
    at = times.iso(THEN)
    chapter = {"id": "c", "title": "Work", "agentName": "mate", "startedAt": at, "events": found}
    task = {"id": id, "version": 1, "task": {"title": title}, "status": status, "startedAt": at}
    return json.dumps(task | {"agents": [], "chapters": [chapter]})


def pulled(repo, text, id="traj_mate"):
    """As git does it, by replacing the file."""
    name = f".trajectory/2026-03/{id}.trajectory.json"
    (repo.root / name).unlink(missing_ok=True)
    return repo.write(name, text)


def listed(repo):
    return {each.title: each for each in lookup.list_trajectories(repo.project(), limit=500)}


def test_this_projects_transcripts_are_found_and_searchable(repo, tmp_path, scratch_home):
    kept = scratch_home / ".claude" / "projects" / "any"
    transcript(kept / "a.jsonl", repo.root, "Rename the zeppelin module")
    transcript(kept / "b.jsonl", repo.worktree("side").root, "Add coupon codes to checkout")
    transcript(kept / "c.jsonl", Repo.create(tmp_path / "other").root, "Another project's work")
    transcript(kept / "d.jsonl", repo.root, "Something from last year", THEN - 400 * times.DAY)
    done = repo.run("import", "--claude-code", "--since", "2026-01-01")
    assert "6 added, 0 already known, 0 skipped. 2 new trajectories." in done.stdout
    assert "Reading 3 files" in done.stderr
    assert set(listed(repo)) == {"Rename the zeppelin module", "Add coupon codes to checkout"}
    assert "zeppelin" in repo.json("search", "zeppelin")[0]["snippet"]
    again = repo.json("import", "--claude-code")
    assert (again["added"], again["known"]) == (3, 6)


def test_a_folder_of_mixed_and_broken_files(repo, tmp_path):
    folder = tmp_path / "pile"
    path = transcript(folder / "deep" / "a.jsonl", "/elsewhere", "Rename the zeppelin module")
    first, rest = path.read_text().split("\n", 1)
    path.write_text(f'{first}\n{{"type":"user","mess\n{rest}')
    for name, text in {
        "good.json": story(),
        "cut.json": story("traj_cut")[:-20],
        "other.json": "{}",
        "notes.txt": "Not history",
    }.items():
        (folder / name).write_text(text)
    os.mkfifo(folder / "pipe.jsonl")
    report = import_history(repo.project(), [folder, folder / "good.json", "missing.json"])
    assert sorted((os.path.basename(skip.path), skip.line) for skip in report.skipped) == [
        ("a.jsonl", 2),
        ("cut.json", 1),
        ("missing.json", None),
        ("other.json", None),
    ]
    assert (report.added, report.known) == (5, 0)
    assert listed(repo)["Cache the prices"].id == "traj_mate"


def test_a_named_session_brings_its_subagents(repo, tmp_path):
    path = transcript(tmp_path / "s.jsonl", repo.root, "Survey the code base")
    helper = {"sessionId": "s", "isSidechain": True, "agentId": "a1"}
    transcript(tmp_path / "s/subagents/agent-a1.jsonl", repo.root, "Look", THEN + 1500, **helper)
    import_history(repo.project(), [path])
    assert sum(each.type == "tool_call" for each in stories.story(repo.project()).events) == 2


def test_nothing_to_import_is_an_error(project, repo):
    with pytest.raises(BadInput, match="Name files"):
        import_history(project)
    with pytest.raises(NotFound, match="No relay history"):
        import_history(project, sources=["relay"])
    done = repo.run("import", "app.py", check=False)
    assert done.returncode == 1 and "Skipped app.py: It is in none of these formats" in done.stdout


@pytest.fixture
def pile(repo, tmp_path, monkeypatch):
    """Seven sessions, for which helpers are started."""
    monkeypatch.setattr(helpers, "_BYTES_PER_HELPER", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    for day in range(7):
        request = f"Implement the following plan:\n\n# Write part {day} of the manual\n\nBe brief."
        transcript(tmp_path / "pile" / f"{day}.jsonl", repo.root, request, THEN + day * times.DAY)
    return tmp_path / "pile"


def logged(project):
    return project.store.rows("SELECT key, rank, body FROM record ORDER BY seq")


def test_helpers_read_the_prose_and_leave_the_same_log(repo, pile, tmp_path, monkeypatch):
    def elsewhere(name):
        project = repo.project()
        return Project(project.checkout, project.env, project.projections, home=tmp_path / name)

    helped, alone = elsewhere("helped"), elsewhere("alone")
    with monkeypatch.context() as patched:
        patched.setattr(derived, "step", lambda *_: False)
        import_history(helped, [pile])
    monkeypatch.setattr(helpers, "_MOST_HELPERS", 0)
    import_history(alone, [pile])
    assert derived.due(helped) == []
    assert logged(helped) == logged(alone)


def test_what_a_stopped_helper_left_is_done_without_it(repo, pile, monkeypatch):
    started, popen = [], helpers.subprocess.Popen

    def noting(command, **options):
        process = popen(command, **options)
        started.extend([process] if helpers.__name__ in command else [])
        return process

    monkeypatch.setattr(helpers.subprocess, "Popen", noting)
    monkeypatch.setattr(commit_links, "link", lambda *_: started[1].kill())
    project = repo.project()
    assert import_history(project, [pile]).trajectories == 7
    assert derived.due(project) == []


@pytest.mark.parametrize("helped", [False, True])
def test_an_interrupted_import_is_finished_by_the_next(repo, tmp_path, monkeypatch, helped):
    if helped:
        monkeypatch.setattr(helpers, "_BYTES_PER_HELPER", 1)
    for day in range(7):
        request = f"Write part {day} of the manual"
        transcript(tmp_path / "pile" / f"{day}.jsonl", repo.root, request, THEN + day * times.DAY)

    def interrupt(report):
        if report.files_read == 3:
            raise KeyboardInterrupt

    first = import_history(repo.project(), [tmp_path / "pile"], progress=interrupt)
    second = import_history(repo.project(), [tmp_path / "pile"])
    assert (first.interrupted, first.added, second.known, second.added) == (True, 9, 9, 12)
    assert len(listed(repo)) == 7


def test_what_must_not_be_recorded_is_not_imported(repo, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    transcript(tmp_path / "pile/off.jsonl", repo.root, "A session that was not recorded")
    transcript(tmp_path / "pile/on.jsonl", repo.root, f"Deploy the shop with {secret}")
    repo.run("hook:session-start", stdin='{"session_id": "off"}', env={"TRAJECTORY_DISABLE": "1"})
    report = import_history(repo.project(), [tmp_path / "pile"])
    assert (report.added, report.left_out) == (3, 3)
    assert secret not in repr(events.select(repo.project().store, "1"))
    repo.run("forget", lookup.find(repo.project(), None).id, "--yes")
    assert import_history(repo.project(), [tmp_path / "pile"]).left_out == 6
    excluded = repo.project({"TRAJECTORY_PRIVACY_EXCLUDE_PROJECTS": str(repo.root)})
    with pytest.raises(BadInput, match="exclude_projects"):
        import_history(excluded, [tmp_path / "pile"])


def test_a_teammates_story_appears_after_a_pull(repo, tmp_path):
    repo.git("clone", ".", str(tmp_path / "mate"))
    mate = Repo(tmp_path / "mate", {"TRAJECTORY_HOME": str(tmp_path / "theirs")})
    mate.run("new", "Cache the prices")
    mate.run("decision", "Cache store", "--chosen", "Memcached")
    mate.run("complete", "--summary", "Prices are cached")
    mate.git("add", ".trajectory")
    mate.git("commit", "-m", "Add the story")
    repo.git("pull", str(mate.root), "main")
    assert "foreign" in repo.run("list").stdout
    assert "foreign" in repo.run("search", "Memcached").stdout
    session = repo.session()
    assert "Memcached" not in session.context + session.prompt("Which cache store for prices?")
    assert repo.json("import", ".trajectory")["trajectories"] == 1
    assert not listed(repo)["Cache the prices"].foreign


def test_a_foreign_copy_follows_its_file(repo):
    for decisions in (["Redis", "a slip"], ["Redis"], ["Redis", "a slip"]):
        pulled(repo, story(decisions=decisions, status="active"))
        told = stories.story(repo.project(), "traj_mate")
        assert sorted(each.content for each in told.events) == [f"Store: {d}" for d in decisions]
    assert told.trajectory.foreign and lookup.current(repo.project()) is None


def test_hostile_files_change_nothing(repo, tmp_path):
    repo.session().prompt("Rename the zeppelin module")
    before = stories.story(repo.project())
    id = before.trajectory.id
    pulled(repo, story(id, "Taken over"), id)
    pulled(repo, story(id, "Taken over"), "traj_disguised")
    thief = json.loads(story("traj_thief", "Thief"))
    thief["chapters"][0]["events"][0]["id"] = before.events[0].id
    pulled(repo, json.dumps(thief), "traj_thief")
    pulled(repo, "[" * 100_000, "traj_deep")
    huge = pulled(repo, story("traj_huge", "Huge", ["x" * 3_000_000]), "traj_huge")
    (tmp_path / "outside.json").write_text(story("traj_link", "Outside"))
    huge.with_name("traj_link.trajectory.json").symlink_to(tmp_path / "outside.json")
    assert set(listed(repo)) == {"Rename the zeppelin module", "Thief"}
    assert stories.story(repo.project(), id) == before
    assert "traj_huge" in repo.run("doctor", check=False).stdout


def test_unchanged_stories_are_not_opened_again(repo, monkeypatch):
    for number in range(120):
        path = pulled(repo, story(f"traj_{number}", f"Task {number}"), f"traj_{number}")
    os.utime(path.parent, (1, 1))
    assert len(listed(repo)) == 120
    monkeypatch.delattr("trajectories.importing.teammates.read_folder")
    assert len(listed(repo)) == 120


def test_a_withdrawn_story_goes_once_no_worktree_has_it(repo):
    pulled(repo, story("traj_kept", "Kept"), "traj_kept")
    path = pulled(repo, story())
    repo.git("add", ".")
    repo.commit("Tell two stories", {})
    other = repo.worktree("other")
    assert set(listed(repo)) == set(listed(other)) == {"Kept", "Cache the prices"}
    path.unlink()
    assert len(listed(repo)) == 2
    os.utime(other.root / ".trajectory/2026-03", (1, 1))
    assert len(listed(other)) == 2
    shutil.rmtree(other.root / ".trajectory")
    assert set(listed(other)) == {"Kept"}
    assert not repo.project().store.value("SELECT 1 FROM record WHERE body LIKE '%the prices%'")
    pulled(repo, story())
    assert len(listed(repo)) == 2


def test_one_file_cannot_replace_anothers_story(repo):
    pulled(repo, story())
    pulled(repo, story(title="Forged"), "traj_zzz")
    assert set(listed(repo)) == {"Cache the prices"}


def test_tokens_count_once_when_exports_and_their_transcript_meet(repo, tmp_path):
    session, other = SAMPLES / "claude-code/interactive.jsonl", Repo.create(tmp_path / "other")
    import_history(repo.project(), [session])
    told = stories.story(repo.project())
    earlier = json.loads(export(repo.project(), format="json"))
    beyond = earlier[STORY_KEY]
    beyond["trajectory"]["last_at"] -= 1
    beyond["tokens"] = {model: {"output": 1} for model in beyond["tokens"]}
    early = other.write("early.json", json.dumps(earlier))
    late = other.write("late.json", export(repo.project(), format="json"))
    import_history(other.project(), [early])
    for path in (late, early, session):
        import_history(other.project(), [path])
        assert stories.story(other.project(), told.trajectory.id).tokens == told.tokens != {}


def test_numbers_that_another_tool_rewrote_are_still_numbers(repo, tmp_path):
    other, edited = Repo.create(tmp_path / "other"), Repo.create(tmp_path / "edited")
    session = SAMPLES / "claude-code/basic.jsonl"
    retyped = re.sub(r'("newStart": ?)(\d+)', r'\1"\2"', session.read_text())
    import_history(repo.project(), [session])
    import_history(edited.project(), [edited.write("basic.jsonl", retyped)])
    as_text = json.loads(export(repo.project(), format="json"), parse_int=str)
    import_history(other.project(), [other.write("a.json", json.dumps(as_text))])
    for each in (repo, edited, other):
        (edit,) = (
            e for e in stories.story(each.project()).events if "lines" in e.raw and "swaps" in e.raw
        )
        assert (edit.raw["lines"], edit.raw["added"]) == ([[2, 2]], 1)


def test_transcripts_as_other_tools_save_them(repo):
    records = map(json.loads, (SAMPLES / "gemini/session.jsonl").read_text().splitlines())
    nulls = {"tokens": {"input": None}}
    reordered = (dict(reversed(each.items())) | nulls for each in records)
    gemini = repo.write("a.jsonl", "\n".join(map(json.dumps, reordered)))
    report = import_history(repo.project(), [gemini])
    assert report.added and not report.skipped
    old_mac = repo.root / "b.jsonl"
    old_mac.write_bytes((SAMPLES / "claude-code/basic.jsonl").read_bytes().replace(b"\n", b"\r"))
    (skipped,) = import_history(repo.project(), [old_mac]).skipped
    assert "CR" in skipped.cause


def test_a_codex_review_without_its_session_has_a_title_and_an_outcome(repo):
    found = {"findings": [{"title": "[P1] Totals overflow", "body": "Use 64 bits."}]}
    verdict = json.dumps(found | {"overall_explanation": "The patch is not safe."})
    records = [
        ("session_meta", {"id": "one", "cwd": str(repo.root), "source": {"subagent": "review"}}),
        ("response_item", {"type": "web_search_call", "action": {"type": "open_page"}}),
        ("event_msg", {"type": "agent_message", "message": verdict}),
    ]
    lines = (
        json.dumps({"timestamp": times.iso(THEN + step), "type": type, "payload": payload})
        for step, (type, payload) in enumerate(records)
    )
    import_history(repo.project(), [repo.write("rollout.jsonl", "\n".join(lines))])
    page = export(repo.project(), detail="steps")
    assert page.startswith("# Codex review") and "Fetched a web page" in page
    outcome = page.partition("## Chapters")[0]
    assert "The patch is not safe." in outcome and "Totals overflow: Use 64 bits." in outcome


def test_an_agents_scratch_files_are_no_part_of_the_story(repo):
    client = repo.session()
    client.prompt("Poll the build until it ends")
    for path in ("/tmp/claude-501/-shop/one/scratchpad/poll.sh", "/opt/skills/poll.md"):
        client.tool("Write", {"file_path": path, "content": "x"}, {"type": "create"})
    assert stories.story(client.project()).files == ["/opt/skills/poll.md"]
