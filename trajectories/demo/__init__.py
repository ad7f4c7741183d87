"""Playing a sample session through the real hooks, in a folder of its own."""

from __future__ import annotations

import os
import shutil
import site
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from trajectories import plugins
from trajectories.app.projects import open_project
from trajectories.demo import sample
from trajectories.demo.player import Player, shell
from trajectories.errors import BadInput, NotFound, TrajectoryError
from trajectories.maintenance.installing import site_of
from trajectories.project import close_stores
from trajectories.story.export import export

_GIT_SETTINGS = "[user]\nname = Demo\nemail = demo@example.invalid\n"
#: What Python and the clock need. The rest could lead to the user's own files.
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "TZ")


class Demo(Struct):
    repository: Path
    data: Path
    page: str
    #: What the hook gave the next session.
    brief: str


def _environment(folder: Path, outer: Mapping[str, str]) -> dict[str, str]:
    home = folder / "home"
    home.mkdir(parents=True)
    (home / ".gitconfig").write_text(_GIT_SETTINGS)
    return {
        **{name: outer[name] for name in _INHERITED if name in outer},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{outer.get('PATH', os.defpath)}",
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        # Edits come within a second of each other, which cached bytecode can miss.
        "PYTHONDONTWRITEBYTECODE": "1",
        "GIT_CONFIG_NOSYSTEM": "1",
        "TRAJECTORY_HOME": str(folder / "data"),
        "TRAJECTORY_WORKER": "off",
    }


def _make_repository(root: Path, env: Mapping[str, str]) -> None:
    root.mkdir()
    for name, text in sample.FILES.items():
        (root / name).write_text(text)
    shell(root, env, sample.FIRST_COMMIT).check_returncode()


def play(folder: Path, outer: Mapping[str, str]) -> Demo:
    """Everything goes into `folder`, which must be new or empty."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty. Name a new folder.")
    if not shutil.which("git", path=outer.get("PATH")):
        raise NotFound("The demo needs git. Install it and try again.")
    if not shutil.which("sh", path=outer.get("PATH", os.defpath)):
        raise NotFound("The demo needs sh. On Windows, run it in Git Bash.")
    folder = folder.resolve()
    root, env = folder / "scheduler", _environment(folder, outer)
    _make_repository(root, env)
    installer = plugins.agent("claude-code").installer()
    installer.install(site_of(root, env), "local")
    hooks = installer.commands(site_of(root, env))
    try:
        first, second = Player(root, env, hooks), Player(root, env, hooks)
        first.hook("SessionStart", source="startup")
        sample.play(first)
        first.hook("SessionEnd", reason="prompt_input_exit")
        brief = second.hook("SessionStart", source="startup")
        second.hook("SessionEnd", reason="prompt_input_exit")
        page = export(open_project(root, env))
    finally:
        close_stores()
    if not brief:
        raise TrajectoryError("The hooks gave no brief. Add --keep DIR to see DIR/data/errors.log.")
    return Demo(root, folder / "data", page, brief)
