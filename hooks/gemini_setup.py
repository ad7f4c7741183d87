"""Where Gemini CLI keeps hooks, skills and MCP servers."""

from __future__ import annotations

from pathlib import Path

from trajectories.home import user_folder
from trajectories.model import Finding
from trajectories.plugins import Scope, Site

from .command_lines import mcp_server
from .installer import SCOPES, BaseInstaller, set_server
from .settings_file import Edits, SettingsFile


class GeminiInstaller(BaseInstaller):
    name = "gemini"
    title = "Gemini CLI"
    events = {
        "SessionStart": "session-start",
        "BeforeAgent": "user-prompt-submit",
        "AfterTool": "post-tool-use",
        "AfterAgent": "stop",
        "SessionEnd": "session-end",
    }
    comments = True

    def timeout(self, event: str) -> int:
        return super().timeout(event) * 1000

    def folder(self, site: Site, scope: Scope) -> Path:
        """Gemini CLI reads only the folder that it starts in."""
        return site.root

    def hooks_file(self, site: Site, scope: Scope) -> Path:
        user = site.env.get("GEMINI_CLI_HOME") or user_folder(site.env)
        return Path(user if scope == "user" else site.root, ".gemini", "settings.json")

    def skills_folder(self, site: Site, scope: Scope) -> Path:
        return self.hooks_file(site, scope).with_name("skills")

    def register(self, site: Site, scope: Scope, file: SettingsFile, wanted: bool) -> Edits:
        # A shared file must not keep the path that a personal installation put there.
        set_server(file, ("mcpServers",), mcp_server() if wanted and scope != "shared" else None)
        return {}

    def other_checks(self, site: Site) -> list[Finding]:
        for file in (self.load(site, scope) for scope in SCOPES):
            if file.table("hooksConfig").get("enabled") is False:
                fix = 'Remove "enabled" from its "hooksConfig".'
                return [Finding(False, f"{file.path} turns off every hook.", fix)]
        if self.is_installed(site, "user"):
            return []
        text = "Gemini CLI reads these settings only when it starts in this folder, and trusts it."
        fix = f"For subfolders and worktrees, run {self.init_command('user')}."
        return [Finding(True, text, fix)]


installer = GeminiInstaller()
