"""ATIF documents. Our own exports are read as stories, and others as transcripts."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import msgspec

from trajectories import times
from trajectories.errors import BadInput
from trajectories.model import Json, Story, Tokens, short_hash
from trajectories.parse.coerce import items, mapping, text, texts, typed
from trajectories.plugins import Item, Selection, Site
from trajectories.sightings import Call, Prompt, Reply, Sighting, Skipped, Thinking, Usage
from trajectories.story.record_format import ATIF_EVENT_KEY, ATIF_RECORD_KEY

from .json_files import documents, json_head
from .selection import in_period, is_selected
from .trail_record import TrailParser

_ATIF_KEYS = re.compile(r'"schema_version"\s*:\s*"(?i:ATIF)|"step_id"\s*:')
#: Other agents' names for the tools that we understand.
_SHELLS = re.compile(r"bash(_command)?|(run_)?shell(_command)?|execute_bash|exec_command")
_FILE_TOOLS = {"read_file": "Read", "write_file": "Write", "edit_file": "Edit", "replace": "Edit"}


def _content(value: object) -> str:
    parts = (text(part, mapping(part).get("text")) for part in items(value))
    return "\n".join(filter(None, parts))


def _source(step: object) -> str:
    return text(mapping(step).get("source")).strip().lower()


def _results(step: object) -> list[Json]:
    return list(map(mapping, items(mapping(mapping(step).get("observation")).get("results"))))


def _own_story(document: Json, record: Json) -> Story:
    story = TrailParser(record).story()
    outputs = {
        text(mapping(result.get("extra")).get(ATIF_EVENT_KEY)): _content(result.get("content"))
        for each in [document, *items(document.get("subagent_trajectories"))]
        for step in items(mapping(each).get("steps"))
        for result in _results(step)
    }
    for event in story.events:
        if output := outputs.get(event.id):
            event.excerpt["output"] = output
    return story


def _tool(name: str, arguments: Json) -> tuple[str, Json]:
    if _SHELLS.fullmatch(name.lower()):
        command = next(filter(None, map(arguments.get, ("command", "cmd", "keystrokes"))), "")
        line = shlex.join(texts(command)) if isinstance(command, list) else text(command)
        return "Bash", arguments | {"command": line.strip()}
    if name in _FILE_TOOLS and (path := text(arguments.get("file_path"), arguments.get("path"))):
        return _FILE_TOOLS[name], arguments | {"file_path": path}
    return name, arguments


def _calls(step: Json, key: str, common: Json) -> Iterator[Call]:
    calls, results = list(map(mapping, items(step.get("tool_calls")))), _results(step)
    by_call: dict[str, list[Json]] = {}
    for result in results:
        # Some agents give one result for a whole step, and name no call.
        last = text(calls[-1].get("tool_call_id")) if calls else ""
        by_call.setdefault(text(result.get("source_call_id"), last), []).append(result)
    for number, call in enumerate(calls):
        own = by_call.get(text(call.get("tool_call_id")), [])
        flags = [result | mapping(result.get("extra")) for result in own]
        failed = any(each.get("is_error") or each.get("tool_result_is_error") for each in flags)
        tool, arguments = _tool(text(call.get("function_name")), mapping(call.get("arguments")))
        yield Call(
            key=f"{key}:{number}",
            tool=tool,
            input=arguments,
            status="failed" if failed else "ok" if results else "pending",
            output="\n".join(_content(result.get("content")) for result in own),
            **common,
        )


def _tokens(metrics: object, prefix: str = "") -> Tokens:
    prompt, output, cached = (
        typed(mapping(metrics).get(f"{prefix}{name}_tokens"), int) or 0
        for name in ("prompt", "completion", "cached")
    )
    return Tokens(input=max(prompt - cached, 0), output=output, cache_read=cached)


def _sightings(
    document: Json, path: Path, ts: int, parent: Json | None = None
) -> Iterator[Sighting | Skipped]:
    """`ts` is used if no step has a time. Steps without one are a millisecond apart."""
    steps, agent = items(document.get("steps")), mapping(document.get("agent"))
    stamps = [times.from_stamp(mapping(step).get("timestamp")) for step in steps]
    names = [text(document.get(name)) for name in ("session_id", "trajectory_id")]
    # Ids such as `call_1` recur in every run, so keys are made from how this one opens.
    opening = next((each for each in steps if _source(each) == "user"), steps[:1])
    run = short_hash(
        *names, str(stamps[:1]), _content(mapping(opening).get("message")) or str(opening)
    )
    name = text(agent.get("name"), "agent").replace("/", "-")
    common: Json = {"session": names[0] or f"atif-{run}", "agent": name, "source": "transcript"}
    if parent:
        common = parent | {"agent": f"{parent['agent']}/{name}", "subagent": run}
    ts = next((stamp - before for before, stamp in enumerate(stamps) if stamp), ts) - 1
    metered = False
    for number, (step, stamp) in enumerate(zip(map(mapping, steps), stamps, strict=True), 1):
        ts, source = stamp or ts + 1, _source(step)
        key = f"atif:{run}:{number}"
        at: Json = {**common, "ts": ts}
        message, thought = _content(step.get("message")), text(step.get("reasoning_content"))
        if source not in ("user", "agent", "system"):
            yield Skipped(str(path), None, f"Step {number} is from no user, agent or system.")
        elif step.get("is_copied_context"):
            continue
        elif source == "user" and message and not parent:
            yield Prompt(key=key, text=message, **at)
        elif source == "agent":
            if thought:
                yield Thinking(key=f"{key}:thinking", text=thought, **at)
            if message:
                yield Reply(key=key, text=message, **at)
            yield from _calls(step, key, at)
            if (tokens := _tokens(step.get("metrics"))) != Tokens():
                model, metered = text(step.get("model_name"), agent.get("model_name")), True
                yield Usage(key=f"{key}:usage", model=model, tokens=tokens, **at)
    if not metered and (tokens := _tokens(document.get("final_metrics"), "total_")) != Tokens():
        model = text(agent.get("model_name"))
        yield Usage(key=f"atif:{run}:usage", ts=ts, model=model, tokens=tokens, **common)
    for subagent in items(document.get("subagent_trajectories")):
        yield from _sightings(mapping(subagent), path, ts, parent or common)


def _read(document: Json, path: Path, site: Site, selection: Selection) -> Iterator[Item]:
    if record := mapping(mapping(document.get("extra")).get(ATIF_RECORD_KEY)):
        story = _own_story(document, record)
        if is_selected(story, selection):
            yield story
        return
    if not items(document.get("steps")):
        raise BadInput("It is not an ATIF trajectory: it has no `steps`.")
    found = list(_sightings(document, path, int(path.stat().st_mtime * times.SECOND)))
    yield from (each for each in found if isinstance(each, Skipped))
    seen = sorted((each for each in found if isinstance(each, Sighting)), key=lambda each: each.ts)
    for each in seen:
        if in_period(selection, each.ts):
            yield msgspec.structs.replace(each, cwd=str(site.root))


class Atif:
    def discover(self, site: Site) -> list[str]:
        return []

    def recognises(self, path: Path, head: bytes) -> bool:
        start = json_head(path, head)
        is_record = re.match(r'\{\s*"id"\s*:\s*"traj_', start)
        return bool('"steps"' in start and _ATIF_KEYS.search(start) and not is_record)

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        path = Path(location)
        for document in documents(path):
            if isinstance(document, Skipped):
                yield document
                continue
            try:
                yield from _read(document, path, site, selection)
            except BadInput as error:
                yield Skipped(location, None, str(error))


source = Atif()
