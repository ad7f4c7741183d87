"""What the scripts that fit weights share: reading labelled sessions, and a regression."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trajectories.store.log import Store

Json = dict[str, Any]
Column = dict[str, float]

#: Smaller weights are left out of the table.
SMALLEST = 0.06


class Row(NamedTuple):
    values: Column
    #: From 0 to 1.
    answer: float
    counts: float = 1


def matrix(rows: list[Column], names: list[str]) -> np.ndarray:
    columns = {name: at for at, name in enumerate(names)}
    x = np.zeros((len(rows), len(names)))
    for at, row in enumerate(rows):
        x[at, [columns[name] for name in row]] = list(row.values())
    return x


def regression(rows: Iterable[Row], ridge: float, prior: Column | None = None) -> Column:
    """Logistic, by Newton's method. `ridge`: how hard the weights are pulled towards `prior`."""
    rows, prior = list(rows), prior or {}
    if not rows:
        return prior
    names = sorted({"base"}.union(prior, *(row.values for row in rows)))
    x = matrix([row.values for row in rows], names)
    x[:, names.index("base")] = 1
    answers, counts = np.array([row[1:] for row in rows], dtype=float).T
    centre = np.array([prior.get(name, 0) for name in names])
    pull = np.where(np.array(names) == "base", 0.01, ridge)
    fitted = np.zeros(len(names))
    for step in range(9):
        p = 1 / (1 + np.exp(-x @ fitted))
        slope = x.T @ (counts * (p - answers)) + pull * (fitted - centre)
        fitted -= np.linalg.solve((x.T * (counts * p * (1 - p))) @ x + np.diag(pull), slope)
        if step == 5:
            # The last steps let the other weights make up for those that are left out.
            small = (abs(fitted) < SMALLEST) & (pull == ridge)
            pull[small], centre[small] = 1e9, 0
    return {name: w for name, w in zip(names, fitted.round(2).tolist(), strict=True) if w}


@contextmanager
def scratch_store(checkout: Path, transcripts: Iterable[Path]) -> Iterator[Store]:
    """With those transcripts imported, in a scratch data folder."""
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "TRAJECTORY_HOME": home, "PATH": "/usr/bin:/bin"}
        env["TRAJECTORY_WORKER"] = "off"
        command = [sys.executable, "-m", "trajectories", "import", *map(str, transcripts)]
        subprocess.run(command, cwd=checkout, env=env, capture_output=True, check=True)
        with closing(Store(next(Path(home).glob("projects/*/log.sqlite")), [])) as store:
            yield store


def lines_of(path: Path | None) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines() if line] if path else []
