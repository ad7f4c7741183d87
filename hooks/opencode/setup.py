"""Where OpenCode keeps plug-ins and skills. Our plug-in adds the MCP server as it loads."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from trajectories.errors import BadSettings
from trajectories.home import user_folder
from trajectories.model import Finding
from trajectories.plugins import Scope, Site

from .. import command_lines
from ..installer import SCOPES, FileInstaller
from ..settings_file import Edits, read_text

_SIGNATURE = "// Written by `trajectory init`"
_UNFILLED = "const INSTALLED = {}"


def _plugin(scope: Scope) -> str:
    installed = {"hook": ["trajectory"]}
    if scope != "shared":
        server = command_lines.mcp_server()
        mcp = [server["command"], *server["args"]]
        installed = {"hook": command_lines.fast_words(), "mcp": mcp}
    text = Path(__file__).with_name("plugin.js").read_text(encoding="utf-8")
    return text.replace(_UNFILLED, f"const INSTALLED = {json.dumps(installed)}")


class OpenCodeInstaller(FileInstaller):
    name = "opencode"
    title = "OpenCode"

    def folder(self, site: Site, scope: Scope) -> Path:
        """OpenCode looks no higher than the worktree that it starts in."""
        return site.root

    def _settings(self, site: Site, scope: Scope) -> Path:
        if scope != "user":
            return site.root / ".opencode"
        config = site.env.get("XDG_CONFIG_HOME") or Path(user_folder(site.env), ".config")
        return Path(config, "opencode")

    def hooks_file(self, site: Site, scope: Scope) -> Path:
        name = "trajectory-local.js" if scope == "local" else "trajectory.js"
        return self._settings(site, scope) / "plugins" / name

    def skills_folder(self, site: Site, scope: Scope) -> Path:
        return self._settings(site, scope) / "skills"

    def is_installed(self, site: Site, scope: Scope) -> bool:
        path = self.hooks_file(site, scope)
        return path.is_file() and _SIGNATURE.encode() in path.read_bytes()

    def wiring(self, site: Site, scope: Scope, *, wanted: bool) -> Edits:
        path = self.hooks_file(site, scope)
        if not wanted:
            return {path: None} if self.is_installed(site, scope) else {}
        if path.exists() and not self.is_installed(site, scope):
            raise BadSettings(f"{path} was not written by `trajectory init`. Rename it first.")
        return {path: _plugin(scope)}

    def _scopes(self, site: Site) -> list[Scope]:
        return [scope for scope in SCOPES if self.is_installed(site, scope)]

    def _is_current(self, site: Site, scope: Scope) -> bool:
        """Git may have changed the line ends of a shared one."""
        found = read_text(self.hooks_file(site, scope)).lstrip("\ufeff")
        return found.splitlines() == _plugin(scope).splitlines()

    def commands(self, site: Site) -> dict[str, list[str]]:
        """The plug-in needs no shell, so this is the line that does what it does."""
        lines = [
            command_lines.hook_line("session-end", self.name, shared=scope == "shared")
            for scope in self._scopes(site)
            if self._is_current(site, scope)
        ]
        return {"dispose": lines} if lines else {}

    def _findings(self, site: Site) -> Iterator[Finding]:
        scopes = self._scopes(site)
        for scope in scopes:
            path = self.hooks_file(site, scope)
            if not self._is_current(site, scope):
                text = f"{path} is from another version or installation of trajectory."
                yield Finding(False, text, f"Run {self.init_command(scope)} again.")
            elif scopes == ["shared"] and not shutil.which("trajectory", path=site.env.get("PATH")):
                text = f"The shared plug-in {path} does nothing: `trajectory` is not on PATH."
                yield Finding(False, text, f"Put it on PATH, or run {self.init_command('local')}.")
            else:
                yield Finding(True, f"{self.title} is wired in {path}.")

    def check(self, site: Site) -> list[Finding]:
        return list(self._findings(site))


installer = OpenCodeInstaller()
