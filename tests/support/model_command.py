"""A model command that gives a prepared answer and keeps the prompts, and a session for it."""

import json
import os
import shlex
import sys
from pathlib import Path

from tests.support.prose import CHOICE
from trajectories import api
from trajectories.app import model_calls

REQUEST = "Retry the jobs that fail in the scheduler, as Zanzibar Freight keeps complaining"
REPLY = f"Failed jobs are now retried up to 5 times, 30 seconds apart. {CHOICE}"
TITLE = "Retry failed jobs through the queue"
OUTCOME = "Failed jobs are retried up to 5 times."
DECISION = "Retries go back on the queue instead of sleeping, because the scheduler has one thread."

_PROGRAM = """
import pathlib, sys
folder = pathlib.Path(sys.argv[1])
(folder / f"prompt{len(list(folder.glob('prompt*')))}").write_bytes(sys.stdin.buffer.read())
print((folder / "answer").read_text())
"""


def claim(text, *cites, **more):
    return {"text": text, "cites": list(cites or [2]), **more}


def answer(title=TITLE, outcome=OUTCOME, decisions=(DECISION,)):
    """Text stands for a claim that cites the reply."""
    title, outcome, *decisions = (
        claim(each) if isinstance(each, str) else each for each in (title, outcome, *decisions)
    )
    return json.dumps({"title": title, "outcome": outcome, "decisions": decisions})


def configure(command, more=""):
    home = Path(os.environ["TRAJECTORY_HOME"])
    home.mkdir(mode=0o700, exist_ok=True)
    settings = f"[llm]\nrewrite = true\ncommand = {json.dumps(command)}\n{more}"
    (home / "config.toml").write_text(settings)


def finished(repo, request=REQUEST, reply=REPLY):
    """A session of one chapter. Returns its trajectory's id."""
    client = repo.session()
    client.start()
    client.prompt(request)
    client.write("retry.py", f"# {client.id}\n")
    client.stop(reply)
    client.end()
    return api.story(repo.project()).trajectory.id


class Model:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.command = shlex.join([sys.executable, "-S", "-c", _PROGRAM, str(folder)])
        (folder / "answer").write_text(answer())

    @property
    def prompts(self):
        return [path.read_text() for path in sorted(self.folder.glob("prompt*"))]

    def rewrite(self, repo, said=None):
        """Do what the worker does."""
        (self.folder / "answer").write_text(answer() if said is None else said)
        while model_calls.step(repo.project()):
            pass
