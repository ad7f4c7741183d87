"""A page that follows the record keeps the reader's place."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.support.browsing import PHONE, after_refresh, top_of
from tests.support.real_client import Claude, bash, tool
from tests.support.sample_stories import ID, event, story_of
from tests.support.viewer_server import TOKEN, serving
from trajectories import api
from trajectories.maintenance.installing import install
from trajectories.story import story_import

LONG_OUTPUT = "".join(f"line {number}\n" for number in range(60))


@pytest.fixture
def session(repo):
    session = repo.session()
    session.prompt("Make the sums come out right")
    return session


def read_output(page, row):
    """Opens a row, and selects and scrolls its output."""
    page.get_by_role("link", name="Make the sums").click()
    page.locator("#steps summary", has_text=row).click()
    output = page.locator("pre:is(.output, .diff)").first
    output.scroll_into_view_if_needed()
    output.evaluate("each => { getSelection().selectAllChildren(each); each.scrollTop = 40 }")
    return output


def place(page, output):
    selected = page.evaluate("getSelection().toString()")
    focused = page.evaluate("document.activeElement.closest('.step')?.id")
    assert selected and focused and output.is_visible()
    return selected, focused, output.evaluate("each => each.scrollTop"), top_of(output)


@pytest.mark.parametrize("then", ["another failure", "a pass", "many requests"])
def test_an_open_row_stays_when_steps_are_grouped_anew(page, session, then):
    session.bash("pytest", LONG_OUTPUT, exit_code=1)
    page.set_viewport_size(PHONE)
    output = read_output(page, "Failed")
    expect(page.locator(".pill")).to_have_text("Live")
    before = place(page, output)
    for number in range(80 if then == "many requests" else 0):
        session.prompt(f"Now add the total of column {number} as well")
        session.stop()
    session.bash("pytest", "1 passed", exit_code=then == "another failure")
    told = {"another failure": "after 1 other failed run"}.get(then, "Red to green")
    expect(page.locator("#steps")).to_contain_text(told)
    assert place(page, output) == pytest.approx(before, abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_place_survives_a_restart_of_the_server(browser, project, session):
    session.bash("pytest", LONG_OUTPUT, exit_code=1)
    with browser.new_context() as context:
        page = context.new_page()
        with serving(project) as client:
            url = client.base_url
            page.goto(f"{url}/?token={TOKEN}")
            output = read_output(page, "Failed")
            before = place(page, output)
        expect(page.locator("#offline")).to_be_visible()
        with serving(project, url.port, "another-token"):
            with page.expect_response(lambda response: response.status == 401):
                session.write("notes.md", "Sums are fixed.\n")
            context.new_page().goto(f"{url}/?token=another-token")
            page.bring_to_front()
            expect(page.locator("#steps")).to_contain_text("notes.md")
            expect(page.locator("#offline")).to_be_hidden()
            assert place(page, output) == pytest.approx(before, abs=1)
            page.reload()
            expect(output).to_be_in_viewport()


def test_a_focused_task_keeps_its_focus_when_the_list_is_reordered(page, repo, project):
    first = api.new(project, "Tidy the invoices").trajectory.id
    api.new(project, "Speed up the export")
    link = page.get_by_role("link", name="Tidy the invoices")
    link.focus()
    after_refresh(page, lambda: api.note(repo.project(), "Found the cause", ref=first))
    expect(page.locator(".item").first).to_contain_text("Tidy the invoices")
    expect(link).to_be_focused()


def test_a_live_page_fed_by_the_real_client(page, repo, tmp_path):
    claude, go_on = Claude(repo), tmp_path / "go-on"
    install(repo.root, os.environ)
    script = [
        tool("Write", file_path=str(repo.root / "sums.txt"), content=LONG_OUTPUT),
        bash(f"until [ -e {go_on} ]; do sleep 0.1; done"),
        tool("Write", file_path=str(repo.root / "notes.md"), content="Checked.\n"),
        "The sums were right all along.",
    ]
    with ThreadPoolExecutor() as pool:
        run = pool.submit(claude.run, "Make the sums come out right", script)
        try:
            page.get_by_role("link", name="Make the sums").wait_for(timeout=90_000)
            output = read_output(page, "sums.txt")
            before = place(page, output)
        finally:
            go_on.touch()
        run.result()
    expect(page.locator("#steps")).to_contain_text(re.compile("notes.md.*right all along", re.S))
    assert place(page, output) == pytest.approx(before, abs=1)


def test_a_chapter_stays_open_when_an_earlier_step_arrives_late(page, project):
    turns = [event("prompt", f"Request {number}") for number in range(200)]
    story_import.save(project, story := story_of(("Early", turns[:20]), ("Late", turns[20:])))
    page.goto(f"/p/shop/t/{ID}#{turns[10].id}")
    row = page.locator(f"#{turns[10].id}")
    expect(row).to_be_in_viewport()
    row.blur()
    before, late = top_of(row), replace(turns[0], id="evt_late", ts=turns[0].ts - 1)
    story.chapters[0].events.insert(0, late)
    story_import.save(project, story)
    expect(page.locator("#evt_late")).to_be_visible()
    assert top_of(row) == pytest.approx(before, abs=1)
