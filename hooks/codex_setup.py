"""Where Codex CLI keeps hooks, skills and MCP servers."""

from __future__ import annotations

from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from trajectories.errors import BadSettings
from trajectories.git.queries import is_tracked
from trajectories.home import user_folder
from trajectories.model import Finding
from trajectories.plugins import Scope, Site
from trajectories.settings import read_file

from .command_lines import is_our_server, mcp_server
from .installer import SERVER, BaseInstaller
from .settings_file import BOM, Edits, SettingsFile, read_text

#: Codex gives a server only the variables that it is told to.
_PASSED_ON = ["TRAJECTORY_HOME", "XDG_DATA_HOME"]


def _with_server(path: Path, wanted: bool) -> str | None:
    found = read_text(path)
    try:
        config = tomlkit.parse(found.removeprefix(BOM))
    except TOMLKitError as error:
        raise BadSettings(f"{path} is not valid TOML: {error}. Fix it first.") from error
    servers = config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
    if not isinstance(servers, dict):
        raise BadSettings(f"In {path}, mcp_servers must be a table. Fix it first.")
    if not is_our_server(servers[SERVER]) if SERVER in servers else not wanted:
        return found
    if not wanted:
        del servers[SERVER]
    elif SERVER in servers:
        servers[SERVER]["command"] = mcp_server()["command"]
    else:
        servers[SERVER] = {**mcp_server(), "env_vars": _PASSED_ON}
    text = tomlkit.dumps(config).replace("\r\n", "\n").rstrip("\n") + "\n"
    if not text.strip() and not path.is_symlink():
        return None
    bom = BOM if found.startswith(BOM) else ""
    return bom + (text.replace("\n", "\r\n") if "\r\n" in found else text)


class CodexInstaller(BaseInstaller):
    name = "codex"
    title = "Codex"
    events = {
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt-submit",
        "PostToolUse": "post-tool-use",
        "SubagentStart": "subagent-start",
        "SubagentStop": "subagent-stop",
        "Stop": "stop",
        "SessionEnd": "session-end",
    }

    def timeout(self, event: str) -> int:
        # Codex allows SessionEnd no more.
        return 3 if event == "SessionEnd" else super().timeout(event)

    def hooks_file(self, site: Site, scope: Scope) -> Path:
        if scope != "user":
            return self.folder(site, scope) / ".codex" / "hooks.json"
        chosen = site.env.get("CODEX_HOME")
        return Path(chosen or Path(user_folder(site.env), ".codex"), "hooks.json")

    def skills_folder(self, site: Site, scope: Scope) -> Path:
        return self.hooks_file(site, scope).with_name("skills")

    def register(self, site: Site, scope: Scope, file: SettingsFile, wanted: bool) -> Edits:
        config = file.path.with_name("config.toml")
        if scope == "shared" or (scope == "local" and is_tracked(config)):
            return {}
        return {config: _with_server(config, wanted)}

    def other_checks(self, site: Site) -> list[Finding]:
        for scope in ("local", "user"):
            config = self.hooks_file(site, scope).with_name("config.toml")
            features = read_file(config).get("features")
            if isinstance(features, dict) and features.get("hooks") is False:
                fix = "Remove `hooks = false` from its [features]."
                return [Finding(False, f"{config} turns off every hook.", fix)]
        text = "Codex runs only hooks that you have approved."
        findings = [Finding(True, text, "Trust the project, and approve them once with /hooks.")]
        if not self.is_installed(site, "user"):
            text = "In a worktree Codex runs the main checkout's hooks only if it finds `.codex`."
            fix = f"Make that folder in each worktree, or run {self.init_command('user')}."
            findings.append(Finding((site.root / ".codex").is_dir(), text, fix))
        return findings


installer = CodexInstaller()
