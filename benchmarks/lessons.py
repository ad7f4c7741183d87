"""Time the hooks, and measure what they print, in a project with many lessons.

    python benchmarks/lessons.py [--lessons 10000] [--runs 30]

If the search model is on this machine, the worker first embeds every lesson, which takes minutes.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import year
from jobs import HINTS, QUICK, RECORDING, working_session
from project_setup import Setup
from report import Results, table
from timing import Job, measure

from trajectories import api
from trajectories.project import close_stores
from trajectories.settings import BriefSettings

TRAJECTORIES = 20


def context(printed: bytes) -> str:
    return json.loads(printed or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def benchmark(setup: Setup, runs: int) -> Results:
    lessons = api.list_lessons(setup.project, status="active", limit=-1)
    settled = [lesson.text for lesson in lessons if lesson.settled]
    setup.warm_up()
    session = working_session(setup)

    def about_a_lesson():
        return session.prompt(f"Tell me whether {setup.rng.choice(settled)}")

    results = Results(f"{len(settled):,} settled lessons")
    timed = [
        Job("SessionStart", partial(session.start, "compact"), QUICK),
        Job("UserPromptSubmit", session.prompt, HINTS),
        Job("UserPromptSubmit, about a lesson", about_a_lesson, HINTS),
        Job("PostToolUse", partial(session.tool, "Edit"), RECORDING),
        Job("Stop", session.stop, QUICK),
    ]
    results.add(measure(timed, runs))
    brief = context(session.start("compact")())
    hints = [context(about_a_lesson()()) for _ in range(runs)]
    budget = BriefSettings().characters
    results.figures = {
        "Brief": f"{len(brief):,} of {budget:,} characters, {brief.count('les_')} lessons",
        "Longest hints": f"{max(map(len, hints)):,} characters",
        "Prompts about a lesson that got one": f"{sum('les_' in hint for hint in hints)} of {runs}",
    }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--lessons", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as scratch:
        year.add_lessons(year.generate(Path(kept).resolve(), TRAJECTORIES), options.lessons)
        close_stores()
        with closing(Setup(Path(kept).resolve(), Path(scratch))) as setup:
            print(table([benchmark(setup, options.runs)]))


if __name__ == "__main__":
    main()
