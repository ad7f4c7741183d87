"""The MCP server's tools and the viewer's pages, each timed as a request to a running server."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from client import Session
from jobs import query
from project_setup import PROGRAM, Setup
from timing import Action, Job

from trajectories.model import Json

_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


@contextmanager
def _mcp_server(session: Session) -> Iterator[Callable[[str, Json], Json]]:
    setup, pipes = session.setup, {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = setup.env | session.env
    with subprocess.Popen([PROGRAM, "mcp"], cwd=setup.root, env=env, text=True, **pipes) as server:

        def send(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method: str, params: Json) -> Json:
            send(id=setup.rng.getrandbits(31), method=method, params=params)
            answer = json.loads(server.stdout.readline())
            if "error" in answer or answer["result"].get("isError"):
                raise SystemExit(f"{params} failed: {answer}")
            return answer["result"]

        ask("initialize", _HELLO)
        send(method="notifications/initialized")
        yield ask


def mcp_start(session: Session) -> Job:
    def start() -> None:
        with _mcp_server(session):
            pass

    return Job("`mcp`: start and end", lambda: start)


@contextmanager
def mcp_tools(session: Session) -> Iterator[list[Job]]:
    setup, text = session.setup, session.setup.sentence
    arguments: dict[str, Callable[[], Json]] = {
        "search": lambda: {"query": query(setup)},
        "expand": lambda: {"id": setup.event("decision").id},
        "why": lambda: {"target": setup.changed_file()},
        "record_decision": lambda: {"title": text(), "chosen": text(), "reasoning": text()},
        "record_chapter": lambda: {"title": text()},
        "record_note": lambda: {"text": text()},
        "start_task": lambda: {"title": text()},
        "switch_task": lambda: {"id": setup.story()},
        "complete_task": lambda: {"summary": text()},
        "record_retrospective": lambda: {"summary": text(), "learnings": [text()]},
        "remember": lambda: {"text": text()},
        "send": lambda: {"to": "reviewer", "text": text()},
    }
    with _mcp_server(session) as ask:

        def call(name: str) -> Callable[[], Json]:
            if name == "complete_task":
                call("start_task")()
            return partial(ask, "tools/call", {"name": name, "arguments": arguments[name]()})

        names = [tool["name"] for tool in ask("tools/list", {})["tools"]]
        yield [Job(f"MCP `{name}`", partial(call, name)) for name in names]


def _pages(setup: Setup) -> dict[str, Callable[[], str]]:
    def asking(path: str, name: str, value: Callable[[], str]) -> Callable[[], str]:
        return lambda: f"{path}?{urlencode({name: value()})}"

    return {
        "the list": lambda: "",
        "a search": asking("", "q", partial(query, setup)),
        "a trajectory": lambda: f"/t/{setup.story()}",
        **({"a trajectory of 20,000 events": lambda: f"/t/{setup.long}"} if setup.long else {}),
        "an event": lambda: f"/e/{setup.event('tool_call').id}",
        "decisions": lambda: "/decisions",
        "decisions with a word": asking("/decisions", "q", lambda: setup.author().name()),
        "lessons": lambda: "/lessons",
        "a lesson": lambda: f"/lessons/{setup.lesson()}",
        "review": lambda: "/review",
        "files": lambda: "/files",
        "files with a word": asking("/files", "q", lambda: setup.author().name()),
        "why": asking("/why", "target", setup.changed_file),
        "activity": lambda: "/activity",
        "a year's activity": lambda: "/activity?days=365",
    }


@contextmanager
def viewer_pages(setup: Setup) -> Iterator[list[Job]]:
    command, pipes = [PROGRAM, "ui", "--no-open", "--port", "0"], subprocess.PIPE
    with subprocess.Popen(
        command, cwd=setup.root, env=setup.env, stdout=pipes, stderr=pipes, text=True
    ) as server:
        home, _, token = server.stdout.readline().strip().partition("?token=")

        def visit(path: Callable[[], str]) -> Action:
            request = Request(home + path(), headers={"Authorization": f"Bearer {token}"})
            return lambda: urlopen(request).read()

        try:
            yield [
                Job(f"Viewer: {name}", partial(visit, path)) for name, path in _pages(setup).items()
            ]
        finally:
            server.terminate()
