"""Kill every writer at random points, and check that nothing acknowledged is lost or doubled.

    python benchmarks/chaos.py [--kills 500] [--full-disk ROUNDS] [--seed 1] [--model FOLDER]

A kill at a random time would nearly always land in Python's start. So a private copy of the
package gets a fuse that counts writes, and dies at the chosen one or up to 3 ms into it. The clock
jumps both ways meanwhile, and the data folder has a long name with spaces and accents.
With `--model`, the folder of an embedding model, `index` is also killed while it fills Chroma.
`--full-disk` mounts a tmpfs of 32 MiB and fills that, so it needs root on Linux.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from timing import scratch_environment

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.package_copy import Copy, tool_call, turn_end, worker_link
from tests.support.repos import Repo
from tests.support.transcripts import append, assistant, result, use, user
from trajectories import api
from trajectories.ipc import control
from trajectories.maintenance.doctor import examine
from trajectories.maintenance.installing import install
from trajectories.project import close_stores

FUSE = """
import os, signal, sqlite3, sys, time

def _setting(name):
    with open(os.path.join(os.environ["HOME"], name)) as file:
        return file.read()

def _listens():
    return sys.modules["threading"].active_count() > 1

def _burn(*_):
    global _left
    # A worker that is frozen before it listens can be found by nothing but its lock.
    _left -= _how != "SIGSTOP" or "trajectories.worker.server" in sys.modules and _listens()
    if _left == 0:
        open(os.path.join(os.environ["HOME"], "blown"), "x").close()
        if _how in ("SIGKILL", "SIGSTOP"):
            os.kill(os.getpid(), getattr(signal, _how))
        else:
            # With no handler this kills too, inside SQLite or Chroma as well.
            signal.setitimer(signal.ITIMER_REAL, float(_how))

def _audit(event, details):
    made = event == "open" and details[2] & os.O_CREAT
    if made or event in ("os.rename", "os.remove", "os.mkdir", "os.link", "marshal.dumps"):
        _burn()

def _connect(*args, _real=sqlite3.connect, **options):
    db = _real(*args, **options)
    reads = ("SELECT", "PRAGMA", "--")
    db.set_trace_callback(lambda sql: sql.lstrip().startswith(reads) or _burn())
    return db

_fuse = _setting("fuse") if "worker:serve" in sys.argv else os.environ.get("FUSE")
if _fuse:
    _left, _how = int(_fuse.split()[0]), _fuse.split()[1]
    sys.dont_write_bytecode = True
    sys.addaudithook(_audit)
    sqlite3.connect = _connect
_time_ns, _offset = time.time_ns, int(_setting("clock"))
time.time_ns = lambda: _time_ns() + _offset * 10**9
"""
#: The hook's own deadline, and time to start and leave on a busy machine.
HOOK_SECONDS = 8 + 4
DAY = 24 * 3600


class Rig:
    """A project, and a ledger of words: each must be in the log once, or at most once, or never."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.rng, self.folder, self.user = random.Random(seed), folder, Path(os.environ["HOME"])
        self.copy, self.repo = Copy(folder / "installed"), Repo.create(folder / "shop")
        with (self.copy.package / "__init__.py").open("a") as file:
            file.write(FUSE)
        self.acknowledged, self.doubtful, self.forgotten = set(), set(), set()
        self.kills, self.reach, self.slowest_hook = Counter(), {}, 0.0
        self.writer, self.lit_at, self.refusals = "", 0, Counter()
        self.home, self.ballast = Path(os.environ["TRAJECTORY_HOME"]), folder / "disk" / "ballast"
        (self.user / "fuse").touch()
        (self.user / "clock").write_text("0")
        self.task = api.new(self.repo.project(), "Survive").trajectory.id

    def word(self) -> str:
        word = "zq" + "".join(self.rng.choices("bcdfghjkmnpvwx", k=10))
        self.doubtful.add(word)
        return word

    def fuse(self, how: str = "") -> str:
        self.lit_at = self.rng.randint(1, round(self.reach.setdefault(self.writer, 12)))
        delayed = f"{self.rng.uniform(1e-5, 3e-3):f}"
        return f"{self.lit_at} {how or self.rng.choice(['SIGKILL', delayed])}"

    def run(self, *words: str, stdin: bytes = b"", kill: bool = False, warm: bool = False) -> bool:
        """Whether it succeeded. Only a kill or a full disk may keep it from that."""
        full = self.ballast.exists()
        fuse = self.fuse() if kill and not full else ""
        env = {"FUSE": fuse, "TRAJECTORY_WORKER": "on" if warm else "off"}
        done = self.copy.run(self.repo.root, *words, env=env, stdin=stdin)
        if kill and done.returncode in (-signal.SIGKILL, -signal.SIGALRM):
            self.kills[self.writer] += 1
            return False
        is_hook = words[0].startswith("hook:")
        if full and (b"systemMessage" in done.stdout if is_hook else done.returncode == 1):
            said = (done.stdout if is_hook else done.stderr).decode()
            said = said.splitlines()[-1]
            assert "space" in said, (words, said)
            self.refusals[re.sub(r"/.*priv\S+?es\b", "", said)] += 1
            return False
        assert done.returncode == 0, (words, done.returncode, done.stdout, done.stderr)
        return True

    def send(self, event: str, payload: dict, **options: bool) -> bool:
        # A fault is told once a session, and here silence is the acknowledgement.
        began, payload["session_id"] = time.monotonic(), f"s{self.refusals.total()}"
        ended = self.run(f"hook:{event}", stdin=json.dumps(payload).encode(), **options)
        self.slowest_hook = max(self.slowest_hook, time.monotonic() - began)
        assert self.slowest_hook < HOOK_SECONDS
        return ended

    def call(self, **options: bool) -> None:
        word = self.word()
        if self.send("post-tool-use", tool_call(f"{word}.py"), **options):
            self.acknowledged.add(word)

    def turn(self, **options: bool) -> None:
        for _ in range(3):
            self.call(warm=options.get("warm", False))
        word = self.word()
        if self.send("stop", turn_end() | {"last_assistant_message": word}, **options):
            self.acknowledged.add(word)

    def command(self, **options: bool) -> None:
        word, name = self.word(), self.rng.choice(["note", "decision", "chapter"])
        if self.run(name, word, "--id", self.task, **options):
            self.acknowledged.add(word)

    def with_worker(self, how: str = "") -> None:
        control.stop(os.environ)
        (self.user / "fuse").write_text(self.fuse(how))
        self.send("post-tool-use", tool_call(), warm=True)
        blown, link = self.user / "blown", worker_link()
        while not blown.exists() and link.is_locked() and not link.pid():
            time.sleep(0.02)
        (self.user / "fuse").write_text("")
        for step in self.rng.sample([self.command, self.command, self.turn], 3):
            step(warm=True)
        self.kills[self.writer] += blown.exists()
        control.stop(os.environ)

    def caller(self) -> None:
        control.stop(os.environ)
        self.run("worker", "start", warm=True)
        for _ in range(4):
            self.reach[self.writer] = 1
            self.command(kill=True, warm=True)
            (self.user / "blown").unlink(missing_ok=True)
        control.stop(os.environ)

    def importing(self) -> None:
        words, session = [self.word() for _ in range(8)], self.word()
        self.doubtful.remove(session)
        own = {"sessionId": session, "cwd": str(self.repo.root)}
        lines = [user(f"Look into the cache, part {len(self.doubtful)}", **own)]
        for at, word in enumerate(words, 1):
            lines.append(assistant(use(word[::-1], "Read", file_path=f"{word}.py"), at=at, **own))
            lines.append(result(word[::-1], at=at, **own))
        path = append(self.folder / "history" / f"{session}.jsonl", *lines)
        if not self.run("import", str(path), kill=True):
            self.ballast.unlink(missing_ok=True)
            api.import_history(self.repo.project(), [path])
        self.acknowledged.update(words)

    def forgetting(self) -> None:
        word = self.word()
        event = api.note(self.repo.project(), word, ref=self.task)
        assert api.search(self.repo.project(), word)
        ended = self.run("forget", event.id, kill=True)
        # The next command finishes one that was cut off.
        gone = bool(self.repo.project().store.forgotten([event.id]))
        assert gone or not ended
        (self.forgotten if gone else self.acknowledged).add(word)
        # In another process, since closing a file would drop this one's SQLite locks.
        assert not gone or subprocess.run(["grep", "-rl", word[2:], self.home]).returncode == 1

    def indexing(self) -> None:
        self.run("index", *self.rng.choice([[], ["--rebuild"]]), kill=True)

    def backing_up(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            self.run("backup", f"{folder}/copy", kill=True)
            if os.path.exists(f"{folder}/copy"):
                self.audit({"TRAJECTORY_HOME": f"{folder}/copy"})

    def salvaging(self) -> None:
        store = self.repo.project().store
        spoiled = api.note(self.repo.project(), "Spoiled", ref=self.task).id
        store.execute("UPDATE record SET body = '{' WHERE key = ?", spoiled)
        close_stores()
        env = {"FUSE": self.fuse(), "TRAJECTORY_WORKER": "off"}
        self.kills[self.writer] += self.copy.run(self.repo.root, "doctor", env=env).returncode < 0
        self.copy.run(self.repo.root, "doctor")
        for path in store.path.parent.glob("*.damaged-*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def audit(self, env: dict[str, str] | None = None) -> None:
        store = self.repo.project(env).store
        assert store.value("PRAGMA integrity_check") == "ok"
        said = store.column("SELECT content FROM event WHERE instr(content, 'zq')")
        seen = Counter(text[text.index("zq") :][:12] for text in said)
        assert not (lost := self.acknowledged - set(seen)), f"Lost: {lost}"
        assert not (doubled := [word for word in seen if seen[word] > 1]), f"Doubled: {doubled}"
        assert not self.forgotten & set(seen)
        close_stores()
        log = self.home / "errors.log"
        assert not log.exists(), log.read_text()

    def strike(self, writer: str) -> None:
        self.writer, before = writer, self.kills[writer]
        (self.user / "blown").unlink(missing_ok=True)
        (self.user / "clock").write_text(str(self.rng.choice([0, 0, 60, -3600, DAY, -400 * DAY])))
        WRITERS[writer][1](self)
        # The fuse's length settles a little above the number of writes that this writer makes.
        killed = self.kills[writer] > before
        self.reach[writer] = self.reach[writer] * 1.3 if killed else self.lit_at * 1.1
        self.audit()

    def fill_disk(self) -> None:
        """Only for a small disk of its own."""
        warm = self.rng.random() < 0.3 and self.run("worker", "start", warm=True)
        event, size = api.note(self.repo.project(), "Passing", ref=self.task), self.rng.random()
        close_stores()
        free = shutil.disk_usage(self.ballast.parent).free
        self.ballast.write_bytes(bytes(max(free - int(400_000 * size**3), 0)))
        steps = [
            lambda: self.turn(warm=warm),
            lambda: self.command(warm=warm),
            lambda: self.run("forget", event.id),
            lambda: self.run("prune", "--before", "1s"),
            lambda: self.run("search", "cache", warm=warm),
            self.indexing,
            self.importing,
        ]
        for step in self.rng.sample(steps, 3):
            step()
        self.ballast.unlink(missing_ok=True)
        control.stop(os.environ)
        self.audit()

    def finish(self) -> None:
        """Search finds what was kept, and `doctor` nothing wrong."""
        (self.user / "clock").write_text("0")
        for word in sorted(self.acknowledged):
            assert api.search(self.repo.project(), word), f"Not found: {word}"
        install(self.repo.root, os.environ)
        findings = examine(self.repo.root, os.environ)
        assert all(each.ok or "MiB is free" in each.text for each in findings), findings


#: Each one's share of the kills.
WRITERS = {
    "tool hook": (6, lambda rig: rig.call(kill=True)),
    "stop hook": (9, lambda rig: rig.turn(kill=True)),
    "command": (7, lambda rig: rig.command(kill=True)),
    "worker": (8, Rig.with_worker),
    "command, with a worker": (1, Rig.caller),
    "import": (6, Rig.importing),
    "forget": (6, Rig.forgetting),
    "index": (4, Rig.indexing),
    "prune": (1, lambda rig: rig.run("prune", "--before", "1s", kill=True)),
    "backup": (1, Rig.backing_up),
    "doctor": (2, Rig.salvaging),
    "worker, frozen": (2, lambda rig: rig.with_worker("SIGSTOP")),
}


def kill(rig: Rig, names: list[str], kills: int) -> None:
    for name in names:
        rig.strike(name)
    while rig.kills.total() < kills:
        rig.strike(rig.rng.choices(names, [WRITERS[name][0] for name in names])[0])
    print("| Writer | Kills |\n|---|--:|")
    print("\n".join(f"| {name} | {rig.kills[name]} |" for name in names), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--full-disk", type=int, default=0, metavar="ROUNDS")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", default="")
    parser.add_argument("--only", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        disk = folder / "disk"
        disk.mkdir()
        if options.full_disk:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
            stack.callback(subprocess.run, ["umount", "--lazy", disk])
        home = disk / ("données privées " * 12).strip()
        env = scratch_environment(folder) | {"HF_HUB_OFFLINE": "1", "HF_HOME": f"{folder}/models"}
        os.environ.clear()
        os.environ.update(env, TRAJECTORY_HOME=str(home))
        stack.callback(control.stop, os.environ)
        rig = Rig(folder, options.seed)
        if options.model:
            (home / "config.toml").write_text(f"[search]\nmodel = {json.dumps(options.model)}\n")
        for _ in range(options.full_disk):
            rig.fill_disk()
        for message, times in rig.refusals.most_common():
            print(times, message)
        if options.kills:
            kill(rig, options.only, options.kills)
        rig.finish()
    print(
        f"{rig.kills.total()} kills and {options.full_disk} full disks: "
        f"{len(rig.acknowledged):,} acknowledged records, none lost or doubled, and "
        f"{len(rig.forgotten)} forgotten. The slowest hook took {rig.slowest_hook:.1f} s."
    )


if __name__ == "__main__":
    main()
