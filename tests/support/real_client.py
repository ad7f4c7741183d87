"""The real Claude Code client, in a clean environment, answered by a scripted model.

claude = Claude(repo)  # skips the test without Node.js
run = claude.run("Fix add()", [bash("ls"), "Done."])
assert "..." in run.lane()[0].text
"""

import os
from pathlib import Path

from tests.support.npm_tools import npm_tool
from tests.support.repos import COMMAND
from tests.support.scripted_model import DEFAULT_TOOLS, run_claude

_PASSED_ON = ("TRAJECTORY_", "HF_HUB_OFFLINE", "GITHUB_API_URL", "LINEAR_API_URL", "TZ")


def tool(name, *before, **input):
    """A turn that calls one tool, after some text."""
    return [*before, {"tool": name, "input": input}]


def bash(command, *before):
    return tool("Bash", *before, command=command)


def hook_results(run, event=None):
    """What the client made of each hook that it ran: `outcome`, `exit_code`, `stdout`, `stderr`."""
    results = [each for each in run.events if each.get("subtype") == "hook_response"]
    return [each for each in results if event in (None, each["hook_event"])]


def result(run):
    """What a headless run gives its caller."""
    return next(each["result"] for each in reversed(run.events) if each["type"] == "result")


class Claude:
    """It shares the test's scratch HOME and data folder, and has `trajectory` on its PATH."""

    def __init__(self, repo):
        self.repo = repo
        self.program = npm_tool("claude")

    def environment(self, env=None):
        outer = self.repo.environment()
        kept = {name: value for name, value in outer.items() if name.startswith(_PASSED_ON)}
        return {**kept, "PATH": f"{Path(COMMAND).parent}{os.pathsep}{outer['PATH']}", **(env or {})}

    def run(self, prompt, script, *, args=(), tools=DEFAULT_TOOLS, env=None, folder=None):
        """One headless session, which must succeed with no hook failing."""
        run = run_claude(
            folder or self.repo.root,
            script,
            prompt,
            home=Path(os.environ["HOME"]),
            args=args,
            allowed_tools=tools,
            env=self.environment(env),
            claude_bin=self.program,
        )
        assert run.returncode == 0, run.stderr or run.events[-1:]
        assert [each for each in hook_results(run) if each["outcome"] != "success"] == []
        return run
