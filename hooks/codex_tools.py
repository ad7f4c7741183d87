"""Codex's tools under Claude Code's names, and what their output says."""

from __future__ import annotations

import json
import re
import shlex
from contextlib import suppress
from typing import Any

from trajectories.model import Json
from trajectories.parse.coerce import as_input, text_of
from trajectories.patterns import regex
from trajectories.sightings import Call

from .transcript import text_key

CLIENT = "codex"
#: The tool that runs JavaScript, which calls the other tools.
SCRIPT = "exec"
#: Starts the id of a call that such a script made.
NESTED = "exec-"

_SHELLS = ("Bash", "exec_command", "shell", "shell_command", "container.exec", "local_shell")
_HEADER = regex(
    r"(?:Command: .*?\n(?=Chunk ID))?"
    r"((?:(?:Chunk ID|Wall time|Process|Exit code|Script|Original token|Total output)\b[^\n]*\n)+)"
    r"Output:\n?",
    re.DOTALL,
)
_EXIT = regex(r"(?:exited with code|Exit code:) (-?\d{1,10})")
_RUNNING = regex(r"running with session ID (\d+)")
_REFUSED = regex(r".{0,200}(rejected by (the )?user|Rejected\(|blocked by \w+ hook)", re.I)
_ABORTED = regex(r"(Wall time.*\n)?aborted( by user|$)")
_FAILED = regex(
    r"apply_patch verification failed|unsupported (custom tool )?call|failed to parse function"
    r"|(exec_command|write_stdin) failed|execution error"
)
_STRING = r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_COMMANDS = regex(rf"""\bcmd["']?\s*:\s*{_STRING}""", re.DOTALL)
_PATCHES = regex(rf"(?=.\*\*\* Begin Patch){_STRING}", re.DOTALL)
_PLAN_FIELDS = regex(rf"""\b(step|status)["']?\s*:\s*{_STRING}""", re.DOTALL)


def _command(value: object) -> str:
    if not isinstance(value, list):
        return text_of(value)
    words = [str(word) for word in value]
    through_shell = len(words) == 3 and words[1] in ("-lc", "-c", "-Command")
    return words[2] if through_shell else shlex.join(words)


def translate(name: str, arguments: object) -> tuple[str, Json]:
    given = as_input(arguments)
    if name in _SHELLS:
        command = given.get("cmd") or given.get("command")
        if isinstance(command, list) and command[:1] == ["apply_patch"]:
            return "ApplyPatch", {"patch": text_of(command[1:])}
        place = {"workdir": given["workdir"]} if given.get("workdir") else {}
        return "Bash", {"command": _command(command), **place}
    if name == "apply_patch":
        return "ApplyPatch", {"patch": text_of(given.get("command") or given.get("input"))}
    if name == "update_plan" and isinstance(given.get("plan"), list):
        steps = map(as_input, given["plan"])
        todos = [{"content": step.get("step"), "status": step.get("status")} for step in steps]
        return "TodoWrite", {"todos": todos}
    if name == "spawn_agent":
        kind = given.get("agent_type") or "default"
        return "Agent", {"prompt": text_of(given.get("message")), "subagent_type": kind}
    if name == "view_image":
        return "Read", {"file_path": given.get("path")}
    if name == "web_search":
        # A rollout does not always say which page was opened.
        if given.get("url") or given.get("type") in ("open_page", "find_in_page"):
            return "WebFetch", {"url": given.get("url") or "a web page"}
        return "WebSearch", {"query": text_of(given.get("query") or given.get("queries"))}
    renamed = {"write_stdin": "TaskOutput", "wait": "TaskOutput"}
    return renamed.get(name, name), given


def _unquote(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return str(json.loads(f'"{escape[0]}"')) if escape[1] else escape[0][1:]

    return re.sub(r"((?:\\u[0-9a-fA-F]{4})+|\\[bfnrt])|\\.", character, literal[1:-1])


def script_call(script: str) -> tuple[str, Json]:
    """What a script does, as far as its string literals tell."""
    if commands := _COMMANDS.findall(script):
        return "Bash", {"command": "\n".join(map(_unquote, commands))}
    return script_patch(script)


def script_patch(script: str) -> tuple[str, Json]:
    if patches := _PATCHES.findall(script):
        return "ApplyPatch", {"patch": "\n".join(map(_unquote, patches))}
    return SCRIPT, {"script": script}


def script_plan(script: str) -> Json | None:
    """The input of a script's last `update_plan`, which leaves no record of its own."""
    _, called, arguments = script.rpartition("tools.update_plan(")
    fields = _PLAN_FIELDS.findall(arguments) if called else []
    steps = [_unquote(value) for name, value in fields if name == "step"]
    states = [_unquote(value) for name, value in fields if name == "status"]
    plan = [{"step": step, "status": state} for step, state in zip(steps, states, strict=False)]
    return translate("update_plan", {"plan": plan})[1] if plan else None


def plan_key(turn: str, input: Json) -> str:
    return text_key("plan", turn, json.dumps(input))


def patch_of(changes: dict[str, Json]) -> str:
    """The changes that Codex reports, as the patch that would make them."""
    parts = ["*** Begin Patch"]
    for path, change in changes.items():
        kind = text_of(change.get("type")) or "update"
        parts.append(f"*** {kind.title()} File: {path}")
        if change.get("move_path"):
            parts.append(f"*** Move to: {change['move_path']}")
        if kind == "add":
            parts += [f"+{line}" for line in text_of(change.get("content")).splitlines()]
        elif kind == "update":
            diff = text_of(change.get("unified_diff")).removesuffix("\n")
            parts.append(re.sub(r"(?m)^@@ .*", "@@", diff))
    return "\n".join([*parts, "*** End Patch"])


def set_outcome(call: Call, output: Any) -> str:
    """Fill in a call's outcome. Returns the number of its process if that is still running."""
    text = text_of(output.get("content") if isinstance(output, dict) else output)
    header = ""
    if found := _HEADER.match(text):
        header, text = found[1], text[found.end() :].removeprefix("\n")
        if exited := _EXIT.search(header):
            call.exit_code = int(exited[1])
    elif text.startswith('{"output":'):
        with suppress(ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
            wrapped = json.loads(text)
            text, call.exit_code = str(wrapped["output"]), int(wrapped["metadata"]["exit_code"])
    if header.startswith("Script failed") and call.tool != "Bash":
        # What comes before the error was printed by the script's other calls.
        text = text.rpartition("Script error:\n")[2]
    call.output, call.status = text, "ok"
    if running := _RUNNING.search(header):
        return running[1]
    if call.exit_code or header.startswith("Script failed") or _FAILED.match(text):
        call.status = "failed"
    if call.exit_code is None and not header:
        if _ABORTED.match(text):
            call.status = "interrupted"
        elif _REFUSED.match(text):
            call.status = "refused"
    if call.tool == "Bash" and call.status == "ok" and call.exit_code is None:
        call.result = {"exitUnknown": True}
    return ""
