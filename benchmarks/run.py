"""Time everything that a user calls, on a small record and on a heavy user's year.

    make bench ARGS="--keep FOLDER"

Generating and embedding the year takes about half an hour, so `--keep` holds it for the next run.
Each run works on a copy. `sync` is left out, since its time is the server's.
"""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import costs
import imports
import jobs
import peers
import servers
import year
from project_setup import Setup, prepare_record
from report import Results, table
from timing import Job, baseline, measure

SMALL = 20
#: The parts that share a copy of the record. Indexing has its own, since it adds so much.
COPIES = (
    ("peers", "targets", "commands", "files", "servers", "costs", "cold", "whole"),
    ("indexing",),
)
PARTS = [part for parts in COPIES for part in parts]


class Benchmark:
    """Each public method is a part that `--only` can name."""

    def __init__(self, setup: Setup, results: Results, runs: int) -> None:
        self.setup, self.results, self._runs, self._few = setup, results, runs, max(runs // 8, 1)

    def _warm(self, timed: Iterable[Job], runs: int, warm_up: bool = True) -> None:
        timed = list(timed)
        self.setup.warm_up()
        self.results.add(measure(timed, runs, warm_up=warm_up))

    def peers(self) -> None:
        self._warm([*peers.trail(self.setup), *peers.chroma(self.setup)], self._few, False)

    def targets(self) -> None:
        setup, session = self.setup, jobs.working_session(self.setup)
        self._warm(jobs.with_targets(setup, session), self._runs)
        self._warm([jobs.search_at_rest(setup)], self._runs)
        self._warm(jobs.after_a_pause(session), self._runs // 3)
        self._warm(jobs.other_hooks(setup, session), self._runs // 2)
        with jobs.beside_other_sessions(setup, session) as timed:
            self._warm(timed, self._runs // 2)

    def indexing(self) -> None:
        timed = jobs.with_targets(self.setup, jobs.working_session(self.setup))
        self.setup.warm_up()
        # A baseline taken while indexing would be slow, and make the ratios look better.
        idle_baseline = baseline()
        for timing in measure(timed, self._runs, each_round=self.setup.keep_indexing):
            timing.baseline = idle_baseline
            self.results.while_indexing[timing.job.name] = timing

    def commands(self) -> None:
        self._warm(jobs.other_commands(self.setup, jobs.working_session(self.setup)), self._few * 2)

    def files(self) -> None:
        self._warm([*jobs.exports(self.setup), *imports.jobs(self.setup)], self._few, False)

    def servers(self) -> None:
        session = jobs.working_session(self.setup)
        with servers.mcp_tools(session) as tools:
            self._warm(tools, self._few * 2)
        self._warm([servers.mcp_start(session)], self._few, False)
        with servers.viewer_pages(self.setup) as pages:
            self._warm(pages, self._few * 2)

    def costs(self) -> None:
        setup = self.setup
        self.results.figures |= costs.worker(setup) | costs.install_size()
        self.results.figures |= costs.real_session(setup)

    def cold(self) -> None:
        setup, session = self.setup, jobs.working_session(self.setup)
        without = jobs.without_worker(setup)
        setup.warm_up()
        setup.call("worker", "stop")
        self.results.add(measure(without, self._few, warm_up=False))
        self.results.add(measure([jobs.second_command(setup)], self._few, warm_up=False))
        self.results.add(measure(jobs.after_the_worker_has_gone(setup, session), self._few))
        for _ in range(self._few):
            session.prompt()()
            session.stop()()
        setup.wait()
        self.results.figures["The worker's memory, with no search yet"] = costs.resident(setup)
        first = setup.job("`search`, the first that a worker serves", lambda: [jobs.query(setup)])
        self.results.add(measure([first], 1, warm_up=False))

    def whole(self) -> None:
        self._warm(jobs.whole_record(self.setup), 1, False)


def benchmark(kept: Path, trajectories: int, runs: int, only: list[str]) -> Results:
    prepare_record(kept, trajectories)
    results = Results()
    for parts in filter(None, ([part for part in each if part in only] for each in COPIES)):
        with TemporaryDirectory() as scratch, closing(Setup(kept, Path(scratch))) as setup:
            results.title = f"{setup.events:,} events"
            results.figures |= costs.disk(setup)
            for part in parts:
                began = time.monotonic()
                getattr(Benchmark(setup, results, runs), part)()
                print(f"{results.title}, {part}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[SMALL, year.YEAR], help="in trajectories"
    )
    parser.add_argument("--keep", type=Path, help="gets a folder for each size, named by it")
    parser.add_argument("--runs", type=int, default=24, help="of the work that has a target")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        everything = [
            benchmark((folder / str(size)).resolve(), size, options.runs, options.only)
            for size in options.sizes
        ]
    print(table(everything))


if __name__ == "__main__":
    main()
