"""`ui`, `mcp` and `worker`."""

from __future__ import annotations

from typing import Annotated, Literal

from trajectories import libraries
from trajectories.cli.command import Argument, AsJson, Invocation, Option, command
from trajectories.text import count

_PORT = "By default 7431, or a free one if that is taken. 0 means any."


_STATES = {
    "starting": "The worker is starting.",
    "unresponsive": "The worker (pid {pid}) does not answer. Run `trajectory worker start`.",
    "running": "The worker is running (pid {pid}), and has served {requests}.",
    "stopped": "The worker is not running. The next hook starts it.",
    "off": "The worker is off. Everything runs in the calling process.",
}


@command("Read", caller=True)
def ui(
    call: Invocation,
    port: Annotated[int | None, Option(min=0, max=65535, help=_PORT)] = None,
    no_open: Annotated[bool, Option("--no-open", help="Do not open a browser.")] = False,
) -> None:
    """Serve the live web viewer and the JSON API, to this user alone."""
    from trajectories.app.projects import project_to_view
    from trajectories.viewer.server import serve

    def announce(url: str, already: bool) -> None:
        call.say(url)
        call.warn("The viewer is already running." if already else "Press Ctrl-C to stop.")

    serve(project_to_view(call.cwd, call.env), port, not no_open, announce)


@command("Keep", caller=True)
def mcp(call: Invocation) -> None:
    """Serve search and recording to an agent over MCP. `init` registers it."""
    libraries.import_large("trajectories.mcp_server")
    from trajectories.cli.app import output_of
    from trajectories.mcp_server import serve

    serve(call.cwd, call.env, output_of)


@command("Keep", caller=True)
def worker(
    call: Invocation,
    action: Annotated[Literal["start", "stop", "status"], Argument(help="What to do.")] = "status",
    as_json: AsJson = False,
) -> None:
    """Start, stop or examine the process that keeps hooks and commands quick."""
    from trajectories.ipc import control

    stopped = action == "stop" and control.stop(call.env)
    status = control.start(call.env) if action == "start" else control.status(call.env)
    state = _STATES[status.state].format(pid=status.pid, requests=count(status.requests, "request"))
    call.answer(status, "Stopped the worker." if stopped else state, as_json)
