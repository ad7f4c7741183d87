"""The folder where hooks leave payloads. Every hook calls this, so it imports next to nothing.

An entry is a header of NUL-separated fields, a blank field, then the payload as it came. Its name
starts with the time in nanoseconds, so names sort in the order that things happened.
"""

import os

from trajectories.git.checkout import Checkout
from trajectories.home import private_folder, private_opener

SUFFIX = ".hook"
#: In place of an event's name, when the entry holds only the session's id.
DISABLED, OVERSIZED = "disabled", "oversized"
_END_OF_HEADER = b"\0\0"


class Entry:
    """A payload, stamped with when and where it was sent."""

    __slots__ = ("agent", "checkout", "env", "event", "payload", "time_ns")

    def __init__(
        self,
        time_ns: int,
        agent: str,
        event: str,
        checkout: Checkout,
        env: dict[str, str],
        payload: bytes,
    ) -> None:
        self.time_ns = time_ns
        self.agent = agent
        self.event = event
        self.checkout = checkout
        #: Only the variables that shape recording. Never the whole environment.
        self.env = env
        self.payload = payload

    @property
    def ts(self) -> int:
        return self.time_ns // 1_000_000


def header(entry: Entry) -> bytes:
    fields = [f"time={entry.time_ns}", f"agent={entry.agent}", f"event={entry.event}"]
    fields += [f"{name}={getattr(entry.checkout, name)}" for name in Checkout.__slots__]
    fields += [f"${name}={value}" for name, value in entry.env.items()]
    return os.fsencode("\0".join(fields)) + _END_OF_HEADER


def write(home: str, entry: Entry) -> str:
    """Store an entry whole or not at all, and return its path."""
    stem = os.path.join(private_folder(home, "spool"), f"{entry.time_ns:020}-{os.urandom(4).hex()}")
    partial = stem + ".part"
    try:
        with open(partial, "xb", opener=private_opener) as file:
            file.write(header(entry))
            file.write(entry.payload)
        os.replace(partial, stem + SUFFIX)
    except OSError:
        if os.path.exists(partial):
            os.unlink(partial)
        raise
    return stem + SUFFIX


def read_parts(path: str) -> tuple[dict[str, str], dict[str, str], bytes]:
    """A file's fields, its variables and its payload."""
    with open(path, "rb") as file:
        header, payload = file.read().split(_END_OF_HEADER, 1)
    fields = dict(field.split("=", 1) for field in os.fsdecode(header).split("\0"))
    env = {name[1:]: value for name, value in fields.items() if name.startswith("$")}
    return fields, env, payload


def read(path: str) -> Entry:
    """Raises `ValueError` or `KeyError` for a file that is no entry."""
    fields, env, payload = read_parts(path)
    checkout = Checkout(
        fields["root"],
        fields["git_dir"],
        fields["common_dir"],
        fields["branch"],
        fields["head"],
        int(fields["reflog_size"]),
    )
    return Entry(int(fields["time"]), fields["agent"], fields["event"], checkout, env, payload)


def waiting(home: str) -> list[str]:
    """The paths of all entries, oldest first."""
    folder = os.path.join(home, "spool")
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        return []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(SUFFIX)]
