"""From a sighting to redacted, bounded events."""

from __future__ import annotations

import re
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from trajectories.model import Event, Json, event_id, short_hash
from trajectories.parse import private_notes, relay_lines
from trajectories.parse.calls import failures
from trajectories.parse.calls.exclusions import names_tool
from trajectories.parse.calls.messages import pull_request_body, pull_request_title
from trajectories.parse.calls.paths import Paths, names_in
from trajectories.parse.calls.questions import decisions_in
from trajectories.parse.calls.summary import (
    FULL_OUTPUT,
    LINE,
    MAX_SCRIPT,
    PLAN,
    CallSummary,
    as_code,
)
from trajectories.parse.markers import split_markers
from trajectories.parse.preambles import typed_words
from trajectories.patterns import regex
from trajectories.redact import PRIVATE, Redactor, without_private
from trajectories.settings import Privacy
from trajectories.sightings import (
    Call,
    Prompt,
    Received,
    Reply,
    Rewind,
    Sighting,
    Signal,
    Thinking,
    Usage,
)
from trajectories.text import one_line, printable

if TYPE_CHECKING:
    from trajectories.parse.calls.summarizer import CallSummarizer

PROMPT = PLAN
REPLY = 6000
THINKING = 1200
#: How much of a failure's output is searched for its cause.
_FAILURE = 8000

_PULL_REQUEST = regex(r"https?://[\w.:-]+/[\w./-]+/(?:pull|merge_requests)/(\d{1,9})\b")
_SIGNIFICANCE = {"decision": "high", "retrospective": "high", "lesson": "high", "note": "low"}
_NOTES = {"interrupt": "Interrupted by the user", "compaction": "The context was compacted"}
_REWOUND = "The user rewound the conversation"
_IF_FAILED = dict.fromkeys(("read", "search", "edit", "todo"), "low") | dict.fromkeys(
    ("test", "lint", "build", "install", "commit", "push", "pull_request"), "high"
)
_NOT_DONE = {"refused": "Not allowed to", "interrupted": "Interrupted while trying to"}


class Describer:
    def __init__(self, root: str, privacy: Privacy, user: str = "~") -> None:
        """`user` is the user's home folder."""
        self.redactor = Redactor(privacy.redact)
        self.branch = cache(self.redactor.branch)
        self._name = cache(lambda name: one_line(self.redactor.text(name)))
        self._paths = Paths(root, privacy, user)
        self._excluded_tools = privacy.exclude_tools

    @cached_property
    def _summarizer(self) -> CallSummarizer:
        from trajectories.parse.calls.summarizer import CallSummarizer

        return CallSummarizer(self._paths, self.redactor)

    def excluded(self, path: str) -> bool:
        return self._paths.excluded(path)

    def events(self, sighting: Sighting) -> list[Event]:
        """The sighting's own event, then those that derive from it.

        A reply that holds nothing but markers has no event of its own.
        """
        match sighting:
            case Call():
                return self._call(sighting)
            case Reply():
                return self._reply(sighting)
            case Prompt():
                return self._prompt(sighting)
            case Received():
                message = relay_lines.Message(without_private(sighting.text), sighting.sender)
                return [self._message(sighting, "message_received", message)]
            case Thinking():
                return self._text(sighting, "thinking", sighting.text, THINKING, "low")
            case Usage():
                model = one_line(self.redactor.text(sighting.model))
                raw = {"model": model, **msgspec.structs.asdict(sighting.tokens)}
                return [self._event(sighting, "usage", model, raw=raw)]
            case Signal():
                return self._signal(sighting)
            case Rewind():
                raw = {"kind": "rewind", "prompts": list(map(event_id, sighting.prompts))}
                return [self._event(sighting, "note", _REWOUND, raw=raw, significance="medium")]
        return []

    def _event(
        self, sighting: Sighting, type: str, content: str, *key: str, **fields: Any
    ) -> Event:
        """With a `key`, an event that derives from the sighting's own."""
        if sighting.subagent:
            fields["raw"] = {**fields.get("raw", {}), "subagent": sighting.subagent}
        return Event(
            id=event_id(sighting.key, *key),
            ts=sighting.ts,
            type=type,
            content=content,
            source=sighting.source,
            agent=self._name(sighting.agent),
            session=sighting.session,
            parents=[event_id(sighting.key)] if key else [],
            **fields,
        )

    def _text(
        self, sighting: Sighting, type: str, text: str, limit: int, significance: str
    ) -> list[Event]:
        content = self.redactor.excerpt(text, limit).strip()
        if not content.replace(PRIVATE, "").strip():
            return []
        return [self._event(sighting, type, content, significance=significance)]

    def _prompt(self, prompt: Prompt) -> list[Event]:
        text = typed_words(without_private(prompt.text))
        messages = relay_lines.received_messages(text)
        return [
            self._message(prompt, "message_received", message, *(("relay", str(n)) if n else ()))
            for n, message in enumerate(messages)
        ] or self._text(prompt, "prompt", text, PROMPT, "medium")

    def _reply(self, reply: Reply) -> list[Event]:
        text, markers = split_markers(without_private(reply.text))
        events = self._text(reply, "reply", text, REPLY, "low")
        for marker in markers:
            content = self.redactor.excerpt(
                marker.content, FULL_OUTPUT if marker.type == "note" else REPLY
            )
            raw = self.redactor.json(marker.raw)
            key = ("marker", marker.type, short_hash(content, repr(raw)))
            significance = _SIGNIFICANCE.get(marker.type, "medium")
            event = self._event(
                reply, marker.type, content, *key, raw=raw, significance=significance
            )
            events.append(private_notes.hidden_marker(event))
        for number, message in enumerate(relay_lines.sent_messages(text)):
            events.append(self._message(reply, "message_sent", message, "relay", str(number)))
        return events

    def _message(
        self, sighting: Sighting, type: str, message: relay_lines.Message, *key: str
    ) -> Event:
        body = self.redactor.excerpt(message.body, REPLY)
        fields = {
            "from": message.sender,
            "to": message.to,
            "thread": message.thread,
            "channel": message.channel,
            "delivery": message.delivery,
            "kind": "" if message.kind == "message" else message.kind,
        }
        raw = {name: self.redactor.excerpt(value, LINE) for name, value in fields.items() if value}
        raw["fingerprint"] = relay_lines.fingerprint(body)
        return self._event(sighting, type, body, *key, raw=raw, significance="medium")

    def _signal(self, signal: Signal) -> list[Event]:
        if signal.what == "pull_request":
            return self._pull_request(signal, signal.text)
        if signal.what == "api_error":
            error = one_line(self.redactor.excerpt(signal.text, FULL_OUTPUT))
            content = f"The model request failed: {error}" if error else "The model request failed"
        elif not (content := _NOTES.get(signal.what, "")):
            return []
        return [self._event(signal, "note", content, raw={"kind": signal.what}, significance="low")]

    def _pull_request(self, sighting: Sighting, text: str, title: str = "") -> list[Event]:
        found = _PULL_REQUEST.search(text[-2000:])
        if not found:
            return []
        url, number = self.redactor.text(found[0]), int(found[1])
        raw: Json = {"url": url, "number": number, **({"title": title} if title else {})}
        content = f"Pull request #{number}: {title or url}"
        event = self._event(sighting, "pull_request", content, raw=raw, significance="high")
        event.id = event_id("pull_request", url)
        return [event]

    def _call(self, call: Call) -> list[Event]:
        if names_tool(self._excluded_tools, call.tool):
            return []
        call = private_notes.hidden_call(call)
        summary = self._summarizer.summarize(call)
        if summary is None:
            return []
        if self._paths.excludes_tool(call.tool, call.cwd, summary.files + summary.folders):
            return []
        events = [self._call_event(call, summary)]
        for number, decision in enumerate(decisions_in(call, self.redactor)):
            raw, content = msgspec.to_builtins(decision), decision.sentence
            key = ("decision", str(number))
            events.append(
                self._event(call, "decision", content, *key, raw=raw, significance="high")
            )
        if summary.kind in ("pull_request", "commit") and call.status == "ok":
            events += self._opened_pull_request(call, events[0])
        return events

    def _opened_pull_request(self, call: Call, own: Event) -> list[Event]:
        """Also one that was given a new title or description."""
        command = str(call.input.get("command"))
        if not (action := re.search(r"\b(?:pr|mr) (create|edit|update)\b", command)):
            return []
        title = one_line(pull_request_title(self.redactor.excerpt(command, MAX_SCRIPT)))
        body = pull_request_body(self.redactor.excerpt(command, PROMPT))
        if not (title or body or action[1] == "create"):
            return []
        opened = self._pull_request(call, call.output, title)
        for event in opened:
            event.parents = [own.id]
            if body:
                event.as_pull_request["body"] = body
        return opened

    def _call_event(self, call: Call, summary: CallSummary) -> Event:
        outcome = summary.outcome or ("unknown" if call.status == "pending" else call.status)
        line, significance = summary.line, summary.significance
        given = {"durationMs": call.duration_ms, "exitCode": call.exit_code}
        raw: Json = {"tool": self._name(call.tool), "toolUseId": call.key, **summary.raw}
        raw |= {name: value for name, value in given.items() if value is not None}
        limit = summary.output_limit
        if outcome == "failed":
            limit = FULL_OUTPUT
            line = self._failure(call, summary, raw)
            significance = _IF_FAILED.get(summary.kind, "medium")
        elif outcome in _NOT_DONE:
            limit, significance = FULL_OUTPUT // 3, "medium"
            line = f"{_NOT_DONE[outcome]} {summary.attempt or f'use {call.tool}'}"
        if limit and not summary.secret and "output" not in summary.excerpt:
            summary.excerpt["output"] = self._output(call, limit)
        return self._event(
            call,
            "error" if outcome == "failed" else "tool_call",
            one_line(printable(line), LINE),
            kind=summary.kind,
            outcome=outcome,
            significance=significance,
            files=summary.files,
            signature=summary.signature,
            raw=raw,
            excerpt={name: text for name, text in summary.excerpt.items() if text},
        )

    def _output(self, call: Call, limit: int) -> str:
        text = self.redactor.excerpt(call.output, limit).strip("\n")
        if not self._paths.excludes_any:
            return text
        return "\n".join(line for line in text.split("\n") if not self._names_excluded(line, call))

    def _names_excluded(self, line: str, call: Call) -> bool:
        return any(self.excluded(self._paths.relative(name, call.cwd)) for name in names_in(line))

    def _failure(self, call: Call, summary: CallSummary, raw: Json) -> str:
        """Adds the cause to `raw`, and gives the event's line."""
        output = "" if summary.secret else self._output(call, _FAILURE)
        if not summary.signature:
            # A tool's own message comes first, and what follows it quotes the input.
            output = output.strip().partition("\n")[0]
        cause = failures.error_line(output.replace(f"{self._paths.root}/", ""))
        raw["error"] = cause or (f"Exit code {call.exit_code}" if call.exit_code else "Failed")
        # With no message, only the same command can fail in the same way.
        raw["fingerprint"] = failures.fingerprint(cause or f"{summary.signature} {summary.attempt}")
        if not summary.signature:
            return f"Could not {summary.attempt or f'use {call.tool}'}: {raw['error']}"
        totals = f" ({raw['summary']})" if "summary" in raw else ""
        return f"{as_code(summary.signature, 80)} failed{totals}: {raw['error']}"
