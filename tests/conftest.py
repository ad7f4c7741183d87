"""Every test gets a scratch HOME and none of the variables of the agent that may be running it."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repos import Repo, stop_workers
from trajectories.project import close_stores

INHERITED = (
    "CLAUDE",
    "ANTHROPIC",
    "TRAJECTORY",
    "CODEX",
    "GEMINI",
    "OPENCODE",
    "AGENT_RELAY",
    "GIT_",
    "XDG_",
)
TOKENS = ("GITHUB_", "GH_", "LINEAR_")
#: Read before any test changes HOME, so that the model is downloaded once per machine.
MODEL_CACHE = os.environ.get("HF_HUB_CACHE") or str(
    Path(os.environ.get("HF_HOME") or Path.home() / ".cache" / "huggingface", "hub")
)
#: The user's own choice, kept apart because parallel test processes inherit the value set below.
OFFLINE = os.environ.setdefault("TESTS_HF_HUB_OFFLINE", os.environ.get("HF_HUB_OFFLINE", "0"))
MACHINE = {**os.environ, "HF_HUB_CACHE": MODEL_CACHE, "HF_HUB_OFFLINE": OFFLINE}
# The hub's library reads this once, when it is imported.
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def nowhere():
    """A loopback address that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch, nowhere):
    for name in list(os.environ):
        if name.startswith(INHERITED + TOKENS):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
    )
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    monkeypatch.setenv("TRAJECTORY_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("TRAJECTORY_WORKER", "off")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(home / "models"))
    monkeypatch.setenv("GITHUB_API_URL", nowhere)
    monkeypatch.setenv("LINEAR_API_URL", nowhere)
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(tmp_path)
    yield home
    stop_workers(tmp_path / "data")
    close_stores()


@pytest.fixture
def repo(tmp_path):
    """A git repository with one commit."""
    return Repo.create(tmp_path / "shop")


@pytest.fixture
def project(repo):
    return repo.project()


@pytest.fixture(scope="session")
def downloaded_model():
    """The default model's folder in the machine's cache."""
    download = (
        "from trajectories.search import model_files, settings;"
        "print(model_files.from_hub(settings.SearchSettings().model).tokenizer.parent)"
    )
    done = subprocess.run([sys.executable, "-c", download], env=MACHINE, capture_output=True)
    if done.returncode:
        pytest.skip(f"The embedding model is not available: {done.stderr[-200:].decode()}")
    return done.stdout.decode().strip()


@pytest.fixture
def embedding_model(downloaded_model, scratch_home, monkeypatch):
    """Without this fixture a test has no model, and searches by keyword alone."""
    monkeypatch.setenv("TRAJECTORY_SEARCH_MODEL", downloaded_model)


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg", reason="The `sync` extra is not installed")
    from tests.support.postgres import programs, running

    if not programs():
        pytest.skip("PostgreSQL is not installed, so sync is not tested")
    with running(durable=False) as server:
        server.sql("postgres", "CREATE DATABASE team")
        yield server


@pytest.fixture
def team(postgres, repo):
    from tests.support.sync_machines import Team

    team = Team(postgres, repo)
    yield team
    for proxy in team.proxies:
        proxy.close()
