"""The summary of a call, for each tool."""

from __future__ import annotations

import msgspec

from trajectories.parse.calls.edits import MAX_RANGES, MAX_SWAPS, edits_of
from trajectories.parse.calls.paths import Paths, holds_secrets, secret_file_in
from trajectories.parse.calls.questions import plan_of, plan_title
from trajectories.parse.calls.shell_calls import summarize_shell
from trajectories.parse.calls.summary import (
    DIFF,
    FULL_OUTPUT,
    INPUT,
    MAX_FILES,
    PLAN,
    ROUTINE_OUTPUT,
    CallSummary,
)
from trajectories.parse.coerce import array, objects_at, strings, text_at
from trajectories.redact import Redactor
from trajectories.sightings import Call
from trajectories.text import count, one_line, some

MAX_TODOS = 100
_PATH_FIELDS = ("file_path", "notebook_path", "path", "filePath", "relative_path", "filename")
_SUBJECT_FIELDS = ("query", "url", "title", "name", "description", "command", "pattern", "prompt")
#: The client's own housekeeping, with the field that is worth showing.
_ROUTINE = {
    "ToolSearch": ("tool", "Looked up tools", "query"),
    "TaskList": ("todo", "Listed the to-dos", ""),
    "TaskGet": ("todo", "Looked at to-do", "taskId"),
    "TodoRead": ("todo", "Listed the to-dos", ""),
    "TaskStop": ("tool", "Stopped background task", "task_id"),
    "EnterPlanMode": ("plan", "Began to plan", ""),
}


class CallSummarizer:
    def __init__(self, paths: Paths, redactor: Redactor) -> None:
        self._paths = paths
        self._redactor = redactor
        self._by_tool = {
            "Read": self._read,
            "WebFetch": self._fetch,
            "WebSearch": self._web_search,
            "Agent": self._delegate,
            "Skill": self._skill,
            "TodoWrite": self._todos,
            "TaskOutput": self._task_output,
            "AskUserQuestion": self._question,
            "ExitPlanMode": self._plan,
            **dict.fromkeys(("Grep", "Glob", "LS"), self._search),
            **dict.fromkeys(("TaskCreate", "TaskUpdate"), self._todo),
            **dict.fromkeys(
                ("Edit", "MultiEdit", "Write", "NotebookEdit", "ApplyPatch"), self._edit
            ),
            **dict.fromkeys(_ROUTINE, self._routine),
        }

    def summarize(self, call: Call) -> CallSummary | None:
        """None if it touches an excluded path."""
        if call.tool in ("Bash", "PowerShell"):
            return summarize_shell(call, self._paths, self._redactor)
        summary = self._by_tool.get(call.tool, self._other)(call)
        if self._touches_excluded(call, summary):
            return None
        summary.files = [self._redactor.text(path) for path in summary.files[:MAX_FILES]]
        return summary

    def _touches_excluded(self, call: Call, summary: CallSummary) -> bool:
        named = summary.files + self._named(call)
        if glob := text_at(call.input, "pattern" if call.tool == "Glob" else "glob"):
            named.append(self._paths.relative(glob, call.cwd))
        return any(map(self._paths.excluded, named))

    def _named(self, call: Call) -> list[str]:
        names = [*map(call.input.get, _PATH_FIELDS), *array(call.input.get("paths"))]
        return [self._paths.relative(name, call.cwd) for name in strings(names) if name]

    def _short(self, text: str, limit: int = 120) -> str:
        return one_line(self._redactor.excerpt(text, limit * 4), limit)

    def _field(self, call: Call, *names: str) -> str:
        return self._short(text_at(call.input, *names))

    def _read(self, call: Call) -> CallSummary:
        files = self._named(call)
        name = self._short(some(files), 200) or "a file"
        return CallSummary(
            kind="read",
            line=f"Read {name}",
            attempt=f"read {name}",
            files=files,
            secret=any(map(holds_secrets, files)),
        )

    def _search(self, call: Call) -> CallSummary:
        named = self._named(call)
        place = self._short(some([path for path in named if path != "."]))
        pattern = self._field(call, "pattern")
        where = f" in {place}" if place else ""
        what = f"for {pattern}{where}" if pattern else place or "the checkout"
        verb = "Searched" if pattern else "Listed"
        return CallSummary(
            kind="search",
            line=f"{verb} {what}",
            attempt=f"search {what}",
            secret=any(map(holds_secrets, named)),
        )

    def _edit(self, call: Call) -> CallSummary:
        edits = edits_of(call)
        for edit in edits:
            edit.path = self._paths.relative(edit.path, call.cwd)
        files = list(dict.fromkeys(edit.path for edit in edits))
        names = self._short(some(files), 200) or "a file"
        summary = CallSummary(
            kind="edit",
            line=f"Edited {names}",
            attempt=f"edit {names}",
            significance="medium",
            files=files,
            secret=any(map(holds_secrets, files)),
        )
        if call.status != "ok" or not edits:
            return summary
        shown = [edit for edit in edits if not holds_secrets(edit.path)]
        diff = [
            line
            for edit in shown
            for line in ([f"=== {edit.path}", *edit.diff] if len(edits) > 1 else edit.diff)
        ]
        text = "\n" + "\n".join(diff)
        added, removed = text.count("\n+"), text.count("\n-")
        paths = {
            "changed": files,
            "created": [edit.path for edit in edits if edit.created],
            "deleted": [edit.path for edit in edits if edit.deleted],
        }
        raw = {
            **{key: self._redactor.json(named[:MAX_FILES]) for key, named in paths.items()},
            "swaps": [swap for edit in shown for swap in edit.swaps][:MAX_SWAPS],
            "lines": shown[0].lines[:MAX_RANGES] if len(edits) == len(shown) == 1 else [],
            "added": added,
            "removed": removed,
        }
        summary.raw = {key: value for key, value in raw.items() if value}
        verb = next((key for key in ("created", "deleted") if paths[key] == files), "edited")
        size = " ".join(f"{mark}{lines}" for mark, lines in (("+", added), ("-", removed)) if lines)
        summary.line = f"{verb.title()} {names}" + (f" ({size})" if size else "")
        if size:
            summary.excerpt["diff"] = self._redactor.excerpt(text[1:], DIFF)
        return summary

    def _fetch(self, call: Call) -> CallSummary:
        url = self._short(text_at(call.input, "url", "prompt"), 200)
        return CallSummary(
            kind="web", line=f"Fetched {url}", attempt=f"fetch {url}", output_limit=ROUTINE_OUTPUT
        )

    def _web_search(self, call: Call) -> CallSummary:
        what = f"the web for {self._field(call, 'query')}"
        return CallSummary(kind="web", line=f"Searched {what}", attempt=f"search {what}")

    def _delegate(self, call: Call) -> CallSummary:
        subagent = self._field(call, "subagent_type") or "a subagent"
        what = f"to {subagent}: {self._field(call, 'description', 'prompt')}"
        launched = call.result.get("isAsync") or call.output.startswith("Async agent launched")
        return CallSummary(
            kind="delegate",
            line=f"Delegated {what}",
            attempt=f"delegate {what}",
            significance="medium",
            excerpt={"input": self._redactor.excerpt(text_at(call.input, "prompt"), INPUT)},
            output_limit=0 if launched else FULL_OUTPUT,
        )

    def _skill(self, call: Call) -> CallSummary:
        what = f"the skill {self._field(call, 'skill', 'command', 'name')}"
        arguments = self._field(call, "args")
        line = f"Used {what}: {arguments}" if arguments else f"Used {what}"
        return CallSummary(kind="tool", line=line, attempt=f"use {what}")

    def _todos(self, call: Call) -> CallSummary:
        todos = [
            {
                "text": self._short(text_at(item, "content", "text"), 200),
                "status": self._short(text_at(item, "status")) or "pending",
            }
            for item in objects_at(call.input, "todos")[:MAX_TODOS]
        ]
        done = sum(todo["status"] == "completed" for todo in todos)
        doing = next((f"; now: {t['text']}" for t in todos if t["status"] == "in_progress"), "")
        return CallSummary(
            kind="todo",
            line=f"Updated the to-do list: {done} of {len(todos)} done{doing}",
            attempt="update the to-do list",
            raw={"todos": todos} if call.status == "ok" else {},
        )

    def _todo(self, call: Call) -> CallSummary:
        text = self._short(text_at(call.input, "subject"), 200)
        if call.tool == "TaskCreate":
            announced = call.output.partition("#")[2].partition(" ")[0]
            number, status = text_at(call.result.get("task"), "id") or announced, "pending"
            line = f"Added a to-do: {text}"
        else:
            number, status = str(call.input.get("taskId", "")), self._field(call, "status")
            change = f"as {status.replace('_', ' ')}" if status else text
            line = f"{'Marked' if status else 'Updated'} to-do {self._short(number)} {change}"
        todo = {"id": self._short(number), "text": text, "status": status}
        changed = call.status == "ok" and number and (text or status)
        return CallSummary(
            kind="todo",
            line=line,
            attempt="update the to-do list",
            raw={"todo": {key: value for key, value in todo.items() if value}} if changed else {},
        )

    def _task_output(self, call: Call) -> CallSummary:
        # The command is not known here, so nothing says whether its output shows a secret file.
        what = f"on background task {self._field(call, 'task_id', 'bash_id', 'agentId')}"
        return CallSummary(kind="tool", line=f"Checked {what}", attempt=f"check {what}")

    def _question(self, call: Call) -> CallSummary:
        questions = [text_at(item, "question") for item in objects_at(call.input, "questions")]
        first = self._short(questions[0], 160) if questions else ""
        more = f" (and {count(len(questions) - 1, 'more question')})" if len(questions) > 1 else ""
        return CallSummary(kind="question", line=f"Asked: {first}{more}", attempt=f"ask: {first}")

    def _plan(self, call: Call) -> CallSummary:
        plan = self._redactor.excerpt(plan_of(call), PLAN)
        return CallSummary(
            kind="plan",
            line=f"Proposed a plan: {plan_title(plan)}" if plan else "Proposed a plan",
            attempt=f"go ahead with the plan {plan_title(plan)}",
            significance="medium",
            excerpt={"input": plan},
        )

    def _routine(self, call: Call) -> CallSummary:
        kind, line, field = _ROUTINE[call.tool]
        return CallSummary(kind=kind, line=f"{line} {self._field(call, field)}")

    def _other(self, call: Call) -> CallSummary:
        name = self._short(call.tool)
        if name.startswith("mcp__"):
            server, _, tool = name.removeprefix("mcp__").partition("__")
            name = f"{tool} on {server.removeprefix('plugin_')}"
        files = self._named(call)
        command = f" {text_at(call.input, 'command', 'code')}"
        secret = any(map(holds_secrets, files)) or bool(secret_file_in(command))
        fields = {} if secret else call.input
        subject = self._short(some(files) or text_at(fields, *_SUBJECT_FIELDS))
        bounded = {
            key: self._redactor.excerpt(value, INPUT) if isinstance(value, str) else value
            for key, value in list(fields.items())[:30]
        }
        shown = msgspec.json.encode(self._redactor.json(bounded)).decode() if bounded else ""
        return CallSummary(
            kind="tool",
            line=f"Called {name}: {subject}" if subject else f"Called {name}",
            attempt=f"call {name} ({subject})" if subject else f"call {name}",
            files=[path for path in files if "." in path.rpartition("/")[2][:-1]],
            excerpt={"input": self._redactor.excerpt(shown, INPUT)},
            # A copy of our own record would outlive `forget`.
            output_limit=0 if files or "trajectory" in call.tool else ROUTINE_OUTPUT,
            secret=secret,
        )
