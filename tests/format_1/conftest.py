import pytest

from tests.support.format_1 import unpacked
from tests.support.repos import Repo
from trajectories.project import close_stores


@pytest.fixture
def root(scratch_home, monkeypatch):
    with unpacked() as root:
        monkeypatch.setenv("HOME", str(root / "home"))
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(root / "home" / ".claude"))
        monkeypatch.setenv("TRAJECTORY_HOME", str(root / "data"))
        yield root
        close_stores()


@pytest.fixture
def repo(root):
    return Repo(root / "shop")
