"""Generate a record of any size: sessions that go through the recorder as transcripts do.

    python benchmarks/year.py FOLDER [--trajectories 5000]

5,000 trajectories hold about 1,000,000 events, a heavy user's year. The prose, code and paths are
drawn from Python's standard library, so words are as varied, and as unevenly frequent, as in a real
project. FOLDER gets the data folder `data` and the repository `shop`. From 500 trajectories on, one
more is added that has 20,000 events.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import random
import re
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from timing import scratch_environment

from trajectories import api, times
from trajectories.app.projects import open_project
from trajectories.ingest.transcripts import record_sightings
from trajectories.lessons import mining
from trajectories.model import Json, Tokens
from trajectories.project import Project
from trajectories.sightings import Call, Prompt, Reply, Sighting, Thinking, Usage

YEAR = 5000
LONG_TAG = "long"
LONG_FROM, LONG_TURNS = 500, 860
TRAJECTORIES_PER_LESSON = 10
#: Sets the length of a turn, and so gives about 200 events to a trajectory.
MEAN_STEPS = 17.5
ASKS = ("Fix", "Add", "Why does", "Refactor", "Please check", "Remove", "Speed up", "Document")
ERRORS = ("KeyError", "TypeError", "ValueError", "AssertionError", "AttributeError")


@dataclass(frozen=True)
class Module:
    path: str
    sentences: list[str]
    code: list[str]
    names: list[str]


@cache
def modules() -> list[Module]:
    library, found = Path(sysconfig.get_path("stdlib")), []
    for path in sorted(library.rglob("*.py")):
        name = path.relative_to(library).as_posix()
        if re.search(r"site-packages|test|lib2to3|encodings|pydoc_data", name):
            continue
        source = path.read_text(encoding="utf-8", errors="replace")
        defined = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef)]
        comments = re.findall(r"^\s*# (.*)", source, re.M)
        prose = " ".join(
            " ".join([*(ast.get_docstring(n) or "" for n in defined), *comments]).split()
        )
        sentences = [each for each in re.split(r"(?<=\.) ", prose) if 30 < len(each) < 220]
        if len(sentences) > 8 and defined:
            code = [line for line in source.splitlines() if line.strip()]
            found.append(Module(f"src/{name}", sentences, code, [n.name for n in defined]))
    return found


class Author:
    """Writes one session about a few modules."""

    def __init__(self, seed: int, root: Path, start: int) -> None:
        self.rng = random.Random(seed)
        self.session = f"{self.rng.getrandbits(128):032x}"
        self.root, self.ts = root, start
        weights = [1 / (rank + 20) for rank in range(len(modules()))]
        self.modules = self.rng.choices(modules(), weights, k=self.rng.randint(2, 9))

    def name(self) -> str:
        return self.rng.choice(self.rng.choice(self.modules).names)

    def sentence(self) -> str:
        """Halves of two sentences around a name, so that no text comes twice."""
        first, second = (
            self.rng.choice(self.rng.choice(self.modules).sentences).split() for _ in "ab"
        )
        return " ".join([*first[: len(first) // 2 + 1], self.name(), *second[len(second) // 2 :]])

    def prose(self, mean: float) -> str:
        return " ".join(self.sentence() for _ in range(1 + int(self.rng.expovariate(1 / mean))))

    def lines(self, module: Module, count: int) -> str:
        start = self.rng.randrange(len(module.code))
        return "\n".join(module.code[start : start + count])

    def stamp(self) -> Json:
        self.ts += int(self.rng.expovariate(1 / 6000)) + 200
        return {
            "key": f"toolu_{self.rng.getrandbits(96):024x}",
            "ts": self.ts,
            "session": self.session,
            "agent": "claude-code",
            "source": "transcript",
            "cwd": str(self.root),
            "branch": "main",
        }

    def call(self, tool: str, input: Json, output: str = "", failed: bool = False) -> Call:
        status = "failed" if failed else "ok"
        return Call(**self.stamp(), tool=tool, input=input, output=output, status=status)

    def check(self, module: Module) -> Call:
        file, passed = f"tests/test_{Path(module.path).stem}.py", self.rng.randint(3, 400)
        command = {"command": f"pytest -q {file} 2>&1 | tail -30"}
        if self.rng.random() > 0.3:
            return self.call("Bash", command, f"{'.' * min(passed, 79)}\n{passed} passed in 1.2s")
        error = f"{self.rng.choice(ERRORS)}: {self.name()}"
        report = f"FAILED {file}::test_{self.name()} - {error}\n1 failed, {passed} passed in 0.8s"
        return self.call("Bash", command, f"{self.lines(module, 18)}\nE   {error}\n{report}", True)

    def step(self) -> Sighting:
        module = self.rng.choice(self.modules)
        path = {"file_path": f"{self.root}/{module.path}"}
        match self.rng.choices("regtcwh", (24, 17, 10, 10, 14, 18, 7))[0]:
            case "r":
                return self.call("Read", path)
            case "e":
                old, new = self.lines(module, 3), self.lines(module, self.rng.randint(2, 16))
                return self.call("Edit", path | {"old_string": old, "new_string": new})
            case "g":
                return self.call("Grep", {"pattern": self.name()}, self.lines(module, 10))
            case "t":
                return self.check(module)
            case "c":
                command = f"python -m {Path(module.path).stem} --{self.name()}"
                return self.call("Bash", {"command": command}, self.lines(module, 12))
            case "h":
                return Thinking(**self.stamp(), text=self.prose(3))
        return Reply(**self.stamp(), text=self.prose(0.6))

    def marker(self, kind: str, **fields: object) -> str:
        return f"\n[[TRAJECTORY:{kind}]]{json.dumps(fields)}[[/TRAJECTORY]]"

    def turn(self, last: bool) -> Iterator[Sighting]:
        yield Prompt(**self.stamp(), text=self.question())
        for _ in range(int(self.rng.expovariate(1 / MEAN_STEPS))):
            yield self.step()
        if self.rng.random() < 0.2:
            subject, sha = self.sentence()[:60], f"{self.rng.getrandbits(28):07x}"
            yield self.call("Bash", {"command": "git commit -a"}, f"[main {sha}] {subject}")
        text = self.prose(4)
        if self.rng.random() < 0.25:
            choice = {"chosen": self.name(), "alternatives": [self.name(), self.name()]}
            text += self.marker(
                "decision", title=self.sentence(), reasoning=self.prose(1), **choice
            )
        if last and self.rng.random() < 0.4:
            text += self.marker("retrospective", summary=self.prose(1), learnings=[self.sentence()])
        yield Reply(**self.stamp(), text=text)
        used = Tokens(*(self.rng.randrange(most) for most in (900, 9000, 900_000, 40_000)))
        yield Usage(**self.stamp(), model="generated", tokens=used)

    def question(self) -> str:
        return f"{self.rng.choice(ASKS)} {self.name()}: {self.prose(1)}"

    def sightings(self, turns: int = 0) -> Iterator[Sighting]:
        turns = turns or 1 + int(self.rng.expovariate(1 / 8))
        for number in range(turns):
            yield from self.turn(number == turns - 1)


def add_sessions(project: Project, seeds: range, over: int = 365 * times.DAY) -> None:
    """One session for each seed, spread over the time up to a day ago."""
    first = project.now() - times.DAY - over
    authors = (
        Author(seed, project.root, first + index * over // len(seeds))
        for index, seed in enumerate(seeds)
    )
    record_sightings(project, (each for author in authors for each in author.sightings()))


def add_long_task(project: Project) -> None:
    author = Author(10**9, project.root, project.now() - 4 * times.DAY)
    record_sightings(project, author.sightings(LONG_TURNS))
    id = project.store.value("SELECT trajectory FROM binding WHERE session = ?", author.session)
    api.edit(project, id, tags=[LONG_TAG])


def add_lessons(project: Project, count: int) -> None:
    """Active ones, beside all that the sessions propose."""
    mining.finish(project)
    for seed in range(count):
        author = Author(seed, project.root, 0)
        api.remember(project, author.sentence(), files=[author.modules[0].path])


def make_repository(root: Path, env: dict[str, str]) -> None:
    for module in modules():
        (root / module.path).parent.mkdir(parents=True, exist_ok=True)
        (root / module.path).write_text("\n".join(module.code) + "\n", encoding="utf-8")
        # `git status` reads every file again that is as new as the index, which no real one is.
        os.utime(root / module.path, (time.time() - 60,) * 2)
    for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *words], cwd=root, env=env, check=True)


def generate(folder: Path, trajectories: int) -> Project:
    """A folder that holds a record already is used as it is."""
    env, root = scratch_environment(folder), folder / "shop"
    if not root.exists():
        make_repository(root, env)
        project = open_project(root, env)
        add_sessions(project, range(trajectories))
        if trajectories >= LONG_FROM:
            add_long_task(project)
        add_lessons(project, trajectories // TRAJECTORIES_PER_LESSON)
    return open_project(root, env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trajectories", type=int, default=YEAR)
    options = parser.parse_args()
    began = time.process_time()
    store = generate(options.folder.resolve(), options.trajectories).store
    events, size = store.value("SELECT count(*) FROM event"), store.path.stat().st_size
    seconds = time.process_time() - began
    print(f"{events:,} events in {seconds:.0f} s of CPU, {size / events:.0f} bytes each")


if __name__ == "__main__":
    main()
