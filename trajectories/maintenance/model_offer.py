"""The offer, made once by `init`, to have a model rewrite finished chapters."""

from __future__ import annotations

import json
import shlex
import shutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from trajectories.errors import BadSettings
from trajectories.files import write_atomically
from trajectories.ipc import link
from trajectories.lessons.model_command import own_settings
from trajectories.patterns import regex
from trajectories.settings import Settings

#: A small model with no tools, which leaves no transcript.
CLAUDE = "claude -p --model haiku --tools '' --strict-mcp-config --no-session-persistence"
_OFFERED = "llm-offered"
_HEADER = regex(r"(?im)^[ \t]*\[[ \t]*llm[ \t]*\].*\n")


def command_to_offer(home: Path, env: Mapping[str, str]) -> str:
    """The user's own or Claude Code's. Nothing if it was offered before, or could not run."""
    settings = own_settings(home)
    if settings.rewrite or (home / _OFFERED).exists() or not link.enabled(env):
        return ""
    if settings.command or not shutil.which("claude", path=env.get("PATH")):
        return settings.command
    # The login is kept in that folder, and the worker does not have the variable.
    folder = env.get("CLAUDE_CONFIG_DIR")
    return f"env CLAUDE_CONFIG_DIR={shlex.quote(folder)} {CLAUDE}" if folder else CLAUDE


def note_offered(home: Path) -> None:
    write_atomically(home / _OFFERED, "", 0o600)


def turn_on(home: Path, command: str) -> Path:
    """Add to the user's settings, whose other lines stay as they are. Returns the file."""
    path = Settings(home, home, {}).user_file
    lines = "rewrite = true\n"
    if not own_settings(home).command:
        lines += f"command = {json.dumps(command, ensure_ascii=False)}\n"
    text = path.read_text(encoding="utf-8-sig").rstrip("\n") + "\n" if path.exists() else ""
    text, has_table = _HEADER.subn(lambda header: header[0] + lines, text, count=1)
    text = text if has_table else f"{text}\n[llm]\n{lines}".lstrip("\n")
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(text)
        write_atomically(path.resolve(), text, 0o600)
        return path
    raise BadSettings(f"{path} was left as it is. Set this under [llm] there:\n{lines}")
