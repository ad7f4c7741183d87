import re

import pytest

from tests.support.tracker_servers import GitHub, Linear
from trajectories.errors import BadInput, NotFound
from trajectories.model import Chapter, Event, Issue, Story, Trajectory
from trajectories.story import story_import
from trajectories.tasks import publishing


@pytest.fixture
def github(repo):
    repo.git("remote", "add", "origin", "https://github.com/acme/shop.git")
    with GitHub() as server:
        repo.env |= server.env
        yield server


def told(repo, events, issues=()):
    it = Trajectory(id="traj_one", title="Totals", status="active", started_at=1, issues=[*issues])
    chapter = Chapter(id="c", title="Work", agent="lead", started_at=1, events=events)
    story_import.save(repo.project(), Story(trajectory=it, chapters=[chapter]))


def decision(number, text):
    raw = {"question": f"Question {number}", "chosen": text}
    return Event(id=f"evt_{number}", ts=2 + number, type="decision", content=text, raw=raw)


def test_from_new_to_one_comment_that_is_kept_up_to_date(repo, github, tmp_path):
    repo.run("new", "--github", "7")
    assert "Large carts round the wrong way." in repo.run("brief").stdout
    repo.session().prompt("Fix the rounding of totals.\n\nOnly between us, it was my fault.")
    repo.run("decision", "Money type", "--chosen", "cents, as @octocat and @acme/core asked")
    shown = repo.run("publish", "--dry-run").stdout
    assert {request.method for request in github.requests} == {"GET"}
    assert "issuecomment" in repo.run("publish").stdout
    assert [comment["body"] for comment in github.comments] == [shown.strip()]
    assert "Totals are off by a cent" in shown and "between us" not in shown
    assert "@octocat" in shown and "@" not in re.sub(r"`[^`\n]+`", "", shown)
    repo.run("decision", "Rounding", "--chosen", "half even")
    repo.run("publish")
    assert len(github.comments) == 1 and "half even" in github.comments[0]["body"]
    stored = b"".join(f.read_bytes() for f in (tmp_path / "data").rglob("*") if f.is_file())
    assert GitHub.TOKEN.encode() not in stored


def test_a_long_story_is_cut_to_fit(repo, github):
    told(repo, [decision(number, "日本語 😀 word " * 40) for number in range(400)])
    for _ in range(2):
        publishing.publish(repo.project(), "traj_one", to="#7")
    (comment,) = github.comments
    assert 50_000 < len(comment["body"].encode()) <= 65_536
    assert "Cut to fit" in comment["body"]


def test_with_no_issue_it_goes_to_the_pull_request(repo, github):
    told(repo, [decision(0, "cents")], [Issue(system="plain", id="OPS-1")])
    assert "no tracker" in repo.run("publish", "traj_one", check=False).stderr
    raw = {"url": "https://github.com/acme/shop/pull/7"}
    told(repo, [Event(id="evt_pr", ts=9, type="pull_request", content="Opened", raw=raw)])
    assert publishing.publish(repo.project(), "traj_one").issue.id == "acme/shop#7"
    assert len(github.comments) == 1


def test_a_key_from_a_branch_name_is_linears_once_there_is_a_key(repo):
    told(repo, [decision(0, "cents")], [Issue(system="plain", id="ENG-456")])
    with Linear() as linear:
        assert "linear.app" in publishing.publish(repo.project(linear.env), "traj_one").location


def test_nothing_typed_in_a_prompt_is_posted(repo, github):
    client = repo.session()
    client.prompt("My manager is wrong about rounding, fix it")
    client.stop("Which way?\n\n1. Half even - it is fair\n2. Half up - it is simple")
    client.prompt("1, because the auditor is a pain")
    client.stop()
    done = repo.run("publish", "--to", "#7")
    (comment,) = github.comments
    written = repo.run("complete").stdout
    for typed in ("manager", "auditor"):
        assert typed not in comment["body"] and typed in done.stderr and typed in written


def test_only_a_current_or_named_story_of_ones_own_is_posted(repo, github):
    issue = Issue(system="github", id="acme/shop#7")
    it = Trajectory(id="traj_mate", title="Spam", status="active", started_at=1, issues=[issue])
    story_import.save(repo.project(), Story(trajectory=it), foreign=True)
    with pytest.raises(BadInput, match="Accept it"):
        publishing.publish(repo.project(), "traj_mate")
    told(repo, [decision(0, "cents")], [issue])
    with pytest.raises(NotFound, match="the latest is traj_one"):
        publishing.publish(repo.project())
    assert not github.comments


@pytest.mark.parametrize("note", ["", "The auditor insists, because the law says so"])
def test_a_note_on_an_offered_option_is_left_out_and_named(repo, note):
    client = repo.session()
    client.prompt("Fix the rounding of totals")
    question = "Which rounding rule suits the cart totals?"
    options = [
        {"label": "Half even", "description": "It is fair because errors cancel out over a day"},
        {"label": "Half up", "description": "It is simple"},
    ]
    answer = {"answers": {question: "Half even"}, "annotations": {question: {"notes": note}}}
    client.tool(
        "AskUserQuestion", {"questions": [{"question": question, "options": options}]}, answer
    )
    client.write("totals.py", "RULE = 1\n")
    client.stop()
    done = publishing.publish(repo.project(), dry_run=True)
    assert "auditor" not in done.body
    assert any(text.startswith("Half even") for text in done.withheld) == bool(note)
