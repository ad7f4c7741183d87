"""How often search finds the right trajectory, and how well prompt hints choose their moment.

    python benchmarks/retrieval.py --trail FOLDER --questions FILE --locomo FILE [--keep FOLDER]

`--trail` is a folder of `trail` files. `--questions` has a JSON object on each line: `question`,
`kind`, and `answers`, the ids of the right trajectories. `--locomo` is the data set of Maharana et
al. (ACL 2024, snap-research/locomo); each conversation becomes a project and each session a
trajectory. The weights were chosen on the first half of each set, so the halves are shown apart.
"""

from __future__ import annotations

import argparse
import json
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from timing import scratch_environment

from trajectories import times
from trajectories.adapters.trail import source as trail
from trajectories.app.projects import open_project
from trajectories.context.hints import bearing_on
from trajectories.model import Chapter, Event, Story, Trajectory, event_id
from trajectories.parse import words
from trajectories.plugins import Selection, Site
from trajectories.project import Project
from trajectories.search import documents
from trajectories.search.embedding import embedder
from trajectories.search.model_files import download_model
from trajectories.search.search import search
from trajectories.search.upkeep import build_index
from trajectories.story import story_import

Method = Callable[[str], list[str]]


class Question(NamedTuple):
    text: str
    answers: set[str]
    tuned_on: bool


def project_of(folder: Path, name: str, record: Sequence[Story]) -> Project:
    (folder / name).mkdir(parents=True, exist_ok=True)
    project = open_project(folder / name, scratch_environment(folder))
    with project.store.transaction():
        for story in record:
            story_import.save(project, story)
    download_model(project)
    build_index(project)
    return project


def trail_stories(folder: Path) -> list[Story]:
    site = Site(root=folder, main=folder, env={})
    files = sorted(folder.rglob("*.json"))
    items = [item for file in files for item in trail.read(str(file), site, Selection())]
    return [item for item in items if isinstance(item, Story)]


def trail_questions(file: Path) -> list[Question]:
    rows = [json.loads(line) for line in file.read_text().splitlines() if line.strip()]
    return [
        Question(row["question"], set(row["answers"]), n % 2 == 0) for n, row in enumerate(rows)
    ]


def locomo_stories(sample: dict[str, Any]) -> Iterator[Story]:
    talk = sample["conversation"]
    for name in filter(re.compile(r"session_\d+").fullmatch, talk):
        at = times.to_ms(datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y"))
        turns = [
            Event(
                id=event_id(turn["dia_id"]),
                ts=at + n * times.SECOND,
                type="reply" if n % 2 else "prompt",
                content=f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}".strip(),
            )
            for n, turn in enumerate(talk[name])
        ]
        yield Story(
            trajectory=Trajectory(id=f"traj_{name}", title=name, status="completed", started_at=at),
            chapters=[Chapter(id=name, title="", agent="", started_at=at, events=turns)],
        )


def locomo_questions(sample: dict[str, Any]) -> list[Question]:
    """All that name their evidence, of all five categories."""
    questions = []
    for n, asked in enumerate(sample["qa"]):
        if sessions := re.findall(r"D(\d+):", " ".join(asked["evidence"])):
            answers = {f"traj_session_{number}" for number in sessions}
            questions.append(Question(asked["question"], answers, n % 2 == 0))
    return questions


def passages(record: Sequence[Story]) -> list[tuple[str, str]]:
    """Each title, summary and event with its trajectory's id, for the baselines."""
    return [
        (story.trajectory.id, text)
        for story in record
        for text in (
            story.trajectory.title,
            story.retrospective.summary if story.retrospective else "",
            *map(documents.prose, story.events),
        )
        if text
    ]


def fts5(rows: list[tuple[str, str]]) -> Method:
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE t USING fts5 (id UNINDEXED, text, tokenize = porter)")
    db.executemany("INSERT INTO t VALUES (?, ?)", rows)

    def ask(question: str) -> list[str]:
        terms = [
            f'"{w}"' for w in re.findall(r"\w+", question.lower()) if w not in words.STOP_WORDS
        ]
        found = db.execute("SELECT id FROM t(?) ORDER BY rank", [" OR ".join(terms) or '""'])
        return [id for (id,) in found]

    return ask


def fts5_whole(rows: list[tuple[str, str]]) -> Method:
    texts: dict[str, str] = {}
    for id, text in rows:
        texts[id] = f"{texts.get(id, '')}\n{text}"
    return fts5(list(texts.items()))


def plain_chroma(project: Project, rows: list[tuple[str, str]]) -> Method:
    import chromadb

    model = embedder(project)
    assert model
    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    collection = client.create_collection(project.id, embedding_function=None)
    for n in range(0, len(rows), 1000):
        batch = range(n, min(n + 1000, len(rows)))
        collection.add([str(at) for at in batch], [model.embed(rows[at][1]) for at in batch])

    def ask(question: str) -> list[str]:
        nearest = collection.query([model.embed(question)], n_results=100)["ids"][0]
        return [rows[int(at)][0] for at in nearest]

    return ask


def methods(project: Project, record: Sequence[Story], baselines: bool) -> dict[str, Method]:
    keywords_only = open_project(project.root, {**project.env, "TRAJECTORY_SEARCH_MODEL": "off"})

    def shipped(scope: Project) -> Method:
        return lambda text: [hit.trajectory_id for hit in search(scope, text, limit=5).hits]

    chosen = {"`search`": shipped(project), "`search` with no model": shipped(keywords_only)}
    if baselines:
        rows = passages(record)
        chosen["FTS5, a row for each event"] = fts5(rows)
        chosen["FTS5, a row for each trajectory"] = fts5_whole(rows)
        chosen["Plain Chroma, same model"] = plain_chroma(project, rows)
    return chosen


class Table:
    """Rates for the half that was tuned on, the other half, and both."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._rows: dict[str, list[tuple[bool, bool]]] = {}

    def add(self, row: str, question: Question, passed: bool) -> None:
        self._rows.setdefault(row, []).append((question.tuned_on, passed))

    def add_searches(self, chosen: dict[str, Method], questions: list[Question]) -> None:
        for name, ask in chosen.items():
            for question in questions:
                found = list(dict.fromkeys(ask(question.text)))
                for top in (1, 5):
                    self.add(
                        f"{name}, hit@{top}", question, bool(question.answers & {*found[:top]})
                    )

    def show(self) -> None:
        print(f"\n| {self._title} | Tuned half | Other half | All | Of |\n|---|--:|--:|--:|--:|")
        for row, marks in self._rows.items():
            parts = [[ok for half, ok in marks if half in want] for want in ({1}, {0}, {0, 1})]
            rates = " | ".join(f"{sum(part) / max(len(part), 1):.3f}" for part in parts)
            print(f"| {row} | {rates} | {len(marks)} |")


def measure_hints(project: Project, questions: list[Question]) -> None:
    table = Table("Prompt hints")
    for label, warm in (("", True), (", no worker", False)):
        for question in questions:
            cited = [hint.trajectory_id for hint in bearing_on(project, question.text, warm)]
            if not question.answers:
                table.add(f"Silent when there is no answer{label}", question, not cited)
                continue
            table.add(f"Speaks when there is one{label}", question, bool(cited))
            if cited:
                table.add(f"First hint is right{label}", question, cited[0] in question.answers)
            for id in cited:
                table.add(f"Each hint is right{label}", question, id in question.answers)
    table.show()


def run(options: argparse.Namespace, folder: Path) -> None:
    if options.trail and options.questions:
        record, questions = trail_stories(options.trail), trail_questions(options.questions)
        project = project_of(folder, "trail", record)
        table = Table(f"{len(record):,} `trail` files")
        answerable = [question for question in questions if question.answers]
        table.add_searches(methods(project, record, options.baselines), answerable)
        table.show()
        measure_hints(project, questions)
    if options.locomo:
        table = Table("LoCoMo")
        for sample in json.loads(options.locomo.read_text()):
            record = list(locomo_stories(sample))
            project = project_of(folder, sample["sample_id"], record)
            table.add_searches(
                methods(project, record, options.baselines), locomo_questions(sample)
            )
        table.show()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--trail", "--questions", "--locomo"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--keep", type=Path, help="keep the stores here, to embed only once")
    parser.add_argument("--no-baselines", dest="baselines", action="store_false")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(options, (options.keep or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
