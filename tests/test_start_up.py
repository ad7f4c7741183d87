"""With no worker, nearly all of a quick command's time is imports. These stay out of it."""

import json
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from importlib.metadata import entry_points

import pytest

import trajectories
from tests.support.package_copy import session_start
from trajectories import patterns, plugins

NEVER = {"typer", "pydantic", "sqlmodel", "sqlalchemy", "chromadb", "httpx", "huggingface_hub"}
NEVER |= {"importlib.metadata", "asyncio", "yaml", "jinja2", "mcp", "fastapi", "genai_prices"}
ONLY_FOR_SEARCH = {"numpy", "onnxruntime", "tokenizers", "rich", "filelock", "dateutil"}
ONLY_FOR_SEARCH |= {"dataclasses", "inspect", "logging", "typing_extensions"}


def imported(repo, *words, stdin=""):
    done = subprocess.run(
        [sys.executable, "-v", "-m", "trajectories", *words],
        cwd=repo.root,
        env=os.environ,
        input=stdin,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Retry failed jobs" in done.stdout
    lines = done.stderr.splitlines()
    names = {line.split("'")[1] for line in lines if line.startswith("import '")}
    assert "sqlite3" in names
    return names


@pytest.fixture
def worked(repo):
    repo.git("switch", "-c", "retries")
    repo.run("new", "Retry failed jobs")
    repo.run("decision", "The delay", "--chosen", "fixed", "--file", "app.py")
    repo.run("index")
    return repo


def test_quick_commands_load_no_heavy_library(worked):
    for line in ("status", "status --json", "status --line", "list -n 5", "why app.py", "brief"):
        assert not imported(worked, *line.split()) & (NEVER | ONLY_FOR_SEARCH), line


def test_a_session_start_loads_no_heavy_library(worked):
    names = imported(worked, "hook:session-start", stdin=json.dumps(session_start()))
    assert not names & (NEVER | ONLY_FOR_SEARCH)


def test_a_search_loads_the_model_but_not_chroma(embedding_model, worked):
    names = imported(worked, "search", "delay", "--limit=3")
    assert "onnxruntime" in names
    assert not names & NEVER


def test_every_pattern_compiles_and_acts_as_a_compiled_one():
    for module in pkgutil.walk_packages(trajectories.__path__, "trajectories."):
        if not module.name.startswith(("trajectories.sync.", "trajectories.__main__")):
            import_module(module.name)
    digits = patterns.regex(r"\d+")
    assert digits.findall("1 and 22") == ["1", "22"]
    patterns.compile_all()
    assert digits.sub("n", "1 and 22") == "n and n"


@pytest.mark.parametrize("kind", ["agent", "source", "tracker", "exporter"])
def test_our_plug_ins_are_those_that_the_entry_points_name(kind):
    points = entry_points(group=f"trajectories.{kind}s")
    assert points
    assert all(plugins.load(kind, point.name) is point.load() for point in points)
