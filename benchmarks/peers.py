"""`trail` and plain Chroma, doing the nearest thing to our own commands."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from functools import partial

from jobs import TRAIL
from project_setup import Setup, run
from timing import Action, Job, npm_tool

from trajectories import api

_MANY = 500
#: Queries with a random vector, so its time leaves out loading a model and embedding.
_CHROMA = """import sys, chromadb, numpy
client = chromadb.PersistentClient(sys.argv[1], chromadb.Settings(anonymized_telemetry=False))
client.list_collections()[0].query(numpy.random.rand(384), n_results=10)"""


def trail(setup: Setup) -> Iterator[Job]:
    """With one trajectory beside a small record. Beside a large one it gets some of our stories."""
    program = npm_tool("trail")
    if program is None:
        return
    root = setup.new_path()
    completed = root / ".agentworkforce" / "trajectories" / "completed"
    completed.mkdir(parents=True)
    if setup.trajectories >= _MANY:
        for task in api.list_trajectories(setup.project, status="completed", limit=_MANY - 1):
            story = api.export(setup.project, task.id, "json", "story")
            (completed / f"{task.id}.json").write_text(story)

    def action(*words: str) -> Action:
        return partial(run, [program, *words], root, setup.env)

    action("start", setup.sentence())()
    yield Job(TRAIL.format("status"), partial(action, "status"))
    yield Job(TRAIL.format("decision"), lambda: action("decision", setup.sentence()))
    yield Job(TRAIL.format("list"), partial(action, "list"))
    yield Job(
        TRAIL.format("list --search"), lambda: action("list", "--search", setup.author().name())
    )


def chroma(setup: Setup) -> Iterator[Job]:
    """Call it before the worker has opened Chroma, since it copies the folder."""
    ours, copy = setup.project.folder / "recall" / "chroma", setup.new_path()
    if ours.exists():
        shutil.copytree(ours, copy)
        query = setup.action([sys.executable, "-c", _CHROMA, str(copy)])
        yield Job("Plain Chroma: one query over the same vectors", lambda: query)
