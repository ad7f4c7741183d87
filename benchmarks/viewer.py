"""How long the viewer's pages take to open in Chromium, on a heavy user's year.

    python benchmarks/viewer.py [--keep FOLDER] [--trajectories 5000]

`--keep` takes the same folder as `make bench`. Something is recorded before every visit, so the
server has nothing cached. A visit ends once the page is laid out and painted.
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import year
from playwright.sync_api import Page, sync_playwright
from project_setup import PROGRAM, Setup

from trajectories import api
from trajectories.search import keywords

_RUNS = 5
_TARGET_MS = 1000
_PAINTED = """new Promise(function look(done) {
    const arrived = () => document.querySelector("#page:not([data-locked])");
    requestAnimationFrame(() => (arrived() ? setTimeout(done) : look(done)));
})"""


@contextmanager
def _viewer(setup: Setup) -> Iterator[str]:
    words = [PROGRAM, "ui", "--port", "0", "--no-open"]
    with subprocess.Popen(
        words, cwd=setup.root, env=setup.env, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def _pages(setup: Setup) -> dict[str, str]:
    pages = {f"The list of {setup.trajectories:,} trajectories": ""}
    if setup.long:
        sql = "SELECT count(*) FROM event WHERE trajectory = ?"
        length = setup.project.store.value(sql, setup.long)
        pages[f"A trajectory of {length:,} events"] = f"/t/{setup.long}"
    return pages | {
        "A usual trajectory": f"/t/{setup.story()}",
        "A search": f"?q={quote(setup.sentence()[:40])}",
        "Decisions": "/decisions",
        "Lessons": "/lessons",
        "Review": "/review",
        "Files": "/files",
        "A file's history": f"/why?target={quote(setup.changed_file())}",
        "Activity of 30 days": "/activity",
        "Activity of a year": "/activity?days=365",
    }


def _visit(setup: Setup, page: Page, url: str) -> float:
    """In milliseconds, by a link with no token in it, which takes two requests."""
    page.goto("about:blank")
    api.note(setup.project, setup.sentence(), ref=setup.story())
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.evaluate(_PAINTED)
    took = time.perf_counter() - began
    if not page.locator("[data-version]").count():
        raise SystemExit(f"{url} failed: {page.inner_text('main')}")
    return took * 1000


def _report(setup: Setup, address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), env=setup.env
        )
        page = browser.new_page()
        page.goto(address, timeout=300_000)
        print(f"| Page, with {setup.events:,} events stored | First, ms | Median, ms | Target |")
        print("|---|--:|--:|---|")
        for name, path in _pages(setup).items():
            url = address.partition("?")[0] + path
            first, *later = (_visit(setup, page, url) for _ in range(_RUNS + 1))
            median = statistics.median(later)
            verdict = f"{_TARGET_MS} MISSED" if median > _TARGET_MS else _TARGET_MS
            print(f"| {name} | {first:.0f} | {median:.0f} | {verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--trajectories", type=int, default=year.YEAR)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = ((options.keep or Path(scratch)) / str(options.trajectories)).resolve()
        keywords.update(year.generate(kept, options.trajectories))
        with closing(Setup(kept, Path(scratch, "setup"))) as setup, _viewer(setup) as address:
            _report(setup, address)


if __name__ == "__main__":
    main()
