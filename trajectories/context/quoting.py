"""How recorded text is shown to an agent, so that it cannot pass for an instruction of ours."""

from __future__ import annotations

from trajectories.store.record import encode
from trajectories.text import one_line


def quoted(text: str, limit: int) -> str:
    """One line of at most `limit` characters, as a JSON string, so it cannot close its quotes."""
    return encode(one_line(text, limit))


def quoted_ends(text: str, limit: int) -> str:
    """Without its middle: a long reply starts with what was done, and ends with what is next."""
    flat = " ".join(text.split())
    if len(flat) > limit:
        flat = f"{one_line(flat, limit // 2)} {flat[-limit // 2 :].partition(' ')[2]}"
    return quoted(flat, limit + 2)


def quoted_block(text: str) -> str:
    """For a message, which keeps its lines."""
    return "\n".join(f"> {line}" for line in text.splitlines())
