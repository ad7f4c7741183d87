"""What the pages are made from, and the HTML file."""

import re
from collections import Counter

import pytest
from hypothesis import given

from tests.support import sample_stories as samples
from tests.support.sample_stories import call, check, edit, event, story_of
from trajectories import api, times
from trajectories.render.html import render
from trajectories.render.markup import markdown
from trajectories.render.parts import PagedOutline
from trajectories.render.timeline import timeline
from trajectories.story import story_import


def event_ids(paged):
    return Counter(each.id for part in paged.parts for row in part.rows for each in row.line.events)


@samples.seeded
@given(samples.stories)
def test_any_story_renders_and_shows_each_event_once(story):
    for unfolded in (False, True):
        paged = PagedOutline(story, unfolded)
        assert event_ids(paged) == Counter(each.id for each in story.events)
    loaded = {each.id: each for each in story.events}
    html = render(
        "trajectory",
        served=False,
        paged=paged,
        loaded=loaded,
        shown=set(),
        filled={e.id for e in paged.parts},
    )
    assert all(f'id="{id}"' in html for id in loaded)


def test_a_long_chapter_comes_in_bounded_pieces():
    turns = [each for _ in range(400) for each in (event("prompt", "More"), edit("a.py"))]
    story = story_of(("Long", [*turns, *(call("read", "Read") for _ in range(3000))]))
    paged = PagedOutline(story)
    assert event_ids(paged) == Counter(each.id for each in story.events)
    assert max(len(row.line.events) for part in paged.parts for row in part.rows) <= 150
    assert paged.parts[-1].id in paged.first_parts()
    assert paged.parts[0].id not in paged.first_parts()
    assert sum(len(lane.bars + lane.marks) for lane in paged.timeline.lanes) < 400


def test_the_timeline_has_lanes_checks_messages_and_squeezed_pauses():
    steps = [check("failed"), edit("a.py"), event("message_sent", "Look", raw={"to": "codex"})]
    story = story_of(("One", steps), ("Two", [edit("b.py"), check("ok")]))
    story.events[3].agent = "codex"
    for each in story.chapters[1].events:
        each.ts += 3 * times.DAY
    picture = timeline(story)
    lanes = {lane.name: lane for lane in picture.lanes}
    assert list(lanes) == ["claude-code", "codex", "Checks"]
    red, green = lanes["Checks"].bars
    assert (red.kind, green.kind) == ("failed", "passed")
    assert red.x + red.width == pytest.approx(green.x)
    assert [(arrow.start, arrow.end) for arrow in picture.arrows] == [(0, 1)]
    (pause,) = picture.pauses
    assert pause.label == "3 days" and pause.width < 20


def test_a_reply_keeps_its_shape_but_loads_and_runs_nothing():
    html = markdown(
        "**Done** [app](/src/app.py) [docs](https://docs.invalid/a) [x](javascript:alert(1))\n"
        "![i](https://site.invalid/i.png) <img src=x>\n\n| a |\n|--:|\n| 1 |"
    )
    assert "<strong>Done</strong> <a>app</a>" in html and "<td>1</td>" in html
    assert '<a href="https://docs.invalid/a"' in html
    assert not re.search('<img|href="(?!https)|style=', html)


def test_the_file_has_nothing_of_this_machine_and_only_the_detail_asked_for(repo, scratch_home):
    story = samples.worked_story("full")
    story.events[0].content = f"Add a login form to {repo.root}/app.py, as in {scratch_home}/notes"
    story_import.save(repo.project(), story)
    repo.run("export", "-o", "story.html", env={"TZ": "Asia/Tokyo"})
    html = (repo.root / "story.html").read_text()
    assert html == api.export(repo.project(), format="html")
    assert "to app.py, as in ~/notes" in html and "09:30 UTC" in html
    assert not re.search(f"{repo.root.parent}|{repo.project().id}|Bearer|fetch\\(|data-src", html)
    assert "pytest -q" not in html
    assert "pytest -q" in api.export(repo.project(), format="html", detail="full")
    assert "Add a login form" not in api.export(repo.project(), format="html", detail="story")
