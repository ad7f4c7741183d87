"""Fit the weights by which titles are chosen, and score them on unseen repositories.

    python benchmarks/titles.py FOLDER LABELS [--judged FILE] [--write]

FOLDER holds `OWNER+NAME/sessions` (transcripts) and `OWNER+NAME/repo` for each repository.
A line of LABELS is a session: `repo`, `session`, a good `title`, and `title_terms` (groups of
words: a title is right if it has one of each group). A line of the `--judged` file is a `session`,
a candidate's `text`, and its `worth` as a pull request's title, from 0 to 1.
Each repository is scored with weights fitted on the others.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from fitting import SMALLEST, Json, Row, lines_of, matrix, regression, scratch_store

from trajectories.model import Event
from trajectories.store import bindings, events, trajectories
from trajectories.story.findings import sources_of
from trajectories.story.prose.matters import terms_of
from trajectories.story.stories import without_rewritten
from trajectories.story.titles import Names, best_title, scoring, weights
from trajectories.story.titles.candidates import Candidate, candidates_in
from trajectories.story.titles.work import Work

#: A label names one session. Imported a few at a time, most sessions stay a trajectory each.
BATCH = 8
#: How hard each fit is pulled towards zero, and how much the judged candidates' own fit adds.
RIDGE, JUDGED_SHARE = 3, 0.15
Weights = dict[str, float]
Label = Json
Judged = dict[tuple[str, str], float]


@dataclass
class Task:
    labels: list[Label]
    events: list[Event]
    names: Names


@dataclass
class Pool:
    """A task's candidates, with or without a person's typed words."""

    task: Task
    typed: bool
    work: Work
    candidates: list[Candidate]
    terms: dict[str, Weights]

    def ranked(self, term_weights: Weights, fitted: Weights) -> list[Candidate]:
        chances = scoring.importance(self.terms, term_weights)
        return scoring.ranked(self.work, self.candidates, chances, fitted)

    def worth(self, title: Candidate, judged: Judged) -> float:
        verdicts = (judged.get((label["session"], title.text)) for label in self.task.labels)
        return next((each for each in verdicts if each is not None), np.nan)


def imported(folder: Path, labels: list[Label]) -> Iterator[Task]:
    files = [folder / "sessions" / f"{label['session']}.jsonl" for label in labels]
    with scratch_store(folder / "repo", files) as store:
        for (id,) in store.rows("SELECT DISTINCT trajectory FROM event WHERE trajectory <> ''"):
            found = without_rewritten(sources_of(store, events.of_trajectory(store, id)))
            sessions, place = {each.session for each in found}, bindings.place_of(store, id)
            client = trajectories.merged_facts(store.records([id])[id]).get("title:client", "")
            if own := [label for label in labels if label["session"] in sessions]:
                yield Task(own, found, Names(place.branch if place else "", client))


def pools_of(task: Task) -> Iterator[Pool]:
    for typed in (True, False):
        work = Work(task.events, task.names)
        if found := candidates_in(work, typed=typed):
            yield Pool(task, typed, work, found, scoring.term_cues(work, found))


def is_right(title: str, label: Label) -> bool:
    groups = label["title_terms"]
    return title[-1] != "…" and all(any(term in title.lower() for term in g) for g in groups)


def softmax(x: np.ndarray, sizes: list[int], merit: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Within each group of `sizes` rows, a row should be chosen in proportion to its merit."""
    starts = np.cumsum([0, *sizes[:-1]])

    def in_group(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, starts), sizes, axis=0)

    fitted, wanted = np.zeros(x.shape[1]), merit / in_group(merit)
    for _ in range(8):
        odds = np.exp(x @ fitted)
        p = odds / in_group(odds)
        centred = x - in_group(x * p[:, None])
        curvature = (centred.T * (counts * p)) @ centred + RIDGE * np.eye(len(fitted))
        fitted -= np.linalg.solve(curvature, x.T @ (counts * (p - wanted)) + RIDGE * fitted)
    return fitted


def fit_terms(pools: list[Pool]) -> Weights:
    """A term should be in a title if the label's title has it, or its groups do."""
    rows = []
    for pool in pools:
        titles = terms_of(" ".join(label["title"] for label in pool.task.labels))
        keys = tuple(key for each in pool.task.labels for g in each["title_terms"] for key in g)
        for term, cues in pool.terms.items():
            is_key = term.startswith(keys) or any(k.startswith(term) and " " not in k for k in keys)
            rows.append(Row(cues, 0.6 * (term in titles) + 0.4 * is_key))
    return regression(rows, RIDGE)


def likeness(title: str, label: Label) -> float:
    one, other = terms_of(title), terms_of(label["title"])
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def fit_titles(pools: list[Pool], ranked: list[list[Candidate]], judged: Judged) -> Weights:
    """A candidate has merit if it is right, is like the label's title, and reads well."""
    rows = [(pool, title) for pool, titles in zip(pools, ranked, strict=True) for title in titles]
    cues = [title.cues | {"base": 1} for _, title in rows]
    names = sorted(set().union(*cues))
    x = matrix(cues, names)
    right = np.array([np.mean([is_right(t.text, e) for e in p.task.labels]) for p, t in rows])
    like = np.array([max(likeness(t.text, each) for each in p.task.labels) for p, t in rows])
    worth = np.array([pool.worth(title, judged) for pool, title in rows])
    is_judged, sizes = ~np.isnan(worth), list(map(len, ranked))
    rated = regression((Row(cues[at], worth[at]) for at in np.flatnonzero(is_judged)), RIDGE)
    reads_well = matrix([rated], names)[0]
    worth = np.where(is_judged, worth, 0.8 / (1 + np.exp(-x @ reads_well)))
    merit = ((right + 0.05) * (worth + 2) * (like + 0.5)) ** 2
    # Where no candidate is right, there is little to learn.
    counts = np.repeat(0.2 + 0.8 * np.maximum.reduceat(right, np.cumsum([0, *sizes[:-1]])), sizes)
    fitted = softmax(x, sizes, merit, counts) + JUDGED_SHARE * reads_well
    pairs = zip(names, fitted.round(2).tolist(), strict=True)
    return {name: weight for name, weight in pairs if abs(weight) >= SMALLEST and name != "base"}


def fit(pools: list[Pool], judged: Judged) -> tuple[Weights, Weights]:
    """Twice, since the weights decide which candidates are tried after a topic."""
    term_weights, fitted = fit_terms(pools), {"covers": 1.0}
    for _ in range(2):
        fitted = fit_titles(pools, [pool.ranked(term_weights, fitted) for pool in pools], judged)
    return term_weights, fitted


def report(name: str, chosen: list[tuple[Pool, list[Candidate]]], judged: Judged) -> None:
    sessions = {label["session"] for pool, _ in chosen for label in pool.task.labels}
    figures = []
    for kind, typed in {"local": True, "shared": False}.items():
        own = [(pool, titles) for pool, titles in chosen if pool.typed == typed]
        first, anywhere = (
            {
                label["session"]
                for pool, titles in own
                for label in pool.task.labels
                if any(is_right(title.text, label) for title in titles[:depth])
            }
            for depth in (1, None)
        )
        worth = [pool.worth(titles[0], judged) for pool, titles in own]
        figures.append(
            f"{kind} {len(first) / len(sessions):.2f} right (any candidate"
            f" {len(anywhere) / len(sessions):.2f}, worth {np.nanmean(worth) if judged else 0:.2f})"
        )
    print(f"{name}, {len(sessions)} sessions: {', '.join(figures)}")


def run(tasks: list[Task], judged: Judged, *, write: bool) -> None:
    pools = [pool for task in tasks for pool in pools_of(task)]
    left_out = []
    for repo in sorted({task.labels[0]["repo"] for task in tasks}):
        fitted = fit([each for each in pools if each.task.labels[0]["repo"] != repo], judged)
        own = [(p, p.ranked(*fitted)) for p in pools if p.task.labels[0]["repo"] == repo]
        report(f"{repo} left out", own, judged)
        left_out += own
    report("Each left out", left_out, judged)
    fitted = fit(pools, judged)
    report("Fitted on all", [(pool, pool.ranked(*fitted)) for pool in pools], judged)
    start = time.process_time()
    for task in tasks:
        best_title(task.events, names=task.names)
    print(f"{(time.process_time() - start) / len(tasks) * 1000:.1f} ms for a title")
    if write:
        text = f'"""{weights.__doc__}"""\n'
        for name, each in zip(("TERM_WEIGHTS", "WEIGHTS"), fitted, strict=True):
            rows = "".join(f'    "{cue}": {weight},\n' for cue, weight in each.items())
            text += f"\n{name} = {{\n{rows}}}\n"
        Path(weights.__file__).write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--judged", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the tables that ship")
    options = parser.parse_args()
    labels, verdicts = lines_of(options.labels), lines_of(options.judged)
    tasks: list[Task] = []
    for repo in sorted({label["repo"] for label in labels}):
        own = sorted((e for e in labels if e["repo"] == repo), key=lambda each: each["session"])
        for start in range(0, len(own), BATCH):
            tasks += imported(
                options.folder.resolve() / repo.replace("/", "+"), own[start:][:BATCH]
            )
    run(tasks, {(e["session"], e["text"]): e["worth"] for e in verdicts}, write=options.write)


if __name__ == "__main__":
    main()
