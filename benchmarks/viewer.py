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
from stage import PROGRAM, Stage

from trajectories import api
from trajectories.search import keywords

_RUNS = 5
_TARGET_MS = 1000
_PAINTED = """new Promise(function look(done) {
    const arrived = () => document.querySelector("#page:not([data-locked])");
    requestAnimationFrame(() => (arrived() ? setTimeout(done) : look(done)));
})"""


@contextmanager
def _viewer(stage: Stage) -> Iterator[str]:
    words = [PROGRAM, "ui", "--port", "0", "--no-open"]
    with subprocess.Popen(
        words, cwd=stage.root, env=stage.env, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def _pages(stage: Stage) -> dict[str, str]:
    pages = {f"The list of {stage.trajectories:,} trajectories": ""}
    if stage.long:
        sql = "SELECT count(*) FROM event WHERE trajectory = ?"
        length = stage.project.store.value(sql, stage.long)
        pages[f"A trajectory of {length:,} events"] = f"/t/{stage.long}"
    return pages | {
        "A usual trajectory": f"/t/{stage.story()}",
        "A search": f"?q={quote(stage.sentence()[:40])}",
        "Decisions": "/decisions",
        "Lessons": "/lessons",
        "Review": "/review",
        "Files": "/files",
        "A file's history": f"/why?target={quote(stage.changed_file())}",
        "Activity of 30 days": "/activity",
        "Activity of a year": "/activity?days=365",
    }


def _visit(stage: Stage, page: Page, url: str) -> float:
    """In milliseconds, by a link with no token in it, which takes two requests."""
    page.goto("about:blank")
    api.note(stage.project, stage.sentence(), ref=stage.story())
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.evaluate(_PAINTED)
    took = time.perf_counter() - began
    if not page.locator("[data-version]").count():
        raise SystemExit(f"{url} failed: {page.inner_text('main')}")
    return took * 1000


def _report(stage: Stage, address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), env=stage.env
        )
        page = browser.new_page()
        page.goto(address, timeout=300_000)
        print(f"| Page, with {stage.events:,} events stored | First, ms | Median, ms | Target |")
        print("|---|--:|--:|---|")
        for name, path in _pages(stage).items():
            url = address.partition("?")[0] + path
            first, *later = (_visit(stage, page, url) for _ in range(_RUNS + 1))
            median = statistics.median(later)
            verdict = f"{_TARGET_MS}{' MISSED' * (median > _TARGET_MS)}"
            print(f"| {name} | {first:.0f} | {median:.0f} | {verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--trajectories", type=int, default=year.YEAR)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = ((options.keep or Path(scratch)) / str(options.trajectories)).resolve()
        keywords.update(year.generate(kept, options.trajectories))
        with closing(Stage(kept, Path(scratch, "stage"))) as stage, _viewer(stage) as address:
            _report(stage, address)


if __name__ == "__main__":
    main()
