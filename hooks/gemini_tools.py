"""Gemini CLI's tools under Claude Code's names, and what their output says."""

from __future__ import annotations

import re

from trajectories.model import Json
from trajectories.parse.coerce import as_input, mapping, objects_at, text_at, text_of
from trajectories.patterns import regex
from trajectories.sightings import Call

from . import lines

CLIENT = "gemini"

_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "write_file": "Write",
    "replace": "Edit",
    "glob": "Glob",
    "grep_search": "Grep",
    "search_file_content": "Grep",
    "list_directory": "LS",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "write_todos": "TodoWrite",
    "invoke_agent": "Agent",
    "ask_user": "AskUserQuestion",
    "activate_skill": "Skill",
    "read_background_output": "TaskOutput",
}
_ARGUMENTS = {"absolute_path": "file_path", "dir_path": "path", "allow_multiple": "replace_all"}
_OWN_ARGUMENTS = {
    "Bash": {"dir_path": "workdir", "is_background": "run_in_background"},
    "Agent": {"agent_name": "subagent_type"},
    "Skill": {"name": "skill"},
}
_SHELL_TRAILER = regex(
    r"(?:\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]*){1,5}\Z"
)
_EXIT = regex(r"\nExit Code: (-?\d{1,10})")
_REFUSED = regex(r"User (denied|cancelled|did not allow)|denied by policy|execution blocked")


def translate(name: str, arguments: object) -> tuple[str, Json]:
    given = as_input(arguments)
    tool = _TOOLS.get(name)
    if tool is None:
        return name, given
    names = _OWN_ARGUMENTS.get(tool, _ARGUMENTS)
    input = {names.get(key, key): value for key, value in given.items()}
    if tool == "TodoWrite" and isinstance(given.get("todos"), list):
        input["todos"] = [
            {"content": todo.get("description"), "status": todo.get("status")}
            for todo in map(as_input, given["todos"])
            if todo.get("status") != "cancelled"
        ]
    elif tool == "WebFetch" and (url := re.search(r"https?://\S+", text_of(given.get("prompt")))):
        input.setdefault("url", url[0])
    return tool, input


def without_hook_context(text: str) -> str:
    """The client adds what hooks say before a prompt, after it, or after a result."""
    kept = []
    while "<hook_context>" in text:
        before, _, rest = text.partition("<hook_context>")
        kept.append(before)
        text = rest.partition("</hook_context>")[2]
    return "".join([*kept, text]).strip()


def _answers(call: Call) -> Json:
    """By the text of each question. The client gives them by its number."""
    given = mapping(mapping(lines.try_decode(lines.ANY, call.output.encode())).get("answers"))
    asked = enumerate(objects_at(call.input, "questions"))
    return {text_at(each, "question"): given.get(str(number)) for number, each in asked}


def set_outcome(call: Call, status: str, output: str, display: object) -> None:
    """`status` is the client's word for it, and `display` what it showed the user."""
    output = without_hook_context(output)
    output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if call.tool == "Bash":
        if trailer := _SHELL_TRAILER.search(output, max(len(output) - 999, 0)):
            exited = _EXIT.search(trailer[0])
            call.exit_code = int(exited[1]) if exited else None
            output = output[: trailer.start()]
        output = output.removeprefix("Output: ").removeprefix("(empty)")
    call.output = output
    if status != "success" and call.exit_code is None and _REFUSED.search(output, 0, 200):
        call.status = "refused"
    elif status == "cancelled":
        call.status = "interrupted"
    else:
        call.status = "failed" if status == "error" or call.exit_code else "ok"
    if call.tool == "AskUserQuestion":
        call.result = {"answers": _answers(call)}
    elif isinstance(created := getattr(display, "is_new_file", None), bool):
        call.result = {"type": "create" if created else "update"}
