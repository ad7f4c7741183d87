"""A copy of a generated record, set up by `init`, which a benchmark is free to change."""

from __future__ import annotations

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import year
from timing import Action, Job, Rival, Target, scratch_environment

from trajectories import api, times
from trajectories.model import Event, Json
from trajectories.project import close_stores
from trajectories.search import keywords, vectors
from trajectories.search.database import with_index
from trajectories.store import events

PROGRAM = str(Path(sys.executable).with_name("trajectory"))
WORKER_OFF = {"TRAJECTORY_WORKER": "off"}
#: A few seconds of indexing, which outlasts a round of jobs.
_BACKLOG, _REFILL_SESSIONS = 1000, 25


def run(
    command: Sequence[str] | str, cwd: Path, env: Mapping[str, str], stdin: bytes = b""
) -> bytes:
    """`command` is a list of arguments, or a line for `/bin/sh`."""
    shell = isinstance(command, str)
    done = subprocess.run(command, input=stdin, shell=shell, cwd=cwd, env=env, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{command} failed: {(done.stdout + done.stderr).decode()}")
    return done.stdout


def prepare_record(kept: Path, trajectories: int) -> None:
    """Generate and embed a record, or bring one that was kept up to date."""
    project = year.generate(kept, trajectories)
    if subprocess.run([PROGRAM, "index"], cwd=project.root, env=project.env, stdout=2).returncode:
        print("Search is measured without the model.", file=sys.stderr)
    close_stores()


class Setup:
    def __init__(self, kept: Path, scratch: Path) -> None:
        shutil.copytree(kept / "data", scratch / "data", ignore=shutil.ignore_patterns("worker"))
        os.sync()
        self.scratch, self.root = scratch, kept / "shop"
        self.env = scratch_environment(scratch)
        self.project = api.open_project(self.root, self.env)
        #: Unseeded, so that no run has inputs that the code was tuned to.
        self.rng = random.Random()
        store = self.project.store
        self.events: int = store.value("SELECT count(*) FROM event")
        self.long = next(
            (task.id for task in api.list_trajectories(self.project, tag=year.LONG_TAG)), ""
        )
        self._stories = store.column("SELECT id FROM trajectory WHERE id != ?", self.long)
        # The user's scope has the same commands, and writes nothing into the repository.
        self.call("init", "--user")
        settings = Path(self.env["CLAUDE_CONFIG_DIR"], "settings.json")
        wired = json.loads(settings.read_text())["hooks"]
        self.hook_lines = {event: wired[event][0]["hooks"][0]["command"] for event in wired}

    def close(self) -> None:
        self.call("worker", "stop")
        close_stores()
        shutil.rmtree(self.root / ".trajectory", ignore_errors=True)

    @property
    def trajectories(self) -> int:
        return len(self._stories)

    def action(
        self, command: Sequence[str] | str, stdin: bytes = b"", env: Mapping[str, str] = {}
    ) -> Callable[[], bytes]:
        return partial(run, command, self.root, {**self.env, **env}, stdin)

    def call(self, *words: str) -> str:
        return self.action([PROGRAM, *words])().decode()

    def job(
        self,
        name: str,
        words: Callable[[], Sequence[object]] | None = None,
        target: Target | None = None,
        rival: Rival | None = None,
        env: Mapping[str, str] = {},
    ) -> Job:
        """Runs the command that `name` has in backticks, followed by `words`."""
        fixed = [word for word in name.split("`")[1].split() if not word.isupper()]

        def prepare() -> Action:
            return self.action([PROGRAM, *fixed, *map(str, words() if words else ())], env=env)

        return Job(name, prepare, target, rival)

    def new_path(self, suffix: str = "") -> Path:
        return self.scratch / f"{self.rng.getrandbits(48):012x}{suffix}"

    def author(self, ago: int = 0) -> year.Author:
        return year.Author(self.rng.getrandbits(64), self.root, times.now() - ago)

    def sentence(self) -> str:
        return self.author().sentence().lstrip("-")

    def story(self) -> str:
        return self.rng.choice(self._stories)

    def event(self, type: str) -> Event:
        while not (found := events.of_type(self.project.store, self.story(), type)):
            pass
        return self.rng.choice(found)

    def changed_file(self) -> str:
        return self.event("file_change").files[0]

    def lesson(self) -> str:
        return self.rng.choice(self.project.store.column("SELECT id FROM lesson"))

    def worker(self) -> Json:
        return json.loads(self.call("worker", "status", "--json"))

    def warm_up(self) -> None:
        """Wait until the worker has loaded search and has nothing left to do."""
        self.call("worker", "start")
        self.call("search", "anything")
        self.wait()

    def wait(self) -> None:
        while self.worker()["working"]:
            time.sleep(0.3)

    def keep_indexing(self) -> None:
        project = self.project
        left = with_index(
            project, lambda index: keywords.backlog(project, index) + vectors.waiting(index)
        )
        if left < _BACKLOG:
            first = self.rng.getrandbits(64)
            year.add_sessions(project, range(first, first + _REFILL_SESSIONS))
            self.call("status")
