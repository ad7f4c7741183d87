"""Capsules, as `export --format capsule` writes them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from trajectories.errors import BadInput
from trajectories.plugins import Item, Selection, Site

from .json_files import LIMIT_MIB

_FORMAT = re.compile(rb'"format"\s*:\s*"trajectory-capsule"')


class Capsule:
    def discover(self, site: Site) -> list[str]:
        return []

    def recognises(self, path: Path, head: bytes) -> bool:
        return bool(_FORMAT.search(head[:200]))

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Item]:
        from trajectories.lessons.capsule import unpack

        if Path(location).stat().st_size > LIMIT_MIB << 20:
            raise BadInput(
                f"It is over {LIMIT_MIB} MiB. Export it in parts, with --tag or --since."
            )
        return unpack(Path(location))


source = Capsule()
