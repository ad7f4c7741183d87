"""`worker`."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from trajectories.cli.command import command, invocation
from trajectories.cli.options import AsJson
from trajectories.text import count

_STATES = {
    "starting": "The worker is starting.",
    "unresponsive": "The worker (pid {pid}) does not answer. Run `trajectory worker start`.",
    "running": "The worker is running (pid {pid}), and has served {requests}.",
    "stopped": "The worker is not running. The next hook starts it.",
    "off": "The worker is off. Everything runs in the calling process.",
}


def register(app: typer.Typer) -> None:
    @command(app, "Keep", caller=True)
    def worker(
        ctx: typer.Context,
        action: Annotated[
            Literal["start", "stop", "status"], typer.Argument(help="What to do.")
        ] = "status",
        as_json: AsJson = False,
    ) -> None:
        """Start, stop or examine the process that keeps hooks and commands quick."""
        from trajectories.ipc import control

        call = invocation(ctx)
        stopped = action == "stop" and control.stop(call.env)
        status = control.start(call.env) if action == "start" else control.status(call.env)
        if as_json:
            call.json(status)
        elif stopped:
            call.say("Stopped the worker.")
        else:
            requests = count(status.requests, "request")
            call.say(_STATES[status.state].format(pid=status.pid, requests=requests))
