"""Claude Code's existing transcripts, as a source of history."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from trajectories.home import user_folder
from trajectories.plugins import Site

from .transcripts import History


def _projects(site: Site) -> Path:
    config = site.env.get("CLAUDE_CONFIG_DIR") or Path(user_folder(site.env), ".claude")
    return Path(config, "projects")


class ClaudeCodeHistory(History):
    client = "claude-code"
    record_keys = (
        rb'"(?:parentUuid|leafUuid|isSidechain)"\s*:'
        rb'|"type"\s*:\s*"(?:queue-operation|file-history-snapshot|permission-mode|ai-title)"'
        rb'|"type"\s*:\s*"(?:user|assistant)"\s*,'
        # Gemini CLI's records can open alike, but have no `message`.
        rb'(?:\s*"(?:uuid|sessionId|timestamp)".*?)?\s*"message"\s*:'
    )
    resume_words = ["claude", "--resume"]

    def files(self, site: Site) -> Iterator[Path]:
        # A folder's name is a path with dashes for all punctuation, so it proves nothing.
        yield from _projects(site).glob("*/*.jsonl")
        yield from _projects(site).glob("*/*/subagents/**/agent-*.jsonl")

    def files_of(self, session: str, site: Site) -> Iterator[Path]:
        return filter(
            Path.is_file, (each / f"{session}.jsonl" for each in _projects(site).iterdir())
        )


source = ClaudeCodeHistory()
