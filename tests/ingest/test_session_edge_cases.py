"""Sessions with some hooks missing, payloads that name no turn, and git in odd states."""

import os
import time
from datetime import timedelta

import pytest
from freezegun import freeze_time

from tests.support.attribution import files_by_title, work
from tests.support.leaks import WORD, files_with_word
from tests.support.repos import Client, Repo, marker
from trajectories import api, plugins
from trajectories.errors import BadInput
from trajectories.ingest.transcripts import record_sightings
from trajectories.plugins import Selection


def contents(repo, type):
    return [event.content for event in api.story(repo.project()).events if event.type == type]


def type_unheard(session, text):
    """A prompt where no prompt hook is wired."""
    session.line("user", text, origin={"kind": "human"})


@pytest.mark.parametrize("transcript", [False, True])
def test_with_no_prompt_hook_work_after_complete_is_new_work(repo, transcript):
    api.new(repo.project(), "Export")
    session = repo.session()
    session.write("a.py", "")
    api.complete(session.project(), write=False)
    session.write("b.py", "")
    session.stop()
    repo.project()
    if transcript:
        type_unheard(session, "Build the import page")
    session.write("c.py", "")
    session.stop()
    title = "Build the import page" if transcript else "Untitled work"
    assert files_by_title(repo) == {"Export": ["a.py", "b.py"], title: ["c.py"]}
    assert api.story(repo.project()).chapters[0].title == title * transcript


def test_a_private_prompt_begins_a_turn_too(repo):
    api.new(repo.project(), "Export")
    session = work(repo.session(), "Build the export page", "a.py")
    api.complete(repo.project(), write=False)
    work(session, "<private>Build the import page</private>", "b.py")
    assert files_by_title(repo) == {"Export": ["a.py"], "Untitled work": ["b.py"]}


def test_a_background_result_after_complete_opens_nothing(repo):
    api.new(repo.project(), "Export")
    session = work(repo.session(), "Build the export page", "a.py")
    api.complete(repo.project(), write=False)
    session.hook("user-prompt-submit", "UserPromptSubmit", prompt="<task-notification>done")
    session.write("b.py", "")
    assert files_by_title(repo) == {"Export": ["a.py", "b.py"]}


@pytest.mark.parametrize("transcript_first", [False, True])
def test_words_whose_payload_names_no_turn_are_recorded_once(repo, transcript_first):
    session = repo.session()
    for number in range(2):
        reply = "Done. " + marker("decision", title=f"Format {number}", chosen="CSV")
        steps = [
            lambda: session.hook("user-prompt-submit", "UserPromptSubmit", prompt="Go on"),
            lambda: type_unheard(session, "Go on"),
            lambda: session.hook("stop", "Stop", last_assistant_message=reply),  # noqa: B023
            lambda: session.say(reply),  # noqa: B023
        ]
        for index in (1, 0, 3, 2) if transcript_first else range(4):
            steps[index]()
            repo.project()
    project = repo.project()
    source = plugins.source("claude-code")
    record_sightings(project, source.read(str(session.transcript), project.site, Selection()))
    assert contents(repo, "prompt") == ["Go on"] * 2
    assert contents(repo, "reply") == ["Done."] * 2
    assert contents(repo, "decision") == ["Format 0: CSV", "Format 1: CSV"]


def test_a_question_that_only_the_transcript_has_is_not_talked_over(repo):
    api.new(repo.project(), "Export")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -m Export")
    session.say("Shall I push it?")
    assert session.hook("stop", "Stop") == ""


def test_a_resumed_session_takes_up_a_task_that_was_just_started(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    session.end()
    api.new(repo.project(), "Import")
    assert 'Current task: "Import"' in session.start("resume")


def test_a_resumed_session_leaves_another_sessions_task_alone(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    session.end()
    api.new(repo.project(), "Import")
    work(repo.session(), "Build the import page", "b.py").end()
    assert 'Current task: "Build the export page"' in session.start("resume")


def test_a_branch_is_followed_though_the_call_was_first_seen_running(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    repo.session()
    session.bash("git checkout -b export && trajectory status")
    assert api.current(repo.project()).title == "Build the export page"


def test_a_neighbour_that_lists_branches_does_not_follow_one(repo):
    one = work(repo.session(), "Build the export page", "a.py")
    two = work(repo.session(), "Build the import page", "b.py")
    one.bash("git checkout -b export")
    two.bash("git branch --show-current")
    two.write("c.py", "")
    assert files_by_title(repo)["Build the export page"] == ["a.py"]


def test_a_merged_task_stays_closed_through_the_end_of_the_turn(repo):
    repo.git("checkout", "-b", "export")
    session = work(repo.session(), "Build the export page", "a.py")
    session.prompt("Merge it")
    session.bash("git add -A && git commit -m Export")
    session.bash("git checkout main && git merge export")
    repo.project()
    session.stop("Merged.")
    session.prompt("Thanks")
    assert api.find(repo.project()).status == "completed"


def test_a_rebase_in_progress_keeps_its_branchs_task(repo):
    repo.git("checkout", "-b", "export")
    repo.commit("Ours", {"app.py": "ours\n"})
    work(repo.session(), "Build the export page", "a.py").end()
    repo.git("-c", "sequence.editor=sed -i.bak 1s/pick/edit/", "rebase", "-i", "main")
    assert "Current task" in repo.session().context
    api.new(repo.project(), "Untangle")
    repo.git("rebase", "--continue")
    assert api.current(repo.project()).title == "Untangle"


def test_a_task_begun_on_a_detached_head_follows_to_its_branch(repo):
    repo.git("checkout", "--detach")
    api.new(repo.project(), "Export")
    repo.git("checkout", "-b", "export")
    assert api.current(repo.project()).title == "Export"


def test_a_repository_with_no_commits(tmp_path):
    repo = Repo(tmp_path / "empty")
    repo.root.mkdir()
    repo.git("init")
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash("git add -A && git commit -qm First")
    assert [commit.subject for commit in api.story(repo.project()).commits] == ["First"]


def test_a_shell_change_is_seen_though_another_call_ended_meanwhile(repo):
    session = repo.session()
    session.prompt("Generate the client from the schema")

    def generate():
        repo.write("out.json", "{}")
        time.sleep(0.05)
        session.read("app.py")
        return {"stdout": ""}, "", None

    session.tool("Bash", {"command": "python gen.py"}, None, act=generate)
    assert api.story(repo.project()).files == ["out.json"]


def test_a_note_outside_the_checkout_outdates_no_retrospective(repo, tmp_path):
    session = work(repo.session(), "Build the export page", "a.py")
    session.stop(marker("retrospective", summary="Built it"))
    session.write(str(tmp_path / "memory.md"), "x")
    assert not api.story(repo.project()).retrospective.outdated


def test_a_merged_trajectorys_session_goes_on_in_the_one_that_was_kept(repo):
    kept = api.new(repo.project(), "Export").trajectory
    folded = api.new(repo.project(), "Duplicate").trajectory
    session = work(repo.session(), "Build the export page", "a.py")
    api.merge(repo.project(), folded.id, kept.id)
    assert "only as a note" in session.stop("[[TRAJECTORY:decision]]{[[/TRAJECTORY]]")


def test_a_named_task_merged_into_an_automatic_one_does_not_lapse(repo):
    with freeze_time(tick=True) as clock:
        work(repo.session(), "Build the export page", "a.py").end()
        automatic = api.find(repo.project())
        api.merge(repo.project(), api.new(repo.project(), "Export").trajectory.id, automatic.id)
        clock.tick(timedelta(days=8))
        assert api.find(repo.project()).status == "active"


def test_a_branchs_name_is_redacted_like_any_text(repo, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "config.toml").write_text(f"[privacy]\nredact = ['(?i){WORD}', 'ZAN-7']")
    branch = f"ZAN-7-{WORD}"
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash(f"git checkout -b {branch} && git add -A && git commit -m Export")
    session.line("assistant", [{"type": "text", "text": "Done."}], gitBranch=branch)
    session.end()
    assert "Current task" in repo.session().context
    assert not api.find(repo.project()).issues
    assert files_with_word(tmp_path / "data" / "projects") == []


def test_forget_takes_the_branchs_name(repo, tmp_path):
    repo.git("checkout", "-b", WORD)
    session = work(repo.session(), "Build the export page", "a.py")
    session.line("assistant", [{"type": "text", "text": "Done."}], gitBranch=WORD)
    session.end()
    api.forget(repo.project(), api.find(repo.project()).id)
    assert files_with_word(tmp_path / "data") == []


def test_forgetting_a_note_takes_the_command_that_wrote_it(repo, tmp_path):
    session = work(repo.session(), "Build the export page", "a.py")
    session.bash(f"trajectory note {WORD}")
    (note,) = [event for event in api.story(repo.project()).events if event.type == "note"]
    api.forget(repo.project(), note.id)
    assert files_with_word(tmp_path / "data") == []


def test_a_subagent_in_its_own_worktree_does_not_move_its_session(repo):
    api.new(repo.project(), "Export")
    session = work(repo.session(env={"CLAUDE_PID": str(os.getpid())}), "Build the page", "a.py")
    side = repo.worktree("agent-1")
    helper = Client(side, id=session.id)
    path = str(side.write("b.py", "x"))
    call = {"tool_name": "Write", "tool_input": {"file_path": path, "content": "x"}}
    call |= {"tool_use_id": "toolu_01helper", "agent_id": "a1", "agent_type": "builder"}
    helper.hook("post-tool-use", "PostToolUse", **call)
    assert files_by_title(repo) == {"Export": ["a.py", "b.py"]}
    assert api.current(repo.project()).title == "Export"
    assert api.current(side.project()) is None


def test_a_checkout_entered_by_a_link_keeps_its_paths_and_exclusions(repo, tmp_path):
    repo.write(".trajectory/config.toml", '[privacy]\nexclude_paths = ["/clients/"]')
    (tmp_path / "link").symlink_to(repo.root)
    session = work(Repo(tmp_path / "link").session(), "Build the export page", "a.py")
    session.write("clients/list.txt", WORD)
    session.bash("echo x > b.py")
    assert api.story(repo.project()).files == ["a.py", "b.py"]
    assert files_with_word(tmp_path / "data") == []


def test_the_names_of_tools_and_agents_are_redacted(repo, tmp_path):
    session = repo.session(env={"TRAJECTORY_PRIVACY_REDACT": WORD})
    call = {"tool_name": f"mcp__{WORD}__get", "tool_use_id": "toolu_01named"}
    session.hook("post-tool-use", "PostToolUse", **call, agent_id="a1", agent_type=WORD)
    api.note(repo.project(session.env | {"TRAJECTORY_AGENT": WORD, "TRAJECTORY_SESSION": "x"}), "n")
    assert len(api.story(repo.project()).events) == 2
    assert files_with_word(tmp_path / "data") == []


def test_story_files_move_with_the_repository(repo, tmp_path):
    work(repo.session(), "Build the export page", "a.py").end()
    id = api.complete(repo.project()).trajectory.id
    moved = Repo(repo.root.rename(tmp_path / "moved"))
    api.decision(moved.project(), "Format", WORD, ref=id)
    assert len(files_with_word(moved.root / ".trajectory")) == 2
    api.forget(moved.project(), id)
    assert files_with_word(moved.root / ".trajectory") == []


def test_a_split_counts_chapters_as_they_are_shown(repo):
    session = work(repo.session(), "Build the export page", "a.py")
    api.chapter(repo.project(), "Import")
    work(session, "Build the import page", "b.py")
    with pytest.raises(BadInput, match="has 2 chapters"):
        api.split(repo.project(), "3")
    api.split(repo.project(), "2")
    work(session, "Add filters to the import page", "c.py")
    assert files_by_title(repo) == {
        "Build the export page": ["a.py"],
        "Build the import page": ["b.py", "c.py"],
    }


def test_the_brief_counts_committed_files_as_changed_and_missing_ones_not_at_all(repo):
    api.new(repo.project(), "Export")
    session = repo.session()
    session.tool("Read", {"file_path": str(repo.root / "gone.py")}, None, error="No such file")
    repo.commit("Export", {"a.py": "x"})
    assert "Files in play:\nChanged: a.py\n\n" in api.brief(repo.project())
