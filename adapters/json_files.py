"""Reading the JSON files that people and other tools wrote."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from trajectories.model import Json
from trajectories.parse.coerce import items, mapping
from trajectories.sightings import Skipped

LIMIT_MIB = 256
_NOT_SPACE = re.compile(r"\S")
#: JavaScript writes half a pair when it cuts a string, and nothing can store that.
_SURROGATES = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
_decode_first = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode


def head_text(head: bytes) -> str:
    return head.decode(json.detect_encoding(head), "replace").lstrip()


def json_head(path: Path, head: bytes) -> str:
    """Nothing unless it is meant as one JSON document. A broken one is read, to name its fault."""
    start = head_text(head)
    return start if path.suffix.lower() == ".json" or start.startswith(("{", "[")) else ""


def documents(path: Path) -> Iterator[Json | Skipped]:
    """The objects in a file: one, several in a row, or an array of them."""
    position = 0
    try:
        if not path.is_file() or path.stat().st_size > LIMIT_MIB << 20:
            yield Skipped(str(path), None, f"It is not a file of at most {LIMIT_MIB} MiB.")
            return
        data = path.read_bytes()
        source = data.decode(json.detect_encoding(data)).rstrip()
        source = _SURROGATES.sub(lambda found: r"\ufffd" if found[1] else found[0], source)
        while not position or position < len(source):
            start = found.start() if (found := _NOT_SPACE.search(source, position)) else 0
            if not source.startswith(("{", "["), start):
                raise json.JSONDecodeError("it must be an object", source, start)
            value, position = _decode_first(source, start)
            for each in items(value):
                yield mapping(each) or Skipped(str(path), None, "It holds no fields.")
    except json.JSONDecodeError as error:
        cause = "Stray text follows the JSON" if position else f"Broken JSON: {error.msg}"
        yield Skipped(str(path), error.lineno, f"{cause.removesuffix(' at')}.")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        yield Skipped(str(path), line, "It is not UTF-8. Save it as UTF-8.")
    except (RecursionError, ValueError):
        yield Skipped(str(path), None, "It is nested too deeply, or holds a huge number.")
    except OSError as error:
        yield Skipped(str(path), None, f"{error.strerror}.")
