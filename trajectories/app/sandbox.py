"""Telling when an agent's sandbox keeps its commands from the data folder."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping

from trajectories.home import data_folder
from trajectories.model import Finding
from trajectories.project import GEMINI_VARIABLE, SESSION_VARIABLES

_SETTINGS = {
    "CLAUDE_CODE_SESSION_ID": "sandbox.filesystem.allowWrite in Claude Code's settings",
    "CODEX_THREAD_ID": "sandbox_workspace_write.writable_roots in Codex's settings",
}


def blocked(env: Mapping[str, str]) -> Finding | None:
    """The finding, if an agent cannot write to the folder although its permissions allow that."""
    home = data_folder(env)
    by_agent = any(map(env.get, (*SESSION_VARIABLES, GEMINI_VARIABLE)))
    if not by_agent or os.name != "posix" or not os.path.isdir(home) or os.access(home, os.W_OK):
        return None
    folder = os.stat(home)
    if folder.st_uid != os.getuid() or not folder.st_mode & stat.S_IWUSR:
        return None
    setting = next((_SETTINGS[name] for name in _SETTINGS if env.get(name)), "its writable folders")
    return Finding(
        False,
        f"The agent's sandbox does not let commands write to {home}. Hooks still record.",
        f"Use the trajectory MCP tools, or have the user add that folder to {setting}.",
    )
