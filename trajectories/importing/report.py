"""How far an import has come, and what it did."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from trajectories.sightings import Skipped
from trajectories.store import upkeep
from trajectories.store.log import Store
from trajectories.text import count


class Report(Struct):
    """Events are what is counted. A trajectory in a file counts as one more."""

    files: int = 0
    files_read: int = 0
    bytes: int = 0
    bytes_read: int = 0
    added: int = 0
    known: int = 0
    #: Forgotten, excluded, or from a session that was not to be recorded.
    left_out: int = 0
    skipped: list[Skipped] = []
    #: How many are new.
    trajectories: int = 0
    #: Of what was added, how many are proposed lessons.
    proposals: int = 0
    interrupted: bool = False

    def tally(self, store: Store, ids: Iterable[str], began: int, before: int) -> None:
        """Count events just offered to a log that ended at `before`, and earlier at `began`.

        One that this import has already added, such as a fork's, is not counted again.
        """
        offered = set(ids)
        positions = upkeep.log_positions(store, offered)
        self.added += sum(n > before for n in positions)
        self.known += sum(n <= began for n in positions)
        self.left_out += len(offered) - len(positions)

    @property
    def summary(self) -> str:
        counts = (
            f"{self.added:,} added, {self.known:,} already known, {len(self.skipped):,} skipped"
        )
        if self.left_out:
            counts += f", {self.left_out:,} left out as excluded or forgotten"
        if self.trajectories:
            counts += f". {count(self.trajectories, 'new trajectory', 'new trajectories')}"
        return f"Read {count(self.files_read, 'file')}: {counts}."
