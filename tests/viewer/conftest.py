import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.viewer_server import TOKEN, serving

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
