"""What large input costs: at a usual size, at ten and a hundred times that, and past its limit.

    python benchmarks/limits.py [--shapes]

Each cell is a whole process with no worker, under a cap on memory: processor time and peak memory.
`--shapes` instead fills each field of a payload with text that makes parsers backtrack.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from fuzz import WORDS
from timing import scratch_environment

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.package_copy import tool_call, turn_end
from tests.support.repos import COMMAND, Client, Repo, marker
from tests.support.transcripts import append, assistant, result, use, user
from trajectories import api

MEMORY_CAP = 512 << 20
MIB = 1 << 20
PROSE = "The cache test failed in src/prices.py at line 42, so the key now has a region.\n"
#: A command's words, and its standard input.
Run = tuple[list[str], str]


def prose(size: int) -> str:
    return (PROSE * (size // len(PROSE) + 1))[:size]


def reply(text: str) -> Run:
    return ["hook:stop"], json.dumps(turn_end() | {"last_assistant_message": text})


def prompt(size: int) -> Run:
    payload = {"session_id": "s1", "hook_event_name": "UserPromptSubmit", "prompt": prose(size)}
    return ["hook:user-prompt-submit"], json.dumps(payload)


def output(size: int) -> Run:
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    return ["hook:post-tool-use"], json.dumps(tool_call(**call, tool_response=prose(size)))


def nested(depth: int) -> Run:
    payload = json.dumps(tool_call(tool_name="mcp__a__b", tool_input={"a": "X"}))
    return ["hook:post-tool-use"], payload.replace('"X"', "[" * depth + "]" * depth)


def transcript(calls: int, size: int = 2000) -> Run:
    path, own = Path("..", "history", "session.jsonl"), {"cwd": os.getcwd()}
    append(path, user("Fix the cache", **own))
    for at in range(calls):
        append(path, assistant(use(f"t{at}", command=f"pytest -k case{at}"), at=at, **own))
        append(path, result(f"t{at}", prose(size), at=at, **own))
    return ["import", str(path)], ""


def imported(text: str, size: int = 0) -> Run:
    path = append(Path("..", "history", "file.json"), text.encode())
    os.truncate(path, max(size, len(text)))
    return ["import", str(path)], ""


def story(events: int, size: int = 0) -> Run:
    notes = [{"ts": 1_770_000_000_000 + n, "type": "note", "content": PROSE} for n in range(events)]
    chapter = {"id": "chap_1", "title": "Work", "events": notes}
    document = {"id": "traj_1", "task": {"title": "Cache"}, "startedAt": "2026-02-01T10:00:00Z"}
    return imported(json.dumps(document | {"chapters": [chapter]}), size)


def settings(size: int) -> Run:
    append(Path(".trajectory", "config.toml"), b"# A comment.\n" * (size // 13))
    return ["status"], ""


def decision(size: int) -> Run:
    return reply(marker("decision", title="Cache", chosen="LRU", reasoning=prose(size)))


#: How to make it, its usual size, and a size past its limit.
CASES = {
    "Payload, bytes": (output, 200_000, 100 * MIB),
    "Reply, characters": (lambda size: reply(prose(size)), 5000, 31 * MIB),
    "Prompt, characters": (prompt, 2000, 31 * MIB),
    "Payload, levels": (nested, 5, 1_000_000),
    "Marker, characters": (decision, 150, 10 * MIB),
    "Transcript, calls": (transcript, 200, 0),
    "Transcript line, bytes": (lambda size: transcript(1, size), 200_000, 100 * MIB),
    "Story file, events": (story, 500, 0),
    "Story file, bytes": (lambda size: story(1, size), 0, 300 * MIB),
    "Story file, levels": (lambda n: imported('{"id": "traj_1", "a": ' + "[" * n), 0, 1_000_000),
    "Capsule, bytes": (lambda n: imported('{"format": "trajectory-capsule"', n), 0, 300 * MIB),
    "Settings, bytes": (settings, 1000, 100 * MIB),
    "Query, characters": (lambda size: (["search", prose(size)], ""), 20, 100_000),
    "Note, characters": (lambda size: (["note", prose(size)], ""), 1000, 120_000),
}
#: Run by a small parent, since a process's peak memory starts at its parent's.
METER = """
import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=2).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


def cost(words: list[str], stdin: str) -> tuple[float, int, str]:
    done = subprocess.run(
        [sys.executable, "-c", METER, COMMAND, *words],
        input=stdin,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
    )
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak), done.stderr


def cell(name: str, size: int, folder: Path) -> tuple[str, str]:
    os.environ["TRAJECTORY_HOME"] = str(folder / "data")
    repo = Repo.create(folder / "shop")
    os.chdir(repo.root)
    api.new(repo.project(), "Cache")
    words, stdin = CASES[name][0](size)
    seconds, peak, message = cost(words, stdin)
    if words == ["hook:post-tool-use"]:
        # That hook only spools, and the next command does the work.
        more, later_peak, _ = cost(["status"], "")
        seconds, peak = seconds + more, max(peak, later_peak)
    message = "" if words[0].startswith("hook:") else message
    assert not (folder / "data" / "errors.log").exists(), (name, size)
    shutil.rmtree(folder)
    return f"{seconds:.2f} s, {peak} MiB", " ".join(message.replace(str(folder), "").split())[:200]


def sizes(folder: Path) -> None:
    print("| Input | Usual | At that | × 10 | × 100 | Past the limit | Cost | It says |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    for number, (name, (_, usual, past)) in enumerate(CASES.items()):
        cells = [
            cell(name, size, folder / f"{number}-{size}") if size else ("", "")
            for size in (usual, 10 * usual, 100 * usual, past)
        ]
        costs = " | ".join(text for text, _ in cells[:3])
        print(f"| {name} | {usual:,} | {costs} | {past:,} | {' | '.join(cells[3])} |", flush=True)


def fields(client: Client, text: str) -> Iterator[str]:
    """Sends the text in one field after another, and names each when it is recorded."""
    edit = {"file_path": "app.py", "old_string": text, "new_string": f"{text}."}
    calls = {
        "command": ("Bash", {"command": text}, {"stdout": ""}),
        "output": ("Bash", {"command": "pytest && git commit"}, {"stdout": text}),
        "edit": ("Edit", edit, {}),
        "path": ("Read", {"file_path": text}, {}),
        "tool": ("mcp__a__b", {"query": text}, [{"type": "text", "text": text}]),
    }
    for name, call in calls.items():
        client.tool(*call)
        client.project()
        yield name
    client.bash("pytest", text, 1)
    client.project()
    yield "error"
    client.prompt(text)
    yield "prompt"
    client.stop(text)
    yield "reply"


def shapes(folder: Path) -> None:
    repo, found = Repo.create(folder / "shop"), []
    for unit in [*WORDS, "a", "a ", "a/", "1. a\n", "a=", "-", "a.", "é", "\n ", "error: ", "?"]:
        seconds: dict[str, list[float]] = {}
        for size in (50_000, 500_000):
            client = repo.session()
            began = time.process_time()
            for name in fields(client, unit * (size // len(unit))):
                seconds.setdefault(name, []).append(time.process_time() - began)
                began = time.process_time()
            client.end()
            client.transcript.unlink()
        found += [(large, small, name, unit) for name, (small, large) in seconds.items()]
    print(f"The slowest of {len(found)}:\n")
    print("| Field | Text | 50 kB, s | 500 kB, s |\n|---|---|--:|--:|")
    for large, small, name, unit in sorted(found, reverse=True)[:10]:
        print(f"| {name} | {unit!r} | {small:.2f} | {large:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        env = scratch_environment(folder) | {"HF_HUB_OFFLINE": "1", "HF_HOME": f"{folder}/models"}
        os.environ.clear()
        os.environ.update(env, TRAJECTORY_WORKER="off")
        (shapes if options.shapes else sizes)(folder)


if __name__ == "__main__":
    main()
