"""Finding the files of `trail` (agent-trajectories), in any layout, and our own JSON exports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from trajectories.errors import BadInput
from trajectories.model import Story
from trajectories.plugins import Selection, Site
from trajectories.sightings import Skipped

from .json_files import documents, json_head
from .selection import is_selected
from .trail_record import TrailParser

_ROOTS = (".agentworkforce/trajectories", ".trajectories")
_BOOKKEEPING = re.compile(r"index\.json|(traj_\w+\.)?compaction\.json|traj_\w+\.trace\.json")
_OPENS_WITH_ID = re.compile(r'[\s\[]*\{\s*"id"\s*:\s*"(traj|compact)_')
_COMPACTED = "A summary that `trail compact` made of other trajectories. Import those."


def _is_bookkeeping(path: Path, head: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(path.name)) and '"traject' in head


class Trail:
    def discover(self, site: Site) -> list[str]:
        folders = {root / name: None for root in (site.root, site.main) for name in _ROOTS}
        return [str(folder) for folder in folders if folder.is_dir()]

    def recognises(self, path: Path, head: bytes) -> bool:
        start = json_head(path, head)
        if _OPENS_WITH_ID.match(start) or _is_bookkeeping(path, start):
            return True
        keys = set(re.findall(r'"(\w+)"\s*:', start))
        another_format = path.suffix == ".jsonl" or keys & {"step_id", "sessionId"}
        ours = "startedAt" in keys and keys & {"chapters", "task"}
        return bool(ours) and not another_format

    def read(self, location: str, site: Site, selection: Selection) -> Iterator[Story | Skipped]:
        place = Path(location)
        for path in sorted(place.rglob("*.[jJ][sS][oO][nN]")) if place.is_dir() else [place]:
            for item in _read_file(path):
                if isinstance(item, Skipped) or is_selected(item, selection):
                    yield item


def _read_file(path: Path) -> Iterator[Story | Skipped]:
    for document in documents(path):
        if isinstance(document, Skipped):
            yield document
        elif "sourceTrajectories" in document:
            yield Skipped(str(path), None, _COMPACTED)
        elif "chapters" in document or not _BOOKKEEPING.fullmatch(path.name):
            try:
                parser = TrailParser(document)
                yield parser.story()
                yield from (Skipped(str(path), None, cause) for cause in parser.problems)
            except BadInput as error:
                yield Skipped(str(path), None, str(error))


source = Trail()
