"""Kill every writer at random points, and check that nothing acknowledged is lost or doubled.

    python benchmarks/chaos.py [--kills 500] [--full-disk ROUNDS] [--seed 1] [--model FOLDER]

A kill at a random time would nearly always land in Python's start. So a private copy of the
package counts its writes, and kills itself at the chosen one or up to 3 ms into it. The clock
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

#: Appended to the package. A kill point is the number of a write, then a signal or a delay.
KILL_CODE = """
import os, signal, sqlite3, sys, time

def _setting(name):
    with open(os.path.join(os.environ["HOME"], name)) as file:
        return file.read()

def _listens():
    return sys.modules["threading"].active_count() > 1

def _count_write(*_):
    global _left
    # A worker that is frozen before it listens can be found by nothing but its lock.
    _left -= _how != "SIGSTOP" or "trajectories.worker.server" in sys.modules and _listens()
    if _left == 0:
        open(os.path.join(os.environ["HOME"], "killed"), "x").close()
        if _how in ("SIGKILL", "SIGSTOP"):
            os.kill(os.getpid(), getattr(signal, _how))
        else:
            # With no handler this kills too, inside SQLite or Chroma as well.
            signal.setitimer(signal.ITIMER_REAL, float(_how))

def _audit(event, details):
    made = event == "open" and details[2] & os.O_CREAT
    if made or event in ("os.rename", "os.remove", "os.mkdir", "os.link", "marshal.dumps"):
        _count_write()

def _connect(*args, _real=sqlite3.connect, **options):
    db = _real(*args, **options)
    reads = ("SELECT", "PRAGMA", "--")
    db.set_trace_callback(lambda sql: sql.lstrip().startswith(reads) or _count_write())
    return db

_kill_point = _setting("kill_point") if "worker:serve" in sys.argv else os.environ.get("KILL_POINT")
if _kill_point:
    _left, _how = int(_kill_point.split()[0]), _kill_point.split()[1]
    sys.dont_write_bytecode = True
    sys.addaudithook(_audit)
    sqlite3.connect = _connect
_time_ns, _offset = time.time_ns, int(_setting("clock"))
time.time_ns = lambda: _time_ns() + _offset * 10**9
"""
#: The hook's own deadline, and time to start and leave on a busy machine.
HOOK_SECONDS = 8 + 4
DAY = 24 * 3600


class Harness:
    """A project, and the words sent to it. Each must be logged once, at most once, or never."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.rng, self.folder, self.user = random.Random(seed), folder, Path(os.environ["HOME"])
        self.copy, self.repo = Copy(folder / "installed"), Repo.create(folder / "shop")
        with (self.copy.package / "__init__.py").open("a") as file:
            file.write(KILL_CODE)
        self.acknowledged, self.sent, self.forgotten = set(), set(), set()
        self.kills, self.max_writes, self.slowest_hook = Counter(), {}, 0.0
        self.writer, self.kill_at, self.refusals = "", 0, Counter()
        self.home, self.filler = Path(os.environ["TRAJECTORY_HOME"]), folder / "disk" / "filler"
        (self.user / "kill_point").touch()
        (self.user / "clock").write_text("0")
        self.task = api.new(self.repo.project(), "Survive").trajectory.id

    def word(self) -> str:
        word = "zq" + "".join(self.rng.choices("bcdfghjkmnpvwx", k=10))
        self.sent.add(word)
        return word

    def kill_point(self, how: str = "") -> str:
        self.kill_at = self.rng.randint(1, round(self.max_writes.setdefault(self.writer, 12)))
        delayed = f"{self.rng.uniform(1e-5, 3e-3):f}"
        return f"{self.kill_at} {how or self.rng.choice(['SIGKILL', delayed])}"

    def run(self, *words: str, stdin: bytes = b"", kill: bool = False, warm: bool = False) -> bool:
        """Whether it succeeded. Only a kill or a full disk may keep it from that."""
        full = self.filler.exists()
        kill_point = self.kill_point() if kill and not full else ""
        env = {"KILL_POINT": kill_point, "TRAJECTORY_WORKER": "on" if warm else "off"}
        done = self.copy.run(self.repo.root, *words, env=env, stdin=stdin)
        if kill and done.returncode in (-signal.SIGKILL, -signal.SIGALRM):
            self.kills[self.writer] += 1
            return False
        is_hook = words[0].startswith("hook:")
        if full and (b"systemMessage" in done.stdout if is_hook else done.returncode == 1):
            output = (done.stdout if is_hook else done.stderr).decode()
            output = output.splitlines()[-1]
            assert "space" in output, (words, output)
            self.refusals[re.sub(r"/.*priv\S+?es\b", "", output)] += 1
            return False
        assert done.returncode == 0, (words, done.returncode, done.stdout, done.stderr)
        return True

    def send(self, event: str, payload: dict, **options: bool) -> bool:
        # A silent hook counts as success, and a session is warned only once, so use a new one.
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
        (self.user / "kill_point").write_text(self.kill_point(how))
        self.send("post-tool-use", tool_call(), warm=True)
        killed_marker, link = self.user / "killed", worker_link()
        while not killed_marker.exists() and link.is_locked() and not link.pid():
            time.sleep(0.02)
        (self.user / "kill_point").write_text("")
        for step in self.rng.sample([self.command, self.command, self.turn], 3):
            step(warm=True)
        self.kills[self.writer] += killed_marker.exists()
        control.stop(os.environ)

    def caller(self) -> None:
        control.stop(os.environ)
        self.run("worker", "start", warm=True)
        for _ in range(4):
            self.max_writes[self.writer] = 1
            self.command(kill=True, warm=True)
            (self.user / "killed").unlink(missing_ok=True)
        control.stop(os.environ)

    def importing(self) -> None:
        words, session = [self.word() for _ in range(8)], self.word()
        self.sent.remove(session)
        own = {"sessionId": session, "cwd": str(self.repo.root)}
        lines = [user(f"Look into the cache, part {len(self.sent)}", **own)]
        for at, word in enumerate(words, 1):
            lines.append(assistant(use(word[::-1], "Read", file_path=f"{word}.py"), at=at, **own))
            lines.append(result(word[::-1], at=at, **own))
        path = append(self.folder / "history" / f"{session}.jsonl", *lines)
        if not self.run("import", str(path), kill=True):
            self.filler.unlink(missing_ok=True)
            api.import_history(self.repo.project(), [path])
        self.acknowledged.update(words)

    def forgetting(self) -> None:
        word = self.word()
        event = api.note(self.repo.project(), word, ref=self.task)
        assert api.search(self.repo.project(), word)
        ended = self.run("forget", event.id, "--yes", kill=True)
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
        damaged = api.note(self.repo.project(), "Damaged", ref=self.task).id
        store.execute("UPDATE record SET body = '{' WHERE key = ?", damaged)
        close_stores()
        env = {"KILL_POINT": self.kill_point(), "TRAJECTORY_WORKER": "off"}
        self.kills[self.writer] += self.copy.run(self.repo.root, "doctor", env=env).returncode < 0
        self.copy.run(self.repo.root, "doctor")
        for path in store.path.parent.glob("*.damaged-*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def audit(self, env: dict[str, str] | None = None) -> None:
        store = self.repo.project(env).store
        assert store.value("PRAGMA integrity_check") == "ok"
        contents = store.column("SELECT content FROM event WHERE instr(content, 'zq')")
        seen = Counter(text[text.index("zq") :][:12] for text in contents)
        assert not (lost := self.acknowledged - set(seen)), f"Lost: {lost}"
        assert not (doubled := [word for word in seen if seen[word] > 1]), f"Doubled: {doubled}"
        assert not self.forgotten & set(seen)
        close_stores()
        log = self.home / "errors.log"
        assert not log.exists(), log.read_text()

    def kill_once(self, writer: str) -> None:
        self.writer, before = writer, self.kills[writer]
        (self.user / "killed").unlink(missing_ok=True)
        (self.user / "clock").write_text(str(self.rng.choice([0, 0, 60, -3600, DAY, -400 * DAY])))
        WRITERS[writer][1](self)
        # The range of kill points settles a little above the number of writes that it makes.
        killed = self.kills[writer] > before
        self.max_writes[writer] = self.max_writes[writer] * 1.3 if killed else self.kill_at * 1.1
        self.audit()

    def fill_disk(self) -> None:
        """Only for a small disk of its own."""
        warm = self.rng.random() < 0.3 and self.run("worker", "start", warm=True)
        event, size = api.note(self.repo.project(), "Passing", ref=self.task), self.rng.random()
        close_stores()
        free = shutil.disk_usage(self.filler.parent).free
        self.filler.write_bytes(bytes(max(free - int(400_000 * size**3), 0)))
        steps = [
            lambda: self.turn(warm=warm),
            lambda: self.command(warm=warm),
            lambda: self.run("forget", event.id, "--yes"),
            lambda: self.run("prune", "--before", "1s"),
            lambda: self.run("search", "cache", warm=warm),
            self.indexing,
            self.importing,
        ]
        for step in self.rng.sample(steps, 3):
            step()
        self.filler.unlink(missing_ok=True)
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


#: Each writer's share of the kills.
WRITERS = {
    "tool hook": (6, lambda harness: harness.call(kill=True)),
    "stop hook": (9, lambda harness: harness.turn(kill=True)),
    "command": (7, lambda harness: harness.command(kill=True)),
    "worker": (8, Harness.with_worker),
    "command, with a worker": (1, Harness.caller),
    "import": (6, Harness.importing),
    "forget": (6, Harness.forgetting),
    "index": (4, Harness.indexing),
    "prune": (1, lambda harness: harness.run("prune", "--before", "1s", kill=True)),
    "backup": (1, Harness.backing_up),
    "doctor": (2, Harness.salvaging),
    "worker, frozen": (2, lambda harness: harness.with_worker("SIGSTOP")),
}


def kill(harness: Harness, names: list[str], kills: int) -> None:
    for name in names:
        harness.kill_once(name)
    while harness.kills.total() < kills:
        harness.kill_once(harness.rng.choices(names, [WRITERS[name][0] for name in names])[0])
    print("| Writer | Kills |\n|---|--:|")
    print("\n".join(f"| {name} | {harness.kills[name]} |" for name in names), end="\n\n")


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
        harness = Harness(folder, options.seed)
        if options.model:
            (home / "config.toml").write_text(f"[search]\nmodel = {json.dumps(options.model)}\n")
        for _ in range(options.full_disk):
            harness.fill_disk()
        for message, times in harness.refusals.most_common():
            print(times, message)
        if options.kills:
            kill(harness, options.only, options.kills)
        harness.finish()
    print(
        f"{harness.kills.total()} kills and {options.full_disk} full disks: "
        f"{len(harness.acknowledged):,} acknowledged records, none lost or doubled, and "
        f"{len(harness.forgotten)} forgotten. The slowest hook took {harness.slowest_hook:.1f} s."
    )


if __name__ == "__main__":
    main()
