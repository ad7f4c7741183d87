"""Codex CLI's existing rollouts, as a source of history."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from trajectories.home import user_folder
from trajectories.plugins import Site

from .transcripts import History


def _home(site: Site) -> Path:
    return Path(site.env.get("CODEX_HOME") or Path(user_folder(site.env), ".codex"))


class CodexHistory(History):
    client = "codex"
    record_keys = (
        rb'"type"\s*:\s*"(?:session_meta|response_item|event_msg|turn_context)"'
        rb'|"record_type"\s*:\s*"state"|\A(?=.*"timestamp"\s*:).*"instructions"\s*:'
    )
    resume_words = ["codex", "resume"]

    def files(self, site: Site) -> Iterator[Path]:
        for folder in ("sessions", "archived_sessions"):
            yield from (_home(site) / folder).rglob("rollout-*.jsonl*")

    def files_of(self, session: str, site: Site) -> Iterator[Path]:
        return _home(site).glob(f"sessions/*/*/*/rollout-*-{session}.jsonl*")

    def recognises(self, path: Path, head: bytes) -> bool:
        return path.name.endswith(".jsonl.zst") or super().recognises(path, head)


source = CodexHistory()
