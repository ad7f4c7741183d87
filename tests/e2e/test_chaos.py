"""Short, seeded runs of the harnesses that kill writers and fuzz parsers."""

import subprocess
import sys
from pathlib import Path

import pytest

from trajectories.ipc import link

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(script, *words):
    done = subprocess.run(
        [sys.executable, BENCHMARKS / script, *words], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not link.SUPPORTED, reason="it kills the worker too")
def test_killed_writers_lose_and_double_nothing():
    assert "none lost or doubled" in run("chaos.py", "--kills", "20", "--seed", "1")


@pytest.mark.parametrize(
    ("target", "inputs"),
    [
        ("markers", 2000),
        ("relay", 2000),
        ("redaction", 2000),
        ("payloads", 30),
        ("transcripts", 30),
        ("stories", 30),
    ],
)
def test_changed_samples_break_no_parser(target, inputs):
    assert f"{inputs:,} inputs, 0 failures" in run("fuzz.py", target, "--inputs", str(inputs))
