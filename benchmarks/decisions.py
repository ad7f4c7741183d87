"""Fit the weights by which decisions are read from prose, and score them on unseen repositories.

    python benchmarks/decisions.py FOLDER LABELS... [--judged FILE] [--test LABELS] [--write]

FOLDER holds `OWNER+NAME/sessions` (transcripts) and `OWNER+NAME/repo` for each repository.
A line of LABELS is a session: `repo`, `session` and `decisions`. Each decision has `terms` (groups
of words: a quote must have one of each group), `major`, and `reversed_at` (a time or null).
A line of the `--judged` file is a quote's `text`, and whether it is `worth` a line of a story.
Each repository is scored with weights fitted on the others. `--test` labels are never fitted on.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from trajectories.model import KINDS_WITH_PROSE, Event
from trajectories.store import events
from trajectories.store.log import Store
from trajectories.story import prose
from trajectories.story.prose import scoring, texts, weights
from trajectories.story.prose.quotes import Quote

#: The share of the judged quotes in the weights, and how hard each fit is pulled towards zero.
JUDGED_SHARE, LABELS_RIDGE, JUDGED_RIDGE = 0.5, 6, 4
Weights = dict[str, float]
Label = dict[str, Any]


@dataclass
class Session:
    repo: str
    events: list[Event]
    quotes: list[Quote]


def imported(folder: Path) -> dict[str, list[Event]]:
    """The events of each session of one repository, through a scratch data folder."""
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "TRAJECTORY_HOME": home, "PATH": "/usr/bin:/bin"}
        for words in (["import", str(folder / "sessions")], ["worker", "stop"]):
            command = [sys.executable, "-m", "trajectories", *words]
            subprocess.run(command, cwd=folder / "repo", env=env, capture_output=True, check=False)
        store = Store(next(Path(home).glob("projects/*/log.sqlite")), [])
        found = list(filter(prose.reads, events.select(store, "1 ORDER BY ts, rowid")))
        events.with_excerpts(store, [each for each in found if each.kind in KINDS_WITH_PROSE])
        store.close()
    by_session = defaultdict(list)
    for event in found:
        by_session[event.session].append(event)
    return by_session


def session_of(repo: str, found: list[Event]) -> Session:
    written, _ = texts.texts_in(found)
    quotes = scoring.candidates([quote for text in written for quote in scoring.quotes_of(text)])
    return Session(repo, found, scoring.in_context(quotes, written))


def says(text: str, decision: Label) -> bool:
    return all(any(term in text.lower() for term in group) for group in decision["terms"])


def regression(rows: list[tuple[Quote, bool, float]], ridge: float) -> Weights:
    """Logistic, by Newton's method. A row: a quote, whether it is good, and how much it counts."""
    if not rows:
        return {}
    values = [scoring.values_of(quote) for quote, _, _ in rows]
    names = sorted(set().union(*values))
    x = np.array([[each.get(name, 0) for name in names] for each in values])
    good, counts = np.array([row[1:] for row in rows], dtype=float).T
    fitted = np.zeros(len(names))
    for _ in range(8):
        p = 1 / (1 + np.exp(-x @ fitted))
        curvature = (x.T * (counts * p * (1 - p))) @ x + ridge * np.eye(len(names))
        fitted -= np.linalg.solve(curvature, x.T @ (counts * (p - good)) + ridge * fitted)
    return dict(zip(names, fitted.tolist(), strict=True))


def fit(labels: list[Label], judged: dict[str, bool], sessions: dict[str, Session]) -> Weights:
    rows = []
    for label in labels:
        quotes = sessions[label["session"]].quotes
        for quote in quotes:
            found = [each["major"] for each in label["decisions"] if says(quote.text, each)]
            # A long session must not outweigh the rest, nor a minor decision a major one.
            counts = min(1, (40 / len(quotes)) ** 0.5) * (0.6 if found and not any(found) else 1)
            rows.append((quote, bool(found), counts))
    repos = {label["repo"] for label in labels}
    seen = {q.text: q for each in sessions.values() if each.repo in repos for q in each.quotes}
    verdicts = [(seen[text], worth, 1.0) for text, worth in judged.items() if text in seen]
    matches, worth = regression(rows, LABELS_RIDGE), regression(verdicts, JUDGED_RIDGE)
    share = JUDGED_SHARE if worth else 0
    mixed = {
        name: round((1 - share) * matches.get(name, 0) + share * worth.get(name, 0), 2)
        for name in sorted(matches | worth)
    }
    return {name: weight for name, weight in mixed.items() if abs(weight) >= 0.05}


def score(label: Label, session: Session, fitted: Weights) -> Counter[str]:
    told = [each for each in prose.read(session.events, fitted) if each.kind != "dead_end"]
    count, matched = Counter(told=len(told)), set()
    for decision in label["decisions"]:
        hits = [each for each in told if says(each.text, decision)]
        matched.update([each.id for each in hits if each.id not in matched][:1])
        count["major"] += decision["major"]
        count["found"] += decision["major"] and bool(hits)
        if decision["reversed_at"]:
            until = datetime.fromisoformat(decision["reversed_at"]).timestamp() * 1000
            count["stale"] += any(each.ts < until and not each.replaced_by for each in hits)
    return count + Counter(matched=len(matched))


def report(name: str, counts: list[Counter[str]]) -> None:
    total = sum(counts, Counter())
    print(
        f"{name}: {len(counts)} sessions, major found {total['found'] / total['major']:.2f},",
        f"matched {total['matched'] / total['told']:.2f} of {total['told']},",
        f"stale {total['stale']}",
    )


def lines_of(paths: list[Path]) -> list[Any]:
    return [json.loads(line) for path in paths for line in path.read_text().splitlines() if line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path, nargs="+")
    parser.add_argument("--judged", type=Path, action="append", default=[])
    parser.add_argument("--test", type=Path, action="append", default=[])
    parser.add_argument("--write", action="store_true", help="replace the table that ships")
    options = parser.parse_args()
    labels, tests = lines_of(options.labels), lines_of(options.test)
    judged = {each["text"]: each["worth"] for each in lines_of(options.judged)}
    repos = sorted({label["repo"] for label in labels})
    sessions = {
        id: session_of(repo, found)
        for repo in repos
        for id, found in imported(options.folder.resolve() / repo.replace("/", "+")).items()
    }
    without = {
        repo: fit([each for each in labels if each["repo"] != repo], judged, sessions)
        for repo in repos
    }
    fitted = fit(labels, judged, sessions)
    for name, scored in {"Labels": labels, "Test labels": tests}.items():
        if pairs := [(label, sessions[label["session"]]) for label in scored]:
            report(name, [score(*pair, fitted) for pair in pairs])
            report("  repository left out", [score(*p, without[p[1].repo]) for p in pairs])
    start = time.process_time()
    found = [
        each for one in sessions.values() for each in prose.read(one.events, without[one.repo])
    ]
    print(f"{len(found)} findings in {len(sessions)} sessions, {time.process_time() - start:.2f} s")
    for name, some in {"All": found, "Clear": [each for each in found if each.clear]}.items():
        verdicts = [judged[each.text] for each in some if each.text in judged]
        print(f"{name}: {len(some)}. Worth their line: {sum(verdicts)} of {len(verdicts)} judged")
    if options.write:
        rows = "".join(f'    "{name}": {weight},\n' for name, weight in fitted.items())
        Path(weights.__file__).write_text(f'"""{weights.__doc__}"""\n\nWEIGHTS = {{\n{rows}}}\n')


if __name__ == "__main__":
    main()
