"""Fuzz what reads other people's text, from the bytes to the store and back out.

    python benchmarks/fuzz.py markers --seconds 180 [--seed N]

With `atheris` installed, coverage guides it. Without, or with `--inputs N`, it changes the samples
at random, from a seed. It keeps one input for each place that fails, and exits 1 if there is any.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from timing import scratch_environment

sys.path.append(str(Path(__file__).parents[1]))

SECRET = "ghp_" + "aB3dE6gH9" * 4
WORDS = [
    *("[[TRAJECTORY:decision]]", "[[TRAJECTORY:retrospective]]", "[[/TRAJECTORY]]", "```", "`"),
    *("->relay:Lead ", "<<<", ">>>", "[[RELAY]]", "[[/RELAY]]", "[thread:a] ", "<private>"),
    *("</private>", "password=", "Bearer ", "://u:p@", "-----BEGIN PRIVATE KEY-----", "[REDACTED]"),
    *("{", "}", "[", "]", '"', "'", "\\", "\\ud800", "NaN", "1e999", ",", ":", "\n", "\r", " "),
    *("\0", "\x1b[", "“", "😀", "git commit -m x", " && ", " | ", "<<EOF\n", "$(", "../"),
]
ODD = [None, True, -1, 0, 1.5, 1e308, 2**63 - 1, 10**30, "", "\ud83d\0", [], [[1]], [None], {}]
ODD += ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "a/" * 600, {"a": {"b": [""]}}]
TEXTS = [
    'Done.\n[[TRAJECTORY:decision]]{"title": "Cache", "chosen": "LRU", "alternatives": '
    '["None", {"option": "Redis", "reason": "Cost"}]}[[/TRAJECTORY]]',
    '[[TRAJECTORY:retrospective]]{"summary": "Done", "confidence": 0.8, "learnings": ["A"], '
    '"decisions": [{"question": "Q", "chosen": "C"}]}[[/TRAJECTORY]]',
    "[[TRAJECTORY:chapter]]{title: 'Tests',}[[/TRAJECTORY]] [[TRAJECTORY:lesson]]Pin it",
    '->relay:Lead [thread:a] <<<\nReady\n>>>\n[[RELAY]]{"to": "Ann", "body": "Hi"}[[/RELAY]]',
    "Relay message from Ann [abc12345] [#general]: Look at the cache",
    "Which?\n1. Redis\n2. LRU\nexport DB_PASSWORD='hunter22' && curl -u ann:pw https://a:b@c.d",
]


def changed_text(text: str, rng: random.Random) -> str:
    start = rng.randint(0, len(text))
    end = min(start + rng.choice([0, 0, 1, 4, 30]), len(text))
    return text[:start] + rng.choice([*WORDS, "", text[start:end] * 20]) + text[end:]


def changed_value(value: object, rng: random.Random) -> object:
    if isinstance(value, str) and rng.random() < 0.5:
        return rng.choice([changed_text(value, rng), changed_text(rng.choice(TEXTS), rng)])
    if not isinstance(value, dict | list) or not value or rng.random() < 0.05:
        return rng.choice(ODD)
    keys = list(value) if isinstance(value, dict) else range(len(value))
    key, roll = rng.choice(keys), rng.random()
    if roll < 0.08:
        del value[key]
    else:
        value[key] = value[rng.choice(keys)] if roll < 0.14 else changed_value(value[key], rng)
    return value


def changed(data: bytes, rng: random.Random) -> bytes:
    """Mostly within the structure, since broken JSON gets no further than the decoder."""
    lines = data.decode(errors="replace").split("\n")
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(lines))
        try:
            if rng.random() < 0.05:
                raise ValueError
            lines[at] = json.dumps(changed_value(json.loads(lines[at]), rng))
        except (ValueError, RecursionError):
            lines[at] = changed_text(lines[at], rng)
    return "\n".join(lines).encode(errors="replace")


def texts() -> Iterator[bytes]:
    return map(str.encode, TEXTS)


def markers(data: bytes) -> None:
    import msgspec

    from trajectories.parse.markers import MAX_MARKERS, split_markers
    from trajectories.redact import Redactor

    _, found = split_markers(data.decode(errors="replace"))
    assert len(found) <= MAX_MARKERS + 1
    msgspec.json.encode(Redactor([]).json([list(each) for each in found]))


def relay(data: bytes) -> None:
    from trajectories.parse import relay_lines

    text = data.decode(errors="replace")
    for messages in (relay_lines.sent_messages(text), relay_lines.received_messages(text)):
        assert len(messages) <= relay_lines.MAX_MESSAGES


def redaction(data: bytes) -> None:
    from trajectories.redact import Redactor

    redactor, text, cut = Redactor([]), data.decode(errors="replace"), sum(data) % (len(data) + 1)
    once = redactor.text(text)
    # Masking can close up a broken tag, and a second pass then only hides more.
    assert redactor.text(once) == once or "<private" in once.lower()
    planted = f"{text[:cut]} {SECRET} {text[cut:]}"
    assert SECRET[8:24] not in redactor.text(planted)
    excerpt = redactor.excerpt(planted, cut + 20)
    assert len(excerpt) <= cut + 20 and SECRET[8:24] not in excerpt


def fresh_project():
    """The one project, with nothing in it."""
    from trajectories.app.projects import open_project

    project = open_project(drain=False)
    with project.store.transaction():
        project.store.execute("DELETE FROM local WHERE key NOT IN ('projections', 'origin')")
        plain = "type = 'table' AND name NOT IN ('local', 'sqlite_sequence')"
        for table in project.store.column(f"SELECT name FROM sqlite_master WHERE {plain}"):
            project.store.execute(f'DELETE FROM "{table}"')
    return project


def read_back(project) -> None:
    """Whatever got into the store can be shown."""
    from trajectories import api, plugins

    for task in api.list_trajectories(project, limit=2):
        api.brief(project, task.id)
        for name in plugins.names("exporter"):
            api.export(project, task.id, name, "full").encode()


def payload_samples() -> Iterator[bytes]:
    from tests.support.transcripts import SAMPLES

    for path in sorted(SAMPLES.glob("*/payloads.json")):
        found = json.loads(path.read_text())
        listed = list(found.values() if isinstance(found, dict) else found)
        for start in range(0, len(listed), 4):
            lines = [each | {"agent": path.parent.name} for each in listed[start : start + 4]]
            yield "\n".join(map(json.dumps, lines)).encode()


def payloads(data: bytes) -> None:
    from tests.support.transcripts import event_of
    from trajectories import plugins, spool
    from trajectories.app.refresh import drain
    from trajectories.app.respond import respond

    project = fresh_project()
    agent = next((name for name in plugins.names("agent") if name.encode() in data), "codex")
    for line in data.split(b"\n")[:8]:
        event = "stop"
        with suppress(Exception):
            event = "".join(filter(str.isalpha, json.loads(line)["hook_event_name"]))
        env = {"HOME": os.environ["HOME"]}
        entry = spool.Entry(time.time_ns(), agent, event_of(event), project.checkout, env, line)
        spool.write(str(project.home), entry)
        json.loads(respond(project.home, entry, warm=False).encode() or "{}")
    drain(project.home)
    assert not spool.waiting(str(project.home))
    read_back(project)


def transcript_samples() -> Iterator[bytes]:
    from tests.support.transcripts import SAMPLES

    for path in sorted(SAMPLES.glob("*/*.jsonl")):
        first, *lines = [line for line in path.read_bytes().splitlines() if len(line) < 30_000]
        for start in range(0, len(lines), 10):
            yield b"\n".join([first, *lines[start : start + 12]])


def story_samples() -> Iterator[bytes]:
    from tests.support.sample_stories import worked_story
    from trajectories import api
    from trajectories.story import story_import

    project, story = fresh_project(), worked_story("full")
    story_import.save(project, story)
    api.remember(project, "Always pin the clock in tests")
    documents = [api.export(project, story.trajectory.id, name) for name in ("json", "atif")]
    for document in [*documents, api.capsule(project)]:
        yield json.dumps(json.loads(document)).encode()


def with_valid_checksum(data: bytes) -> bytes:
    """A capsule with a wrong checksum is not read any further."""
    from trajectories.lessons.capsule import _checksum

    with suppress(Exception):
        capsule = json.loads(data)
        return json.dumps(capsule | {"sha256": _checksum(capsule["contents"])}).encode()
    return data


def imported(name: str) -> Callable[[bytes], None]:
    def target(data: bytes) -> None:
        from trajectories import api
        from trajectories.importing import reading

        project, path = fresh_project(), Path("..", name)
        path.write_bytes(with_valid_checksum(data))
        explain, bugs = reading.cause_of, []
        # An import skips what it cannot read, so collect the errors behind that.
        reading.cause_of = lambda error: bugs.append(error) or explain(error)
        try:
            api.import_history(project, [path])
        finally:
            reading.cause_of = explain
        for error in bugs:
            if not isinstance(error, api.TrajectoryError):
                raise error
        read_back(project)

    return target


TARGETS = {
    "markers": (markers, texts),
    "relay": (relay, texts),
    "redaction": (redaction, texts),
    "payloads": (payloads, payload_samples),
    "transcripts": (imported("session.jsonl"), transcript_samples),
    "stories": (imported("story.json"), story_samples),
}


class Trial:
    def __init__(self, name: str, kept: Path) -> None:
        from trajectories import error_log

        self.name, self.kept, self.inputs, self.places = name, kept, 0, set()
        self.data = b""
        # A hook logs a bug and carries on.
        error_log.report = lambda _home, _doing, error: self.failed(error)

    def failed(self, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        place = (type(error), *((each.filename, each.lineno) for each in frames[-2:]))
        if place not in self.places:
            self.places.add(place)
            self.kept.mkdir(parents=True, exist_ok=True)
            path = self.kept / f"{self.name}-{len(self.places)}"
            path.write_bytes(self.data)
            print(path, "".join(traceback.format_exception(error, limit=-6)), flush=True)

    def run(self, data: bytes) -> None:
        self.inputs, self.data = self.inputs + 1, data
        try:
            TARGETS[self.name][0](data)
        except Exception as error:
            self.failed(error)

    def finish(self) -> None:
        print(f"{self.name}: {self.inputs:,} inputs, {len(self.places)} failures", flush=True)
        # libFuzzer would otherwise end the process itself, with its own code.
        os._exit(bool(self.places))


def guided(trial: Trial, samples: list[bytes], seed: int, deadline: float) -> None:
    import atheris

    def mutate(data: bytes, size: int, seed: int) -> bytes:
        rng = random.Random(seed)
        return atheris.Mutate(data, size) if rng.random() < 0.2 else changed(data, rng)[:size]

    def run(data: bytes) -> None:
        trial.run(data)
        if time.process_time() > deadline:
            trial.finish()

    corpus = Path("..", "corpus")
    corpus.mkdir()
    for number, sample in enumerate(samples):
        (corpus / str(number)).write_bytes(sample)
    longest = max(2 * max(map(len, samples)), 2000)
    options = [f"-seed={seed}", f"-max_len={longest}", "-verbosity=0", str(corpus)]
    atheris.Setup([sys.argv[0], *options], run, custom_mutator=mutate)
    atheris.Fuzz()


def fuzz(options: argparse.Namespace, folder: Path, kept: Path) -> None:
    from tests.support.repos import Repo

    env = scratch_environment(folder) | {"HF_HUB_OFFLINE": "1", "TRAJECTORY_WORKER": "off"}
    os.environ.clear()
    os.environ.update(env)
    os.chdir(Repo.create(folder / "shop").root)
    trial, samples = Trial(options.target, kept), list(TARGETS[options.target][1]())
    deadline, rng = time.process_time() + options.seconds, random.Random(options.seed)
    if is_guided(options):
        guided(trial, samples, options.seed, deadline)
    while trial.inputs < options.inputs if options.inputs else time.process_time() < deadline:
        trial.run(changed(changed(rng.choice(samples), rng), rng))
    trial.finish()


def is_guided(options: argparse.Namespace) -> bool:
    return not options.inputs and find_spec("atheris") is not None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=180, help="of processor time")
    parser.add_argument("--inputs", type=int, default=0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=Path("build/fuzz"), help="for failing inputs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if is_guided(options):
            import atheris

            atheris.instrument_imports(include=["trajectories"]).__enter__()
        fuzz(options, Path(folder).resolve(), options.keep.resolve())
    return 0


if __name__ == "__main__":
    sys.exit(main())
