"""Timing against a baseline: the time that `python -c pass` takes in the same run.

Jobs take turns, so that a busy moment on the machine falls on all of them alike.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

BASELINE = "Baseline: `python -c pass`"
_INHERITED = ("CLAUDE", "ANTHROPIC", "TRAJECTORY", "CODEX", "GEMINI", "AGENT_RELAY", "PYTHON")
#: Even a quick agent leaves this long between calls.
_PAUSE_SECONDS = 0.02

Action = Callable[[], object]


class Target(NamedTuple):
    """In multiples of the baseline. The 95th percentile is taken while the worker is indexing."""

    median: float
    p95: float | None = None


class Rival(NamedTuple):
    """Another job, and the share of its time that is allowed."""

    job: str
    share: float
    label: str


@dataclass
class Job:
    name: str
    #: Makes a new input, outside the timing, and returns what is timed.
    prepare: Callable[[], Action]
    target: Target | None = None
    rival: Rival | None = None


@dataclass
class Timing:
    job: Job
    seconds: list[float] = field(default_factory=list)
    baseline: float = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.seconds, n=20, method="inclusive")[-1]


def scratch_environment(folder: Path) -> dict[str, str]:
    """Variables that keep a benchmark away from the user's own agent, settings and records."""
    home = folder / "home"
    home.mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.invalid\n")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)},
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(home / ".claude"),
        "TRAJECTORY_HOME": str(folder / "data"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


def npm_tool(name: str) -> str | None:
    """Where `make` has installed a program from npm, if it has."""
    default = Path(__file__).parent.parent / ".tools" / "node_modules" / ".bin"
    path = Path(os.environ.get("NPM_TOOLS_BIN") or default, name)
    return str(path) if path.exists() else None


def seconds_of(action: Action) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _start_python() -> None:
    subprocess.run([sys.executable, "-c", "pass"], input=b"", capture_output=True, check=True)


def baseline() -> float:
    return statistics.median(seconds_of(_start_python) for _ in range(30))


def measure(
    jobs: Sequence[Job], runs: int, *, warm_up: bool = True, each_round: Action = lambda: None
) -> list[Timing]:
    """Time each job `runs` times. The first timing is the baseline."""
    python = Timing(Job(BASELINE, lambda: _start_python))
    timings = [Timing(job) for job in jobs]
    for round_number in range(-warm_up, runs):
        each_round()
        for position, timing in enumerate(timings):
            action = timing.job.prepare()
            time.sleep(_PAUSE_SECONDS)
            if position % 4 == 0:
                python.seconds.append(seconds_of(_start_python))
            seconds = seconds_of(action)
            if round_number >= 0:
                timing.seconds.append(seconds)
    for timing in (python, *timings):
        timing.baseline = python.median
    return [python, *timings]
