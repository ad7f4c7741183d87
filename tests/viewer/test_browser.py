"""The viewer in Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import sample_stories as samples
from tests.support.viewer_server import TOKEN, serving
from trajectories import api
from trajectories.story import story_import

expect.set_options(timeout=20_000)


# Not for the session, since Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not installed. On Debian: apt-get install chromium")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("chromium"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, env=env)


@pytest.fixture
def page(browser, project):
    """A page that has been given the token. A script error or a request elsewhere fails a test."""
    with serving(project) as client, browser.new_context(base_url=str(client.base_url)) as context:
        page, faults = context.new_page(), []
        here = (str(client.base_url), "file:", "data:", "blob:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.on("console", lambda each: "Security Policy" in each.text and faults.append(each.text))
        page.on("request", lambda each: each.url.startswith(here) or faults.append(each.url))
        page.on("response", lambda each: each.status < 500 or faults.append(each.url))
        page.goto(f"/?token={TOKEN}")
        yield page
        assert faults == []


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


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
    expect(page.locator(".logged")).to_have_count(3)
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


def test_review_with_keys(page, repo):
    agent = repo.project({"TRAJECTORY_SESSION": "one"})
    for text in ("Run migrations before tests", "Never retry a refund", "Prices are in cents"):
        api.remember(agent, text)
    press(page, "g r")
    cases = page.locator(".case")
    expect(cases).to_have_count(3)
    first, second, _ = page.locator(".statement").all_inner_texts()
    press(page, "j a")
    expect(cases).to_have_count(2)
    expect(cases.first).to_be_focused()
    press(page, "r")
    expect(cases).to_have_count(1)
    expect(cases.first).to_be_focused()
    press(page, "e")
    page.locator("textarea").fill("Amounts are whole numbers")
    page.get_by_text("Save and accept").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    found = {each.text: each.status for each in api.list_lessons(repo.project(), status="all")}
    assert found == {first: "active", second: "retired", "Amounts are whole numbers": "active"}


def test_a_running_session_appears_without_disturbing_the_reader(page, repo):
    session = repo.session()
    session.prompt("Make the sums come out right")
    session.edit("app.py", "a - b", "a + b")
    page.set_viewport_size({"width": 390, "height": 420})
    page.get_by_role("link", name="Make the sums").click()
    expect(page.locator(".pill")).to_have_text("Live")
    page.locator("summary", has_text="Edited").click()
    added = page.locator(".diff .added").first
    added.scroll_into_view_if_needed()
    top = page.locator(".request").bounding_box()["y"]

    session.write("notes.md", "Sums are fixed.\n")
    session.bash("pytest", "1 passed")
    expect(page.locator("#steps")).to_contain_text("1 passed")
    expect(page.locator(".diff .added").last).to_have_text("+Sums are fixed.")
    expect(added).to_be_visible()
    assert page.locator(".request").bounding_box()["y"] == pytest.approx(top, abs=2)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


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
