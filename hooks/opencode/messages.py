"""OpenCode's messages and their parts as sightings. Its plug-in and its database give the same.

A fork copies messages under new ids but keeps their times, so keys are made from the times.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from trajectories.model import Json, Tokens, short_hash
from trajectories.parse.coerce import array, as_input, mapping, objects_at, strings, text_at
from trajectories.patterns import regex
from trajectories.sightings import Call, Prompt, Reply, Sighting, Signal, Thinking, Usage

from ..transcript import Status, call_key, text_key

CLIENT = "opencode"

_TOOLS = {
    "bash": "Bash",
    "read": "Read",
    "edit": "Edit",
    "write": "Write",
    "apply_patch": "ApplyPatch",
    "grep": "Grep",
    "glob": "Glob",
    "list": "LS",
    "todowrite": "TodoWrite",
    "task": "Agent",
    "webfetch": "WebFetch",
    "websearch": "WebSearch",
    "question": "AskUserQuestion",
    "skill": "Skill",
}
_ARGUMENTS = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "replaceAll": "replace_all",
    "patchText": "patch",
    "include": "glob",
    "name": "skill",
}
#: The client names an MCP tool by its server, an underscore and the tool.
_OUR_SERVER = "trajectory_"
_REFUSED = ("The user rejected permission", "The user has specified a rule", "The user dismissed")
_ABORTED = "User aborted the command\n</shell_metadata>"
_UNTITLED = regex(r"(New|Child) session - \d{4}-.*")
_HUNK = regex(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:[-+ \\].*\n?)*)")


class _Time(Struct):
    created: int = 0
    completed: int = 0
    start: int = 0
    end: int = 0


class _Cache(Struct):
    read: int = 0
    write: int = 0


class _Tokens(Struct):
    """`input` leaves out the cache, and `output` leaves out reasoning."""

    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: _Cache = field(default_factory=_Cache)


class Info(Struct):
    role: str
    time: _Time
    agent: str = ""
    model: str = field(default="", name="modelID")
    tokens: _Tokens = field(default_factory=_Tokens)
    error: Any = None
    #: True for the summary that compaction writes. A prompt has its diffs here.
    summary: Any = None


class _State(Struct):
    status: str = ""
    input: Any = None
    output: str = ""
    error: str = ""
    metadata: Any = None
    time: _Time = field(default_factory=_Time)


class Part(Struct):
    type: str
    text: str = ""
    #: Added by the client or a plug-in, or kept from the model.
    synthetic: bool = False
    ignored: bool = False
    time: _Time = field(default_factory=_Time)
    #: Of a command that is run by a subagent.
    command: str = ""
    tool: str = ""
    call_id: str = field(default="", name="callID")
    state: _State = field(default_factory=_State)


class Message(Struct):
    info: Info
    parts: list[Part] = []


def _at(here: Json, ts: int) -> Json:
    return here | {"ts": ts} if ts else here


def _translate(name: str, arguments: object) -> tuple[str, Json]:
    given = as_input(arguments)
    if name.startswith(_OUR_SERVER):
        return f"mcp__trajectory__{name.removeprefix(_OUR_SERVER)}", given
    if name not in _TOOLS:
        return name, given
    return _TOOLS[name], {_ARGUMENTS.get(key, key): value for key, value in given.items()}


def _without_reminders(output: str) -> str:
    """The client and our plug-in add text for the model after a result."""
    while output.endswith("</system-reminder>") and "\n\n<system-reminder>" in output:
        output = output.rpartition("\n\n<system-reminder>")[0]
    return output


def _status(state: _State, metadata: Json) -> Status:
    if metadata.get("interrupted") or _ABORTED in state.output[-200:]:
        return "interrupted"
    if state.status == "error":
        return "refused" if state.error.startswith(_REFUSED) else "failed"
    if state.status != "completed":
        return "pending"
    # A command that was killed at its timeout has an exit status of null.
    return "ok" if metadata.get("exit", 0) == 0 else "failed"


def _hunks(diff: str) -> list[Json]:
    return [
        {
            "oldStart": int(old),
            "oldLines": int(removed or 1),
            "newStart": int(new),
            "newLines": int(added or 1),
            "lines": body.removesuffix("\n").split("\n"),
        }
        for old, removed, new, added, body in _HUNK.findall(diff)
    ]


def _result(tool: str, input: Json, metadata: Json) -> Json:
    if tool == "Edit":
        # The client has removed the indentation that its lines share.
        return {"structuredPatch": _hunks(text_at(metadata, "diff"))}
    if tool == "Write" and "exists" in metadata:
        return {"type": "update" if metadata["exists"] else "create"}
    if tool == "AskUserQuestion":
        asked = (text_at(each, "question") for each in objects_at(input, "questions"))
        chosen = (", ".join(strings(each)) for each in array(metadata.get("answers")))
        return {"answers": dict(zip(asked, chosen, strict=False))}
    return {}


def _call(part: Part, info: Info, here: Json) -> Call:
    state, metadata = part.state, mapping(part.state.metadata)
    tool, input = _translate(part.tool, state.input)
    exit_code, time = metadata.get("exit"), state.time
    return Call(
        key=call_key(part.call_id, str(info.time.created)),
        tool=tool,
        input=input,
        status=_status(state, metadata),
        output=_without_reminders(state.output or state.error),
        result=_result(tool, input, metadata),
        exit_code=exit_code if isinstance(exit_code, int) else None,
        duration_ms=time.end - time.start if time.start and time.end else None,
        model=info.model,
        **_at(here, time.start or time.end),
    )


def _prompt(message: Message, here: Json) -> Iterator[Sighting]:
    typed = (part for part in message.parts if not (part.synthetic or part.ignored))
    text = "\n".join(f"/{part.command}" if part.command else part.text for part in typed).strip()
    if text and not here["subagent"]:
        yield Prompt(key=text_key("prompt", str(here["ts"]), text), text=text, **here)


def _response(message: Message, here: Json) -> Iterator[Sighting]:
    info, created = message.info, str(here["ts"])
    for part in message.parts:
        if part.type == "tool":
            yield _call(part, info, here)
        elif part.type in ("text", "reasoning") and (text := part.text.strip()):
            name, kind = ("reply", Reply) if part.type == "text" else ("thinking", Thinking)
            yield kind(key=text_key(name, created, text), text=text, **_at(here, part.time.start))


def _ending(info: Info, here: Json) -> Iterator[Sighting]:
    """What is known of a response once it is complete."""
    id = short_hash(str(info.time.created), str(info.time.completed), info.model)
    used = info.tokens
    tokens = Tokens(used.input, used.output + used.reasoning, used.cache.read, used.cache.write)
    if tokens != Tokens():
        yield Usage(key=f"usage:{id}", model=info.model, tokens=tokens, **here)
    here = _at(here, info.time.completed)
    error = mapping(info.error)
    if error.get("name") == "MessageAbortedError":
        yield Signal(key=f"interrupt:{id}", what="interrupt", **here)
    elif error:
        text = text_at(error.get("data"), "message") or text_at(error, "name")
        yield Signal(key=f"api_error:{id}", what="api_error", text=text, **here)
    elif info.summary is True:
        yield Signal(key=f"compaction:{id}", what="compaction", **here)


def sightings(message: Message, here: Json) -> Iterator[Sighting]:
    """`here`: the fields that every sighting has, except its key. Its time is replaced."""
    info = message.info
    here = _at(here, info.time.created)
    if info.role == "user":
        yield from _prompt(message, here)
        return
    if info.summary is not True:
        yield from _response(message, here)
    if info.time.completed:
        yield from _ending(info, here)


def title_of(title: str, here: Json) -> list[Sighting]:
    """Nothing for a subagent's, or for the placeholder that a session starts with."""
    if not title or here["subagent"] or _UNTITLED.fullmatch(title):
        return []
    return [Signal(key=text_key("title", "", title), what="title", text=title, **here)]
