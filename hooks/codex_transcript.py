"""Codex's rollouts, in the older form and the paginated one."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import msgspec

from trajectories.model import Json
from trajectories.parse.coerce import as_input, text_of
from trajectories.patterns import regex
from trajectories.sightings import Call, Prompt, Reply, Thinking
from trajectories.times import from_stamp

from . import codex_tools as tools
from . import lines
from .codex_shapes import ITEM, KIND, META, OPENING, RECORD, Info, Item, Meta, Record, Review
from .payloads import subagent_name
from .transcript import Reader, State, Status, is_unique, text_key

_TIME_ORDERED_ID = regex(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_PROMPTS = ("user_message", "UserMessage")
_REPLIES = ("agent_message", "AgentMessage")
_ENDS = ("exec_command_end", "CommandExecution", "patch_apply_end", "FileChange")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
#: An unexpected shape is worth reporting only in these.
_NEEDED = ("session_meta", "token_count", *_CALLS, *_OUTPUTS, *_PROMPTS, *_REPLIES, *_ENDS)
_STATUSES: dict[str, Status] = {"failed": "failed", "declined": "refused"}
_NOT_TYPED = regex(r"<(hook_prompt|subagent_notification|user_shell_command|turn_aborted)\b")
_CONTEXT = ("<environment_context>", "<user_instructions>", "# AGENTS.md instructions")
_FOLDER = regex(r"(?:<cwd>|Current working directory: )([^<\n]+)")
_IDE_REQUEST = "## My request for Codex:"


def meta_of(path: Path) -> Meta | None:
    with suppress(OSError, ValueError, RecursionError):
        return lines.decode(OPENING, lines.line_at(path, 0)).payload
    return None


def typed_text(text: str) -> str:
    """What a person typed, without what the editor extension puts before it."""
    if text.startswith("# Context from my IDE setup"):
        text = text.partition(_IDE_REQUEST)[2] or text
    return "" if _NOT_TYPED.match(text) else text.strip()


def _review_in_words(reply: str) -> str:
    """A reviewer answers in JSON, which the client shows as prose."""
    try:
        review = msgspec.json.decode(reply, type=Review)
    except (ValueError, RecursionError):
        return reply
    findings = (f"- {each.title}: {each.body}" for each in review.findings)
    return "\n".join([review.overall_explanation, *findings]).strip() or reply


class _State(State, kw_only=True, omit_defaults=True):
    thread: str = ""
    model: str = ""
    itemised: bool = False
    #: A rollout from before September 2025, whose lines are items with no envelope and no time.
    bare: bool = False
    #: The parent's turns, with which a fork or subagent opens, are being skipped.
    replaying: bool = False
    #: The client's own work, such as reviewing an approval.
    housekeeping: bool = False
    reviewing: bool = False
    #: The script being run is recorded as the patch that it applies.
    patching: bool = False
    #: The id of the call that started each running process.
    processes: dict[str, str] = {}
    #: Where the script that is running can be read again.
    script: int | None = None


class CodexReader(Reader[_State]):
    client = tools.CLIENT
    state_type = _State

    def take(self, line: bytes) -> None:
        try:
            record = lines.decode(RECORD, line)
        except msgspec.ValidationError:
            if lines.decode(KIND, line).innermost in _NEEDED:
                raise
            return
        state, payload = self.state, record.payload
        if payload is None:
            self._bare(record, line)
            return
        if state.housekeeping:
            return
        self.clock(record.timestamp)
        if record.type == "session_meta":
            self._open(lines.decode(OPENING, line).payload)
        elif record.type == "turn_context" or payload.type == "task_started":
            self._turn(payload.turn_id or "")
            state.model, state.cwd = payload.model or state.model, payload.cwd or state.cwd
        elif state.replaying:
            return
        elif record.type == "response_item":
            self._response(payload)
        elif record.type == "event_msg":
            self._event(payload)
        elif record.type == "compacted":
            self.signal("compaction", f"compaction:{state.turn}:{state.ts}")

    def call_in(self, line: bytes, index: int) -> Call:
        return self._call(lines.decode(RECORD, line).payload or lines.decode(ITEM, line))

    def _bare(self, record: Record, line: bytes) -> None:
        state = self.state
        if not state.thread and not record.type and record.timestamp:
            self.clock(record.timestamp)
            self._open(lines.decode(META, line))
            state.bare = True
        elif state.bare and record.type:
            # Time alone orders events.
            state.ts += 1
            item = lines.decode(ITEM, line)
            text = text_of(lines.decode(lines.ANY, item.content)).strip()
            if item.type != "message":
                self._response(item)
            elif item.role == "assistant":
                self._add_text(Reply, text)
            elif item.role == "user" and not text.startswith(_CONTEXT):
                self._prompt(text)
            elif text.startswith(_CONTEXT[0]) and (folder := _FOLDER.search(text)):
                state.cwd = folder[1].strip()

    def _open(self, meta: Meta) -> None:
        state = self.state
        if state.thread:
            # A subagent that has its parent's first record has its turns too.
            is_parents = bool(state.subagent) and meta.id != state.thread and not state.turn
            state.replaying |= is_parents and bool(_TIME_ORDERED_ID.match(state.thread))
            return
        state.thread = state.session = meta.id
        state.cwd, state.branch = meta.cwd, (meta.git and meta.git.branch) or ""
        state.itemised = meta.itemised
        state.replaying = bool(meta.forked_from_id and _TIME_ORDERED_ID.match(meta.id))
        if isinstance(meta.source, dict):
            kind = meta.source.get("subagent")
            spawn = as_input(as_input(kind).get("thread_spawn"))
            state.housekeeping = not spawn and kind != "review"
            parent = meta.session_id or meta.parent_thread_id or spawn.get("parent_thread_id")
            state.session, state.subagent = text_of(parent) or meta.id, meta.id
            role = (spawn.get("agent_role") or "default") if spawn else kind
            state.agent = subagent_name(self.client, role)

    def _turn(self, turn: str) -> None:
        state = self.state
        # These ids start with the time, so a turn older than the thread is its parent's.
        may_replay = state.replaying or (state.subagent and _TIME_ORDERED_ID.match(state.thread))
        if may_replay and _TIME_ORDERED_ID.match(turn):
            state.replaying = turn[:13] < state.thread[:13]
        if is_unique(turn):
            self.begin_span(turn)
            self.begin_turn(turn)

    def _add_text(self, kind: type[Prompt | Reply | Thinking], text: str) -> None:
        if text := text.strip():
            key = text_key(kind.__name__.lower(), self.state.turn, text)
            content = _review_in_words(text) if kind is Reply else text
            self.out.append(kind(key=key, text=content, **self.here()))
            if kind is Prompt:
                self.note_prompt(key, self.state.turn)

    def _prompt(self, text: str) -> None:
        state = self.state
        if not state.turn or state.turn.startswith("@"):
            # Early rollouts name no turns.
            self._turn(f"@{state.ts}")
        if not (state.subagent or state.reviewing):
            self._add_text(Prompt, typed_text(text))

    def _event(self, event: Item) -> None:
        state = self.state
        item = event.item if event.type == "item_completed" and event.item else event
        kind = item.type
        if kind == "token_count" and item.info:
            self._count(item.info)
        elif kind in _PROMPTS:
            self._prompt(text_of(item.message or lines.decode(lines.ANY, item.content)))
        elif kind in _REPLIES:
            self._add_text(Reply, text_of(item.message or lines.decode(lines.ANY, item.content)))
        elif kind in _ENDS or (kind == "McpToolCall" and (item.id or "").startswith(tools.NESTED)):
            self._finished(item, event.started_at_ms)
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            self._turn(event.turn_id or "")
            self._prompt(f"/review {item.user_facing_hint or ''}")
            state.reviewing = True
        elif kind in ("exited_review_mode", "ExitedReviewMode", "task_complete"):
            state.reviewing = False
        elif kind == "turn_aborted":
            state.reviewing = False
            self.signal("interrupt", text_key("interrupt", state.turn, ""))
        elif kind == "thread_rolled_back" and item.num_turns > 0 and state.prompts:
            turns = list(dict.fromkeys(state.prompts.values()))
            self.rewind(turns[-item.num_turns :][0], f"rewind:{state.turn}:{state.ts}")
        elif kind == "thread_name_updated" and item.thread_name:
            self.signal("title", text_key("title", "", item.thread_name), item.thread_name)
        if kind == "error" or (kind == "task_complete" and item.error):
            text = text_of(item.message or as_input(item.error).get("message"))
            self.signal("api_error", text_key("api_error", state.turn, ""), text)

    def _count(self, info: Info) -> None:
        last, total = info.last_token_usage, info.total_token_usage
        read, written = last.cached_input_tokens, last.cache_write_input_tokens
        counts = (max(last.input_tokens - read - written, 0), last.output_tokens, read, written)
        # The record is repeated whenever rate limits change, with the same total.
        self.count(f"{total.input_tokens}:{total.output_tokens}", self.state.model, counts)

    def _response(self, item: Item) -> None:
        if item.type in _CALLS:
            self._begin(item)
        elif item.type in _OUTPUTS:
            self._output(item.call_id or "", item.output)
        elif item.type == "reasoning":
            self._add_text(Thinking, text_of(item.summary))

    def _call(self, item: Item) -> Call:
        arguments = item.input or item.action or item.arguments
        if item.type == "function_call" and isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = lines.decode(lines.ANY, arguments.encode())
        name = item.name or item.type.removesuffix("_call")
        if (item.namespace or "").startswith("mcp__"):
            name = f"{(item.namespace or '').removesuffix('__')}__{name}"
        if name != tools.SCRIPT:
            return self.pending(*tools.translate(name, arguments), self.state.model)
        read = tools.script_patch if self.state.itemised else tools.script_call
        return self.pending(*read(text_of(arguments)), self.state.model)

    def _begin(self, item: Item) -> None:
        state, call = self.state, self._call(item)
        id = item.call_id or item.id or ""
        is_script = item.name == tools.SCRIPT
        plan = tools.script_plan(text_of(item.input)) if is_script else None
        if plan:
            key = tools.plan_key(state.turn, plan)
            self.out.append(Call(key=key, tool="TodoWrite", input=plan, status="ok", **self.here()))
        if plan and call.tool == tools.SCRIPT and not state.itemised:
            return
        state.patching = is_script and not state.itemised and call.tool == "ApplyPatch"
        self.open_call(id, call)
        if item.type == "web_search_call":
            self._output(id, "")
        elif is_script and state.itemised:
            # Its calls have their own records, so it is reported only if it fails.
            self.hide_call(call)
            state.script = self.offset

    def _output(self, id: str, output: object) -> None:
        state = self.state
        place = state.open.get(id)
        call = self.close_call(id, finished=False)
        if call is None:
            return
        process = tools.set_outcome(call, output)
        if process and call.tool == "Bash":
            call.status = "pending"
            state.processes[process] = id
            self.out.append(call)
            return
        del state.open[call.key]
        if place and place.offset == state.script and call.status == "ok":
            return
        self.out.append(call)
        if call.tool == "TaskOutput" and call.exit_code is not None:
            # The poll worked: the exit status is that of the command which it watched.
            started = state.processes.pop(str(call.input.get("session_id")), None)
            if started and (command := self.close_call(started)):
                tools.set_outcome(command, output)
                self.out.append(command)
            call.status, call.exit_code = "ok", None

    def _finished(self, item: Item, began: int | None) -> None:
        state, id = self.state, item.call_id or item.id or ""
        call = self.close_call(id)
        if call is None:
            if not id.startswith(tools.NESTED) or (item.changes and state.patching):
                return
            call = self.pending(*_nested(item), state.model)
            call.key, call.ts = id, from_stamp(began) or state.ts
        state.processes = {number: by for number, by in state.processes.items() if by != id}
        shown = as_input(item.result).get("content") or as_input(item.error).get("message")
        call.output = item.aggregated_output or item.stdout or item.stderr or text_of(shown)
        call.status = _STATUSES.get(text_of(item.status), "failed" if item.exit_code else "ok")
        call.exit_code = None if call.status == "refused" else item.exit_code
        self.out.append(call)


def _nested(item: Item) -> tuple[str, Json]:
    if item.changes is not None:
        return "ApplyPatch", {"patch": tools.patch_of(item.changes)}
    if item.server:
        return f"mcp__{item.server}__{item.tool}", as_input(item.arguments)
    return tools.translate("shell", {"command": item.command})
