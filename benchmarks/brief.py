"""Does the brief name the files that the agent is about to edit?

    python benchmarks/brief.py TRANSCRIPTS [--show 20]

Each transcript under TRANSCRIPTS is cut at every tenth tool call. Of the files that the agent edits
in its next 20 calls and had already touched, this counts those that the brief names.
`--show` prints the briefs at that many cuts, evenly spread, each with what the agent did next.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from trajectories import api, plugins
from trajectories.ingest import transcripts
from trajectories.model import Event
from trajectories.parse.observations import Observation
from trajectories.plugins import Selection
from trajectories.sightings import Sighting

EVERY, AHEAD, LAST_FEW = 10, 20, 5
HEAD_BYTES = 64 * 1024


@dataclass
class Cut:
    name: str
    brief: str
    past: list[Event]
    future: list[Event]

    @property
    def wanted(self) -> set[str]:
        touched = {path for call in self.past for path in call.files}
        return touched & {path for call in self.future for path in call.raw.get("changed", ())}

    @property
    def paths(self) -> list[str]:
        section = self.brief.partition("Files in play:\n")[2].partition("\n\n")[0]
        return [
            path for line in section.splitlines() for path in line.partition(": ")[2].split(", ")
        ]


def observations(path: Path, project: api.Project) -> list[Observation]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    for name in plugins.names("agent"):
        if plugins.source(name).recognises(path, head):
            items = plugins.source(name).read(str(path), project.site, Selection())
            sightings = (item for item in items if isinstance(item, Sighting))
            return list(filter(None, map(transcripts.observer(project).observe, sightings)))
    return []


def cuts(path: Path, scratch: Path) -> Iterator[Cut]:
    (scratch / "work").mkdir()
    env = {"HOME": str(scratch), "TRAJECTORY_HOME": str(scratch / "data")}
    project = api.open_project(scratch / "work", env | {"TRAJECTORY_SEARCH_MODEL": "off"})
    seen = observations(path, project)
    ends = {
        each.events[0].id: i for i, each in enumerate(seen) if each.events and each.events[0].kind
    }
    places = sorted(ends.values())
    calls = [seen[place].events[0] for place in places]
    done = 0
    for count in range(EVERY, len(calls), EVERY):
        transcripts.record_observations(project, seen[done : places[count - 1] + 1])
        done = places[count - 1] + 1
        brief = api.brief(project, api.find(project, calls[count - 1].trajectory).id)
        yield Cut(
            f"{path.name} at call {count}", brief, calls[:count], calls[count : count + AHEAD]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--show", type=int, default=0)
    options = parser.parse_args()
    found: list[Cut] = []
    for path in sorted(each for each in options.transcripts.rglob("*") if each.is_file()):
        with tempfile.TemporaryDirectory() as scratch:
            found += cuts(path, Path(os.path.realpath(scratch)))
    for index in range(options.show):
        cut = found[index * len(found) // options.show]
        following = "\n".join(f"  {call.content}" for call in cut.future[:3])
        print(f"===== {cut.name}\n{cut.brief}\n----- next:\n{following}\n")
    wanted = sum(len(cut.wanted) for cut in found)
    named = sum(len(cut.wanted.intersection(cut.paths)) for cut in found)
    last_few = sum(
        len(cut.wanted & {path for call in cut.past[-LAST_FEW:] for path in call.files})
        for cut in found
    )
    print(f"{len(found)} cuts, {wanted} files edited again")
    print(
        f"named by the brief: {named / wanted:.1%}; by the last five calls: {last_few / wanted:.1%}"
    )
    print(f"most characters of paths: {max(len(', '.join(cut.paths)) for cut in found)}")
    print(f"longest brief: {max(len(cut.brief) for cut in found)}")


if __name__ == "__main__":
    main()
