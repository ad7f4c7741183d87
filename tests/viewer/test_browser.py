"""The viewer in Chromium."""

import re

from playwright.sync_api import expect

from tests.support import sample_stories as samples
from tests.support.browsing import press
from tests.support.viewer_server import TOKEN
from trajectories import api
from trajectories.story import story_import


def test_browsing_by_keyboard_links_and_the_timeline(page, project, browser):
    expect(page.get_by_text("Nothing is recorded in shop yet")).to_be_visible()
    assert TOKEN not in page.url and page.context.cookies() == []
    story_import.save(project, samples.worked_story("full"))
    expect(page.get_by_role("link", name="Add login")).to_be_visible()
    press(page, "j Enter")
    expect(page.locator("#outcome")).to_contain_text("Login works.")
    expect(page.locator("#decisions .replaced")).to_contain_text("Postgres")

    output = page.locator("pre", has_text="KeyError: 'user'")
    page.locator(".lanes .mark.failed circle").click(position={"x": 2, "y": 7})
    expect(output).to_be_in_viewport()
    link = page.url
    press(page, "g d")
    expect(page.locator(".logged")).to_have_count(len(api.decision_log(project)))
    page.go_back()
    expect(page.locator("h1")).to_have_text("Add login")
    page.goto("/p/shop/files")
    page.get_by_role("link", name="login.py").click()
    page.locator("summary", has_text="Edited login.py").click()
    expect(page.locator(".step[open] .about")).to_contain_text("claude-code")
    page.goto(link)
    expect(output).to_be_in_viewport()
    with page.expect_download() as saved:
        page.get_by_text("Save as a file").click()
    assert "Login works." in saved.value.path().read_text()

    with browser.new_context() as stranger:
        other = stranger.new_page()
        other.goto(link)
        expect(other.locator("main")).to_contain_text("This viewer is locked")


def test_search_as_you_type(page, project):
    story_import.save(project, samples.worked_story())
    api.new(project, "Tidy the invoices")
    page.reload()
    expect(page.locator(".item")).to_have_count(2)
    press(page, "/")
    page.keyboard.type("expires keys", delay=40)
    expect(page.locator(".hit mark").first).to_have_text("expires")
    expect(page.locator("#search")).to_be_focused()
    expect(page.locator("#search")).to_have_value("expires keys")
    expect(page).to_have_url(re.compile(r"\?q=expires\+keys$"))
    press(page, "ArrowDown Enter")
    expect(page.locator(".step[open]")).to_contain_text("too slow")


def test_hostile_text_stays_text_on_every_page_and_in_the_file(page, project, tmp_path):
    text = "\"'><img src=x onerror=alert(1)></textarea></title></svg> " + samples.HOSTILE
    story_import.save(project, samples.hostile_story(text))
    lesson = api.remember(project, text)
    api.remember(project, f"Never {text}")
    file = tmp_path / "story.html"
    file.write_text(api.export(project, samples.ID, "html", "full"))
    paths = ["", "?q=onerror", f"/t/{samples.ID}", f"/t/{samples.ID}?view=all", "/decisions"]
    paths += ["/lessons?status=all", f"/lessons/{lesson.id}", "/files", "/activity?days=20000"]
    for address in [*(f"/p/shop{path}" for path in paths), file.as_uri()]:
        page.goto(address)
        shown = "Trajectories started" if "activity" in address else "<img src=x onerror="
        expect(page.locator("main")).to_contain_text(shown)
        page.evaluate(
            "document.querySelectorAll('main details').forEach((each) => each.open = true)"
        )
        expect(page.locator("[data-waiting]")).to_have_count(0)
        expect(page.locator("img, main script, [onerror], a[href^=javascript]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
