"""What holds for every transcript and payload, however it is cut or damaged."""

import json
import os
import random
from contextlib import suppress

import msgspec
import pytest

from tests.support.transcripts import SAMPLES, append, follow, hook, latest_by_key, whole
from trajectories.errors import BadInput
from trajectories.sightings import Cursor

FILES = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("*/*.jsonl"))
#: Raise it to fuzz.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "20"))
ODD = [None, True, -1, 1.5, 1e308, 10**30, "", "REDACTED", "\ud83d\0", "x" * 300, [], [[1]], {}]


def damaged(value, rng):
    """The same JSON with one part of it swapped for something odd."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD)
    copy = value.copy()
    key = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = damaged(copy[key], rng)
    return copy


def in_pieces(client, path, data, rng):
    cursor, found = Cursor(), []
    cuts = sorted(rng.randrange(len(data)) for _ in range(rng.choice([1, 5, 60])))
    for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
        found += follow(client, append(path, data[start:end]), cursor)
    return found


@pytest.mark.parametrize("name", FILES)
def test_any_split_into_reads_gives_the_same_sightings(name, tmp_path):
    client, data = name.split(os.sep)[0], (SAMPLES / name).read_bytes()
    expected = latest_by_key(whole(client, SAMPLES / name))
    for seed in range(ROUNDS):
        path = tmp_path / "session.jsonl"
        assert latest_by_key(in_pieces(client, path, data, random.Random(seed))) == expected, seed
        path.unlink()


@pytest.mark.parametrize("name", FILES)
def test_line_endings_and_blank_lines_change_nothing(name, tmp_path):
    client, data = name.split(os.sep)[0], (SAMPLES / name).read_bytes()
    saved = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n \r\n").rstrip()
    assert whole(client, append(tmp_path / "saved.jsonl", saved)) == whole(client, SAMPLES / name)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_transcript_gives_only_well_formed_items(name, tmp_path):
    client, lines = name.split(os.sep)[0], (SAMPLES / name).read_bytes().splitlines(keepends=True)
    for seed in range(ROUNDS):
        rng, path, changed = random.Random(seed), tmp_path / "session.jsonl", []
        for line in lines:
            cut = line[: rng.randrange(len(line))] + rng.randbytes(3) + b"\n"
            odd = json.dumps(damaged(json.loads(line), rng)).encode() + b"\n"
            changed.append(rng.choice([line, line, line, odd, odd, odd, cut, rng.choice(lines)]))
        for item in in_pieces(client, path, b"".join(changed), rng) + whole(client, path):
            assert msgspec.json.decode(msgspec.json.encode(item), type=type(item)) == item, seed
        path.unlink()


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_a_damaged_payload_is_understood_or_refused(client, monkeypatch):
    monkeypatch.chdir(SAMPLES / client)
    payloads = json.loads((SAMPLES / client / "payloads.json").read_text())
    rng, understood = random.Random(0), 0
    for payload in list(payloads.values() if isinstance(payloads, dict) else payloads) * ROUNDS:
        key = rng.choice([key for key in payload if key != "hook_event_name"])
        with suppress(BadInput):
            found = hook(client, payload | {key: damaged(payload[key], rng)})
            for item in found.sightings:
                assert msgspec.json.decode(msgspec.json.encode(item), type=type(item)) == item
            for name in found.transcripts:
                follow(client, SAMPLES / client / name, Cursor())
            understood += 1
    assert understood
