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
from trajectories.patterns import regex

WINDOWS = sys.platform == "win32"

_CALL = regex(r"""(?:\btrajectory(?:\.exe)?|trajectories(?:/__main__\.py)?)['"]? hook:\w""")
_GUARD = " 2>/dev/null || "
# To sh this is an unset parameter. To PowerShell it is an unset variable, and opens a comment.
_HIDE_FROM_POWERSHELL = r" ${9+\} <#}"
_BROKEN = "trajectory is not recording: it was moved or removed. Install it, then: trajectory init"
_WARNING = shlex.quote(json.dumps({"systemMessage": _BROKEN}))
# -P: a folder called `trajectories` in the user's project must not be imported instead.
_MCP_ARGUMENTS = ["-P", "-m", "trajectories", "mcp"]
_ARGUMENTS = regex(r"[\w-]+(?: --[\w-]+ [\w-]+)*")


def fast_words() -> list[str]:
    script = Path(trajectories.__file__).with_name("__main__.py")
    return [Path(sys.executable).as_posix(), "-S", "-I", script.as_posix()]


def _ending(*, warn: bool, powershell: bool) -> str:
    """What follows the call, in case the program is gone. `warn`: say so, unless on compaction.

    Exit status 2 would block the prompt, and unread input would be reported as a broken pipe.
    """
    sh, ps = "cat >/dev/null", "$null = [Console]::In.ReadToEnd()"
    if warn:
        compacted = """'"source": ?"compact"'"""
        sh = f"grep -Eq {compacted} || echo {_WARNING}"
        ps = f"if ([Console]::In.ReadToEnd() -notmatch {compacted}) {{ {_WARNING} }}"
    if not powershell:
        return _GUARD + sh
    # `#>` starts a comment for sh, and ends PowerShell's. A trap covers the commands before it too.
    rest = f"2>$null; trap {{ continue }}; if ($LASTEXITCODE -ne 0) {{ {ps} }}; exit 0"
    return f"{_HIDE_FROM_POWERSHELL}{_GUARD}{sh} #> {rest}"


_ENDINGS = [_ending(warn=warn, powershell=ps) for ps in (True, False) for warn in (True, False)]


def _without_ending(line: str) -> str:
    return next((line.removesuffix(each) for each in _ENDINGS if line.endswith(each)), line)


def _quote(word: str) -> str:
    text = Path(word).as_posix()
    if not WINDOWS or re.fullmatch(r"[\w:/.-]+", text):
        return shlex.quote(text)
    # PowerShell does not run a word that starts with a quote, and takes curly quotes for plain.
    rest = re.sub("['\u2018-\u201b]", r"""'"\g<0>"'""", text[1:])
    return f"{text[0]}'{rest}'"


def _fast_program() -> str:
    return " ".join(map(_quote, fast_words()))


def _full_program() -> str:
    script = shutil.which("trajectory", path=sysconfig.get_path("scripts"))
    return " ".join(map(_quote, [script] if script else [sys.executable, *_MCP_ARGUMENTS[:-1]]))


def hook_line(event: str, agent: str, *, shared: bool) -> str:
    """A shared line names no path. A personal one skips Python's start-up work and PATH.

    On Windows a client may pick Git Bash or PowerShell, so a line that can get there suits both.
    """
    call = f"hook:{event}" + ("" if agent == "claude-code" else f" --agent {agent}")
    ending = _ending(warn=event == "session-start" and not shared, powershell=shared or WINDOWS)
    return f"{'trajectory' if shared else _fast_program()} {call}{ending}"


def calls_us(line: str) -> bool:
    """Also true of a hook that was wired by hand."""
    return bool(_CALL.search(line))


def is_shared(line: str) -> bool:
    return line.startswith("trajectory hook:")


def written_by_init(line: str) -> bool:
    return calls_us(line) and _without_ending(line) != line


def needs_rewriting(line: str) -> bool:
    """Whether `init` wrote it for sh alone, and a client here may give it to PowerShell."""
    return WINDOWS and _HIDE_FROM_POWERSHELL not in line


def runs_only_us(line: str) -> bool:
    """Whether a line starts this installation, or the one on PATH, and nothing else."""
    program, _, arguments = _without_ending(line).partition(" hook:")
    ours = ("trajectory", _fast_program(), _full_program())
    return program in ours and bool(_ARGUMENTS.fullmatch(arguments))


def missing_program(line: str, env: Mapping[str, str]) -> str:
    """What a line that `init` wrote needs, and cannot find."""
    program, *arguments = shlex.split(_without_ending(line).rpartition(" hook:")[0]) or [""]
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
