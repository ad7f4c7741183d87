"""Sessions that cannot be recorded until the privacy settings are fixed.

A payload must not wait unredacted for that. All that is kept is where the session's transcript is,
which supplies the record afterwards.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from trajectories import spool
from trajectories.files import write_atomically
from trajectories.home import private_folder
from trajectories.model import short_hash

#: An event that no agent has, which only makes its session and transcript known.
_EVENT = "held"


class _Place(msgspec.Struct, omit_defaults=True):
    """The fields of every agent's payloads that hold no text."""

    session_id: str
    transcript_path: str | None = None
    cwd: str | None = None


def _folder(home: Path) -> Path:
    return home / "spool" / "held"


def waiting(home: Path) -> list[Path]:
    return list(_folder(home).glob(f"*{spool.SUFFIX}"))


def hold(home: Path, path: str, entry: spool.Entry) -> None:
    """Replace a spool entry. However many a session sends, its latest alone is kept."""
    session = entry.payload.decode(errors="replace")
    if entry.event not in (spool.DISABLED, spool.OVERSIZED):
        try:
            place = msgspec.json.decode(entry.payload, type=_Place)
        except (ValueError, RecursionError):
            os.unlink(path)
            return
        session, entry.event, entry.payload = place.session_id, _EVENT, msgspec.json.encode(place)
    names = (short_hash(os.fsencode(entry.checkout.root).hex()), short_hash(session, entry.event))
    private_folder(str(home), "spool", "held")
    write_atomically(
        _folder(home) / f"{'-'.join(names)}{spool.SUFFIX}",
        spool.header(entry) + entry.payload,
        0o600,
    )
    os.unlink(path)


def release(home: Path, is_fixed: Callable[[spool.Entry], bool]) -> None:
    """Put back into the spool those of each checkout whose settings can be read again."""
    fixed: dict[str, bool] = {}
    for path in waiting(home):
        checkout = path.name.partition("-")[0]
        # Another process may be releasing it.
        with suppress(OSError, ValueError, KeyError):
            if fixed.get(checkout, True):
                entry = spool.read(str(path))
                fixed[checkout] = is_fixed(entry)
                if fixed[checkout]:
                    spool.write(str(home), entry)
                    path.unlink()
