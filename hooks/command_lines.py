"""The command lines that settings hold, and how ours are recognised."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path

import trajectories
from trajectories.model import Json

_CALL = re.compile(r"""(?:\btrajectory(?:\.exe)?|trajectories(?:/__main__\.py)?)['"]? hook:\w""")
_GUARD = " 2>/dev/null || "
# Exit status 2 would block the prompt, and unread input would be reported as a broken pipe.
_SAY_NOTHING = "cat >/dev/null"
_BROKEN = "trajectory is not recording: it was moved or removed. Install it, then: trajectory init"
_SAY_ONCE = (
    """grep -Eq '"source": ?"compact"' || """
    f"echo {shlex.quote(json.dumps({'systemMessage': _BROKEN}))}"
)
# -P: a folder called `trajectories` in the user's project must not be imported instead.
_MCP_ARGUMENTS = ["-P", "-m", "trajectories", "mcp"]
_ARGUMENTS = re.compile(r"[\w-]+(?: --[\w-]+ [\w-]+)*")


def fast_words() -> list[str]:
    script = Path(trajectories.__file__).with_name("__main__.py")
    return [Path(sys.executable).as_posix(), "-S", "-I", script.as_posix()]


def _fast_program() -> str:
    return shlex.join(fast_words())


def _full_program() -> str:
    script = shutil.which("trajectory", path=sysconfig.get_path("scripts"))
    return shlex.join([script] if script else [sys.executable, *_MCP_ARGUMENTS[:-1]])


def hook_line(event: str, agent: str, *, shared: bool) -> str:
    """A shared line names no path. A personal one skips Python's start-up work and PATH."""
    call = f"hook:{event}" + ("" if agent == "claude-code" else f" --agent {agent}")
    if shared:
        return f"trajectory {call}{_GUARD}{_SAY_NOTHING}"
    otherwise = _SAY_ONCE if event == "session-start" else _SAY_NOTHING
    return f"{_fast_program()} {call}{_GUARD}{otherwise}"


def calls_us(line: str) -> bool:
    """Also true of a hook that was wired by hand."""
    return bool(_CALL.search(line))


def is_shared(line: str) -> bool:
    return line.startswith("trajectory hook:")


def written_by_init(line: str) -> bool:
    return calls_us(line) and _GUARD in line and line.endswith((_SAY_NOTHING, _SAY_ONCE))


def runs_only_us(line: str) -> bool:
    """Whether a line starts this installation, or the one on PATH, and nothing else."""
    call, _, otherwise = line.partition(_GUARD)
    program, _, arguments = call.partition(" hook:")
    return (
        program in ("trajectory", _fast_program(), _full_program())
        and bool(_ARGUMENTS.fullmatch(arguments))
        and otherwise in ("", _SAY_NOTHING, _SAY_ONCE)
    )


def missing_program(line: str, env: Mapping[str, str]) -> str:
    """What a line that `init` wrote needs, and cannot find."""
    program, *arguments = shlex.split(line.rpartition(_GUARD)[0].rpartition(" hook:")[0]) or [""]
    if not shutil.which(program, path=env.get("PATH")):
        return program
    return next((script for script in arguments[-1:] if not Path(script).exists()), "")


def typed_program(env: Mapping[str, str]) -> str:
    """What an agent must type to run this installation."""
    return "trajectory" if shutil.which("trajectory", path=env.get("PATH")) else _full_program()


def mcp_server() -> Json:
    return {"command": sys.executable, "args": _MCP_ARGUMENTS}


def is_our_server(entry: object) -> bool:
    return isinstance(entry, dict) and entry.get("args") == _MCP_ARGUMENTS
