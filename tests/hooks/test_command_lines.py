"""Hook lines in each shell that a client may pick. PowerShell is started as Gemini CLI does it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repos import COMMAND
from trajectories import plugins, spool
from trajectories.hooks import command_lines
from trajectories.maintenance.installing import install, site_of

AGENTS = ["claude-code", "codex", "gemini"]
#: More than a pipe holds, so that a line which leaves it unread breaks the pipe.
TEXT = "naïve 日本語 $HOME `x` \"q\" 'q'\n" * 5000


@pytest.fixture(params=["sh", "bash", "zsh", "pwsh", "powershell"])
def run(request, repo):
    program = shutil.which(request.param)
    if not program or "system32\\bash" in program.lower():
        pytest.skip(f"{request.param} is not installed")

    def run(line, payload, **env):
        words = ["-c", line]
        if request.param.startswith("p"):
            line += "; if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }"
            words = ["-NoProfile", "-NonInteractive", "-Command", line]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = repo.environment({"POWERSHELL_TELEMETRY_OPTOUT": "1", **env})
        with subprocess.Popen([program, *words], cwd=repo.root, env=env, **pipes) as shell:
            shell.stdin.write(payload)
            out, err = shell.communicate()
        assert (shell.returncode, err) == (0, b"")
        return out.decode().strip()

    return run


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(command_lines, "WINDOWS", True)


def payload(repo, **fields):
    fields = {"session_id": "s1", "cwd": str(repo.root), **fields}
    return json.dumps(fields, ensure_ascii=False).encode()


def on_path():
    return f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.parametrize(("agent", "shared"), [("gemini", True), ("codex", False)])
def test_the_payload_arrives_byte_for_byte(run, repo, windows, agent, shared):
    sent = payload(repo, tool_response=TEXT)
    line = command_lines.hook_line("post-tool-use", agent, shared=shared)
    assert run(line, sent, PATH=on_path()) == ""
    [entry] = map(spool.read, spool.waiting(os.environ["TRAJECTORY_HOME"]))
    assert (entry.agent, entry.event, entry.payload) == (agent, "post-tool-use", sent)


def test_the_brief_comes_back_from_a_folder_with_an_awkward_name(
    run, repo, windows, monkeypatch, tmp_path
):
    repo.run("new", "Réparer la 日本語 page")
    link = tmp_path / "Ann O'Brien’s $x (a,b) & co"
    link.symlink_to(sys.prefix, target_is_directory=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(link / Path(sys.executable).relative_to(sys.prefix)))
        line = command_lines.hook_line("session-start", "claude-code", shared=False)
        assert command_lines.runs_only_us(line)
    assert command_lines.missing_program(line, os.environ) == ""
    answer = json.loads(run(line, payload(repo, hook_event_name="SessionStart", source="startup")))
    assert "Réparer la 日本語 page" in answer["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("gone", ["-S -I", "__main__.py"])
def test_a_removed_installation_warns_at_the_start_and_blocks_nothing(run, repo, windows, gone):
    def line(event):
        written = command_lines.hook_line(event, "gemini", shared=False)
        old, new = (" -S -I", "-gone -S -I") if gone == "-S -I" else (gone, "gone.py")
        return written.replace(old, new)

    assert run(line("user-prompt-submit"), payload(repo, prompt=TEXT)) == ""
    assert run(line("session-start"), payload(repo, source="compact")) == ""
    warning = json.loads(run(line("session-start"), payload(repo, source="startup")))
    assert "not recording" in warning["systemMessage"]


def test_a_teammate_without_the_program_notices_nothing(run, repo):
    line = command_lines.hook_line("stop", "codex", shared=True)
    assert run(f"no-{line}", payload(repo, last_assistant_message=TEXT)) == ""


@pytest.mark.parametrize("agent", AGENTS)
def test_lines_for_sh_alone_are_replaced_and_uninstalled(repo, monkeypatch, agent):
    monkeypatch.setenv("PATH", on_path())
    installer, site = plugins.agent(agent).installer(), site_of(repo.root, os.environ)
    for windows in (False, True):
        monkeypatch.setattr(command_lines, "WINDOWS", windows)
        install(repo.root, os.environ, agent, "user")
    file = installer.hooks_file(site, "user")
    assert file.read_text().count("hook:stop ") == 1 and "LASTEXITCODE" in file.read_text()
    assert all(finding.ok for finding in installer.check(site))

    earlier = {"type": "command", "command": "trajectory hook:stop 2>/dev/null || cat >/dev/null"}
    shared = installer.hooks_file(site, "shared")
    shared.parent.mkdir(exist_ok=True)
    shared.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [earlier]}]}}))
    assert any("PowerShell cannot" in finding.text for finding in installer.check(site))
    for scope in ("user", "shared"):
        installer.uninstall(site, scope)
    assert not file.exists() and not shared.exists()
