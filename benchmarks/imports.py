"""A new file of each kind that `import` reads, made afresh for every run."""

from __future__ import annotations

import json
import re
import sqlite3
import uuid
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from client import Session
from project_setup import PROGRAM, Setup
from timing import Action, Job

from trajectories import times

_SAMPLES = Path(__file__).parent.parent / "tests" / "agent_samples"
_ID = re.compile(r"(?<=traj_)[a-z0-9]+|(?=\d*[a-f])[0-9a-f]{12,}|(?<=call_)\w+")
_ITEMS = 100
_TURNS = 9


def _renamed(setup: Setup, text: str, suffix: str) -> Path:
    """A file with this text under new ids, so that the store does not know it."""
    fresh = cache(lambda old: (uuid.uuid4().hex * 4)[: len(old)])
    path = setup.new_path(suffix)
    text = text.replace("/home/dev/shop", str(setup.root))
    path.write_text(_ID.sub(lambda match: fresh(match[0]), text))
    return path


def _sample(setup: Setup, name: str) -> Path:
    return _renamed(setup, (_SAMPLES / name).read_text(), ".jsonl")


def _exported(setup: Setup, format: str, *words: str) -> Path:
    return _renamed(setup, setup.call("export", "--format", format, *words), ".json")


def _relay(setup: Setup) -> Path:
    path = setup.new_path(".jsonl")
    with path.open("w") as file:
        for n in range(_ITEMS):
            message = {"id": str(uuid.uuid4()), "ts": times.now() - n * times.MINUTE}
            message |= {"from": "lead", "to": "tester", "body": setup.sentence()}
            print(json.dumps({"type": "message", "message": message}), file=file)
    return path


def _claude_mem(setup: Setup) -> Path:
    path, session = setup.new_path(".db"), str(uuid.uuid4())
    shared, author = "id INTEGER PRIMARY KEY, memory_session_id, project", setup.author(times.DAY)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE sdk_sessions ({shared}, content_session_id)")
        db.execute(
            f"CREATE TABLE observations ({shared}, created_at_epoch, type, title, narrative)"
        )
        db.execute("INSERT INTO sdk_sessions VALUES (1, ?1, 'shop', ?1)", [session])
        for _ in range(_ITEMS):
            row = (session, author.stamp()["ts"], author.sentence(), author.prose(3))
            db.execute("INSERT INTO observations VALUES (NULL, ?, 'shop', ?, 'change', ?, ?)", row)
    return path


def _notes(setup: Setup) -> Path:
    path = setup.new_path(".md")
    path.write_text("".join(f"- Always {setup.sentence()}\n" for _ in range(_ITEMS // 5)))
    return path


def _capsule(setup: Setup) -> Path:
    """From another record: one that this one made holds nothing new."""
    path, elsewhere = setup.new_path(".json"), {"TRAJECTORY_HOME": str(setup.new_path())}
    for words in (["remember", setup.sentence()], ["export", "-f", "capsule", "-o", str(path)]):
        setup.action([PROGRAM, *words], env=elsewhere)()
    return path


def _importing(setup: Setup, make: Callable[[], Path]) -> Action:
    path = make()

    def action() -> None:
        if not json.loads(setup.call("import", str(path), "--json"))["added"]:
            raise SystemExit(f"Importing {path} added nothing, so its time would mean nothing.")

    return action


def jobs(setup: Setup) -> list[Job]:
    makers: dict[str, Callable[[], Path]] = {
        f"a Claude Code transcript of {_TURNS} turns": lambda: Session(setup).write_past(_TURNS),
        "a short Codex transcript": partial(_sample, setup, "codex/edits.jsonl"),
        "a short Gemini CLI transcript": partial(_sample, setup, "gemini/session.jsonl"),
        "a trajectory as JSON": lambda: _exported(setup, "json", setup.story()),
        "a trajectory as ATIF": lambda: _exported(setup, "atif", setup.story()),
        f"{_ITEMS} relay messages": partial(_relay, setup),
        f"{_ITEMS} claude-mem observations": partial(_claude_mem, setup),
        f"{_ITEMS // 5} Markdown notes": partial(_notes, setup),
        "a capsule of one lesson": partial(_capsule, setup),
    }
    return [Job(f"`import`, {what}", partial(_importing, setup, makers[what])) for what in makers]
