"""Whether the files that a lesson is about are still what they were."""

from __future__ import annotations

import os
import stat
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from trajectories.lessons.model import Files

_SAMPLE = 16
_BYTES_READ = 256 << 10
#: A file is rewritten when less than this share of its sampled lines is left.
_LEFT = 0.3


@lru_cache(maxsize=1024)
def _hashed(path: Path, _version: tuple[int, int]) -> Sequence[int]:
    """In order. An array is a twentieth of a set's size, so the files of all lessons fit."""
    with path.open("rb") as file:
        lines = file.read(_BYTES_READ).splitlines()
    # Too few bits to give a line away. Braces and blank lines outlive any rewrite.
    hashes = {zlib.crc32(text) & 0x3FFFF for text in map(bytes.strip, lines) if len(text) > 3}
    return array("I", sorted(hashes))


def _lines(path: Path) -> Sequence[int] | None:
    try:
        info = os.stat(path)
        is_file = stat.S_ISREG(info.st_mode)
        return _hashed(path, (info.st_mtime_ns, info.st_size)) if is_file else ()
    except (OSError, ValueError):
        return None


def sampled(root: Path, paths: Iterable[str]) -> Files:
    return {path: list((_lines(root / path) or ())[:_SAMPLE]) for path in paths}


def _left_of(sample: list[int], lines: Sequence[int]) -> int:
    return sum(bisect_right(lines, each) - bisect_left(lines, each) for each in set(sample))


def stale(root: Path, files: Files) -> list[str]:
    found = []
    for path, sample in files.items():
        lines = _lines(root / path)
        if lines is None or _left_of(sample, lines) < _LEFT * len(sample):
            found.append(path)
    return found
