"""Whether the files that a lesson is about are still what they were."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from trajectories.lessons.model import Files

_SAMPLE = 16
_BYTES_READ = 256 << 10
#: A file is rewritten when less than this share of its sampled lines is left.
_LEFT = 0.3


@lru_cache(maxsize=64)
def _hashed(path: Path, _version: tuple[int, int]) -> frozenset[int]:
    with path.open("rb") as file:
        lines = file.read(_BYTES_READ).splitlines()
    # Too few bits to give a line away. Braces and blank lines outlive any rewrite.
    return frozenset(zlib.crc32(text) & 0x3FFFF for line in lines if len(text := line.strip()) > 3)


def _lines(path: Path) -> frozenset[int] | None:
    try:
        info = os.stat(path)
        is_file = stat.S_ISREG(info.st_mode)
        return _hashed(path, (info.st_mtime_ns, info.st_size)) if is_file else frozenset()
    except (OSError, ValueError):
        return None


def sampled(root: Path, paths: Iterable[str]) -> Files:
    return {path: sorted(_lines(root / path) or ())[:_SAMPLE] for path in paths}


def stale(root: Path, files: Files) -> list[str]:
    found = []
    for path, sample in files.items():
        lines = _lines(root / path)
        if lines is None or len(lines.intersection(sample)) < _LEFT * len(sample):
            found.append(path)
    return found
