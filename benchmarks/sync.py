"""Sync with a scratch PostgreSQL on loopback: speed, many clients at once, and the idle cost.

python benchmarks/sync.py [RECORDS] [CLIENTS]
"""

from __future__ import annotations

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from timing import scratch_environment

from trajectories import api
from trajectories.model import Event, event_id
from trajectories.project import Project
from trajectories.store import events, trajectories

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.postgres import programs, running

_TARGET = 10_000
_PER_STORY = 50
_ROUNDS, _PER_ROUND = 5, 200
_WORDS = [f"{a}{b}" for a in ("cache", "login", "queue", "index", "retry") for b in range(200)]


def machine(folder: Path, name: str) -> Project:
    return api.open_project(folder / "repo", {**os.environ, "TRAJECTORY_HOME": str(folder / name)})


def _event(rng: random.Random, trajectory: str, number: int, ts: int) -> Event:
    """A story's usual mix: mostly changes to files, with some commits and decisions."""

    def words(count: int) -> str:
        return " ".join(rng.choices(_WORDS, k=count))

    id, path = event_id(trajectory, str(number)), f"src/{rng.choice(_WORDS)}.py"
    event = Event(id=id, ts=ts, type="file_change", content=path, files=[path], agent="claude-code")
    event.trajectory, event.session = trajectory, f"session-{trajectory}"
    if number % 10 == 0:
        event.type, event.content, event.files = "decision", words(8), []
        event.raw = {"question": words(5), "chosen": words(3), "reasoning": words(25)}
    elif number % 10 == 1:
        event.type, event.content = "commit", words(6)
        event.raw = {"sha": f"{rng.getrandbits(160):040x}"}
    return event


def fill(project: Project, seed: str, records: int) -> None:
    rng, now = random.Random(seed), project.now()
    with project.store.transaction():
        for _ in range(records // _PER_STORY):
            id = f"traj_{rng.getrandbits(48):012x}"
            stated = {"started_at": now, "named": True, "title:given": id, "extra:project": "repo"}
            trajectories.state(project.store, id, now, stated)
            made = (_event(rng, id, number, now + number) for number in range(_PER_STORY - 1))
            project.store.append(*map(events.event_record, made))


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def idle(project: Project) -> float:
    api.sync(project)
    return statistics.median(seconds(partial(api.sync, project)) for _ in range(30)) * 1000


def client(folder: Path, number: int) -> None:
    project = machine(folder, f"client-{number}")
    for round_number in range(_ROUNDS):
        fill(project, f"{number}:{round_number}", _PER_ROUND)
        api.sync(project, "crowd")


def log_of(folder: Path, number: int) -> frozenset[str]:
    project = machine(folder, f"client-{number}")
    api.sync(project)
    return frozenset(project.store.column("SELECT id FROM record"))


def measure(folder: Path, records: int, clients: int) -> None:
    first, second = machine(folder, "first"), machine(folder, "second")
    fill(first, "small", 100)
    small = idle(first)
    api.sync(second)
    fill(first, "large", records)
    print("| Work | Result |\n|---|---|")
    for verb, project in (("Push", first), ("Pull", second)):
        rate = records / seconds(partial(api.sync, project))
        missed = " MISSED" if rate < _TARGET else ""
        print(f"| {verb} {records:,} records | {rate:,.0f} a second{missed} |")
    if second.store.last_seq != first.store.last_seq:
        raise SystemExit("Records were lost.")
    print(f"| Idle sync, 100 records | {small:.1f} ms |")
    print(f"| Idle sync, {records:,} records | {idle(first):.1f} ms |")

    with ProcessPoolExecutor(clients, get_context("spawn")) as pool:
        began = time.perf_counter()
        list(pool.map(partial(client, folder), range(clients)))
        logs = set(pool.map(partial(log_of, folder), range(clients)))
        took = time.perf_counter() - began
    written = clients * _ROUNDS * _PER_ROUND
    if [len(log) for log in logs] != [written]:
        raise SystemExit("The clients do not agree.")
    print(f"| {clients} clients at once, until each has all {written:,} records | {took:.1f} s |")


def main(records: int = 100_000, clients: int = 20) -> None:
    if not programs():
        raise SystemExit("PostgreSQL is not installed.")
    with tempfile.TemporaryDirectory() as scratch, running(durable=True) as server:
        folder = Path(scratch)
        env = scratch_environment(folder) | {"TRAJECTORY_SYNC_URL": server.url("postgres")}
        os.environ.clear()
        os.environ.update(env)
        for command in (["init", "-q", "repo"], ["-C", "repo", "commit", "-qm.", "--allow-empty"]):
            subprocess.run(["git", *command], cwd=folder, check=True, capture_output=True)
        measure(folder, records, clients)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
