"""Setting aside spool entries that cannot be recorded."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from trajectories.files import write_atomically
from trajectories.home import private_folder
from trajectories.redact import Redactor
from trajectories.spool import Entry

_KEPT = 100
#: Enough for the ids at the start of a payload. What follows may be a secret file's content,
#: which cannot be recognised in a payload that does not parse. The transcript supplies it.
_HEAD = 160


def folder(home: Path) -> Path:
    return home / "spool" / "rejected"


def set_aside(home: Path, path: str, entry: Entry | None, cause: str) -> None:
    lines = [cause]
    if entry:
        head = entry.payload[: _HEAD * 8].decode(errors="replace")
        lines += [f"{entry.agent} {entry.event}, {len(entry.payload)} bytes"]
        lines += [Redactor([]).text(head)[:_HEAD]]
    with suppress(OSError):
        private_folder(str(home), "spool", "rejected")
        write_atomically(folder(home) / f"{Path(path).stem}.txt", "\n".join(lines) + "\n", 0o600)
        for old in sorted(folder(home).iterdir())[:-_KEPT]:
            old.unlink()
    with suppress(OSError):
        Path(path).unlink()
