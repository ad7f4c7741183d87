"""Other people's programs that tests drive. `make test` installs those in `package.json`."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def npm_tool(name):
    """The path of a program from npm. The test is skipped without it."""
    folder = os.environ.get("NPM_TOOLS_BIN") or ROOT / ".tools" / "node_modules" / ".bin"
    path = shutil.which(name, path=folder)
    if not path or not shutil.which("node"):
        pytest.skip(f"`{name}` is not installed: install Node.js, then run `make test`")
    return path
