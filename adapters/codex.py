"""Codex CLI's existing rollouts, as a source of history."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from trajectories.home import user_folder
from trajectories.plugins import Site

from .transcripts import History


class CodexHistory(History):
    client = "codex"
    record_keys = (
        rb'"type"\s*:\s*"(?:session_meta|response_item|event_msg|turn_context)"'
        rb'|"record_type"\s*:\s*"state"|\A(?=.*"timestamp"\s*:).*"instructions"\s*:'
    )

    def files(self, site: Site) -> Iterator[Path]:
        home = Path(site.env.get("CODEX_HOME") or Path(user_folder(site.env), ".codex"))
        for folder in ("sessions", "archived_sessions"):
            yield from (home / folder).rglob("rollout-*.jsonl*")

    def recognises(self, path: Path, head: bytes) -> bool:
        return path.name.endswith(".jsonl.zst") or super().recognises(path, head)


source = CodexHistory()
