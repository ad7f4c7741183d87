"""A private copy of the installed package, run the way that `init` has hooks run it."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from importlib import import_module
from pathlib import Path

from trajectories import spool
from trajectories.ipc import control, link


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def waiting():
    return [spool.read(path) for path in spool.waiting(os.environ["TRAJECTORY_HOME"])]


def worker_link():
    return link.Link(os.environ["TRAJECTORY_HOME"])


def tool_call(name="app.py", session="s1", **fields):
    return {
        "session_id": session,
        "hook_event_name": "PostToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": name},
        "tool_response": {},
        "tool_use_id": f"toolu_{uuid.uuid4().hex}",
        **fields,
    }


def session_start(session="s1"):
    return {"session_id": session, "hook_event_name": "SessionStart", "source": "startup"}


def turn_end(session="s1"):
    return {"session_id": session, "hook_event_name": "Stop", "last_assistant_message": "Done."}


class Copy:
    def __init__(self, folder):
        self.package = Path(folder, "trajectories")
        for name in ("", "hooks", "adapters", "exporters"):
            source = import_module(f"trajectories.{name}".rstrip(".")).__path__[0]
            shutil.copytree(source, self.package / name, dirs_exist_ok=True)
        self.words = [sys.executable, "-S", "-I", str(self.package / "__main__.py")]

    def run(self, cwd, *words, env=None, stdin=b"", **options):
        return subprocess.run(
            [*self.words, *words],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=120,
            **options,
        )

    def say(self, cwd, *words, env=None):
        done = self.run(cwd, *words, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def hook(self, cwd, event, payload, *words, **options):
        """What the hook printed. It must never fail or complain."""
        stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = self.run(cwd, f"hook:{event}", *words, stdin=stdin, **options)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def start_worker(self, env=None):
        return json.loads(self.say(".", "worker", "start", "--json", env=env))["pid"]

    def add_command(self, source):
        (self.package / "cli" / "commands" / "for_tests.py").write_text(source)


def stop_worker():
    control.stop(os.environ)
