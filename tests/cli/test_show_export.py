import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from tests.support.sample_stories import (
    ID,
    call,
    decided,
    edit,
    event,
    hostile_story,
    story_of,
    worked_story,
)
from trajectories.cli.app import run
from trajectories.cli.invocation import Capture, Invocation
from trajectories.cli.story_view import draw_story
from trajectories.errors import BadInput
from trajectories.story.export import export, write_story
from trajectories.story.outline import outline
from trajectories.story.story_import import save


def invoked(repo, terminal=False, columns=80):
    env = repo.environment({"TERM": "xterm-256color", "NO_COLOR": "", "COLUMNS": ""})
    return Invocation(cwd=repo.root, env=env, out=Capture(terminal), err=Capture(), columns=columns)


def show(repo, *words, **screen):
    call = invoked(repo, **screen)
    assert run(["show", *words], call) == 0, call.err.getvalue()
    return call.out.getvalue()


@pytest.fixture
def worked(project):
    story = worked_story("full")
    save(project, story)
    return story


def test_show_tells_the_story_within_the_width(repo, worked):
    text = show(repo, "eng-456", columns=40)
    assert max(map(cell_len, text.splitlines())) <= 40
    flat = " ".join(text.split())
    for part in (
        "Login works.",
        "Rejected: Postgres — too slow",
        "Replaces: Session store: Postgres",
        "Dead end",
    ):
        assert part in flat
    assert "Read b.py" not in text
    assert "Read b.py" in show(repo, "--detail", "steps")
    assert "│ pytest -q" in show(repo, "--detail", "full")
    assert "Add a login form" not in show(repo, "--detail", "story")


def test_colour_is_only_for_a_terminal(repo, worked):
    plain, coloured = show(repo), show(repo, terminal=True)
    assert "\x1b" not in plain and "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain


@pytest.mark.parametrize("detail", ["", "full"])
def test_recorded_text_cannot_drive_the_terminal(repo, detail):
    call = invoked(repo, terminal=True, columns=120)
    draw_story(call.console, outline(hostile_story()), detail)
    text = re.sub(r"\x1b\[[\d;]*m", "", call.out.getvalue())
    assert "\x1b" not in text
    assert "[bold red]rich[/]" in text


def test_an_event_is_shown_among_its_neighbours(repo, worked):
    failure = next(each for each in worked.events if each.type == "error")
    text = show(repo, failure.id[:12])
    assert re.search(r"▶ .*Failed: `pytest`", text)
    assert "E  KeyError: 'user'" in text and "Edited login.py" in text
    found = repo.json("show", failure.id)
    assert (found["trajectoryId"], found["eventId"]) == (ID, failure.id)
    assert failure.id in [each["id"] for each in found["events"]]


def test_a_long_trajectory_shows_its_end_and_how_to_see_the_rest(repo, project):
    def chapter(number):
        reads = [call("read", "Read a.py") for _ in range(20)]
        return f"Part {number}", [
            event("prompt", f"Ask {number}."),
            *reads,
            decided(f"Q{number}", "A"),
        ]

    save(project, story_of(*map(chapter, range(1, 101))))
    text = show(repo, columns=120)
    assert len(text.splitlines()) < 185
    for part in (
        "Ask 100.",
        "20 files read",
        "Q100 → A",
        "80 earlier chapters",
        "88 earlier decisions",
    ):
        assert part in text
    assert "Ask 1." not in text
    assert f"trajectory show {ID} --detail steps" in text
    assert "Ask 1." in show(repo, "--detail", "steps")


def test_export_prints_or_writes_a_file(repo, worked):
    assert repo.run("export", "ENG-456", "--format", "md").stdout == export(repo.project())
    assert repo.run("export", "-o", "out/story.json").stdout == ""
    record = {
        key: value for key, value in repo.json("show").items() if key not in ("cost", "resume")
    }
    assert json.loads((repo.root / "out/story.json").read_text()) == record


def test_an_unknown_format_names_the_known_ones(repo):
    done = repo.run("export", "--format", "pdf", check=False)
    assert done.returncode == 1 and done.stdout == ""
    assert re.fullmatch(r".*'pdf'.*atif.*json, markdown, timeline\.\n", done.stderr)


def test_story_files_hold_nothing_private_or_of_this_machine(repo, project, scratch_home, tmp_path):
    repo.write(".gitignore", "*.log\n")
    (repo.root / "linked").symlink_to(tmp_path)
    files = ["app.py", "run.log", "linked/x.py", ":odd.log", "/etc/hosts", "../up.py", "C:/x.py"]
    why = f"See {repo.root}/app.py and {scratch_home}/notes.txt"
    decision = replace(decided("Store", "Redis", reasoning=why), files=files)
    events = [event("prompt", "My private words"), edit("app.py"), decision]
    save(project, story_of(("Work", events), files=files))
    paths = write_story(project, ID)
    assert [path.relative_to(repo.root) for path in paths] == [
        Path(f".trajectory/2026-03/{ID}.trajectory.{suffix}") for suffix in ("json", "md")
    ]
    assert json.loads(paths[0].read_text())["filesChanged"] == ["app.py", "linked/x.py"]
    assert "See app.py and ~/notes.txt" in paths[0].read_text()
    for path in paths:
        assert not re.search(rf"private words|\.log|hosts|up\.py|C:|{tmp_path}", path.read_text())


def test_story_files_are_rewritten_only_when_the_story_changes(project, worked):
    def stamps():
        return {path: path.stat().st_ino for path in write_story(project, ID)}

    first = stamps()
    late = replace(call("read", "Read late.py"), id="evt_late", ts=worked.events[-1].ts + 5000)
    worked.chapters[-1].events.append(late)
    assert save(project, worked) == 1
    assert stamps() == first
    worked.chapters[-1].events.append(replace(decided("Late", "Yes"), id="evt_later", ts=late.ts))
    save(project, worked)
    assert all("Late" in path.read_text() for path in stamps())
    assert stamps().keys() == first.keys()


@pytest.mark.parametrize("link", [".trajectory", ".trajectory/2026-03"])
def test_no_story_is_written_through_a_link_that_leaves_the_repository(
    repo, project, worked, tmp_path, link
):
    outside = tmp_path / "outside"
    outside.mkdir()
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(outside)
    with pytest.raises(BadInput, match="link"):
        write_story(project, ID)
    assert not list(outside.iterdir())


def test_a_link_in_place_of_a_story_file_is_replaced(project, worked, tmp_path):
    target = tmp_path / "precious"
    target.write_text("Keep")
    path = write_story(project, ID)[1]
    path.unlink()
    path.symlink_to(target)
    write_story(project, ID)
    assert (target.read_text(), path.is_symlink()) == ("Keep", False)
