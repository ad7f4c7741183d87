"""Where Claude Code keeps hooks, skills and MCP servers."""

from __future__ import annotations

import shlex
from contextlib import suppress
from pathlib import Path

from trajectories.errors import BadSettings
from trajectories.home import data_folder, user_folder
from trajectories.model import Finding
from trajectories.plugins import Scope, Site

from .command_lines import mcp_server
from .installer import SCOPES, BaseInstaller, set_server
from .settings_file import Edits, SettingsFile, read_text

#: Its name as a plug-in, and that of its marketplace.
PLUGIN = "trajectory"
_PLUGIN_ID = f"{PLUGIN}@{PLUGIN}"


class ClaudeCodeInstaller(BaseInstaller):
    name = "claude-code"
    title = "Claude Code"
    events = {
        "SessionStart": "session-start",
        "UserPromptSubmit": "user-prompt-submit",
        "PostToolUse": "post-tool-use",
        "PostToolUseFailure": "post-tool-use-failure",
        "SubagentStart": "subagent-start",
        "SubagentStop": "subagent-stop",
        "Stop": "stop",
        "StopFailure": "stop-failure",
        "Interrupt": "interrupt",
        "SessionEnd": "session-end",
    }

    def _config(self, site: Site, scope: Scope) -> Path:
        if scope != "user":
            return self.folder(site, scope) / ".claude"
        return Path(site.env.get("CLAUDE_CONFIG_DIR") or Path(user_folder(site.env), ".claude"))

    def hooks_file(self, site: Site, scope: Scope) -> Path:
        name = "settings.local.json" if scope == "local" else "settings.json"
        return self._config(site, scope) / name

    def skills_folder(self, site: Site, scope: Scope) -> Path:
        return self._config(site, scope) / "skills"

    def register(self, site: Site, scope: Scope, file: SettingsFile, wanted: bool) -> Edits:
        """Where `claude mcp add` would. A committed `.mcp.json` would prompt every teammate."""
        keys: tuple[str, ...] = ("mcpServers",)
        if scope != "user":
            if not wanted and self.is_installed(site, "shared" if scope == "local" else "local"):
                return {}
            keys = ("projects", site.main.as_posix(), *keys)
        folder = site.env.get("CLAUDE_CONFIG_DIR") or user_folder(site.env)
        state = SettingsFile(Path(folder, ".claude.json"))
        set_server(state, keys, {"type": "stdio", **mcp_server()} if wanted else None)
        return {state.path: state.edited()}

    def _plugin_data(self, site: Site) -> Path | None:
        """The folder where plugin/build.sh builds, if the plug-in is enabled here."""
        for scope in SCOPES:
            with suppress(BadSettings):
                enabled = self.load(site, scope).table("enabledPlugins").get(_PLUGIN_ID)
                if enabled is not None:
                    data = self._config(site, "user") / "plugins" / "data"
                    return data / _PLUGIN_ID.replace("@", "-") if enabled else None
        return None

    def commands(self, site: Site) -> dict[str, list[str]]:
        found = super().commands(site)
        if (data := self._plugin_data(site)) and (program := data / "bin" / PLUGIN).exists():
            for event, ours in self.events.items():
                found.setdefault(event, []).append(f"{shlex.quote(str(program))} hook:{ours}")
        return found

    def check(self, site: Site) -> list[Finding]:
        findings, data = super().check(site), self._plugin_data(site)
        if data is None:
            return findings
        if failure := read_text(data / "failed").strip():
            text = "The Claude Code plug-in could not be set up or updated."
            own = Finding(False, text, f"{failure} Then start a session.")
        elif findings:
            advice = f"Hooks are faster with one: run `claude plugin uninstall {_PLUGIN_ID}`."
            own = Finding(True, "The Claude Code plug-in records here too.", advice)
        else:
            own = Finding(True, "The Claude Code plug-in is enabled.")
        return [*(findings or self.other_checks(site)), own]

    def other_checks(self, site: Site) -> list[Finding]:
        files = [self.load(site, scope) for scope in SCOPES]
        findings = []
        # The first scope that has a setting decides.
        switch = next((file for file in files if "disableAllHooks" in file.data), None)
        if switch and switch.data["disableAllHooks"]:
            text = f"{switch.path} turns off every hook."
            findings.append(Finding(False, text, 'Remove "disableAllHooks" from it.'))
        override = next((file for file in files if "TRAJECTORY_HOME" in file.table("env")), None)
        if override:
            theirs = data_folder(
                {**site.env, "TRAJECTORY_HOME": str(override.data["env"]["TRAJECTORY_HOME"])}
            )
            if theirs != data_folder(site.env):
                text = (
                    f"{override.path} makes hooks record into {theirs}, which commands do not read."
                )
                findings.append(Finding(False, text, "Set the same TRAJECTORY_HOME in your shell."))
        return findings + _sandbox_findings(site, files)


def _sandbox_findings(site: Site, files: list[SettingsFile]) -> list[Finding]:
    """The first scope that sets `enabled` decides, and the lists of all scopes add up."""
    tables = [file.table("sandbox") for file in files]
    if not next((table["enabled"] for table in tables if "enabled" in table), False):
        return []
    home = Path(data_folder(site.env))
    for file in files:
        for folder in file.table("sandbox", "filesystem").get("allowWrite") or ():
            # It is spelled as TRAJECTORY_HOME may be, or with a doubled first slash.
            spelled = str(folder).replace("//", "/").removesuffix("/**")
            if spelled and home.is_relative_to(
                data_folder({**site.env, "TRAJECTORY_HOME": spelled})
            ):
                return []
    text = "In Claude Code's sandbox the agent's commands cannot record. Its MCP tools can."
    return [Finding(True, text, f"To allow them too, add {home} to sandbox.filesystem.allowWrite.")]


installer = ClaudeCodeInstaller()
