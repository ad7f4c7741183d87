"""What the product costs beside the time of one call: memory, idle CPU, disk, a whole session."""

from __future__ import annotations

import json
import statistics
import sys
import sysconfig
import time
from importlib import import_module
from pathlib import Path

from project_setup import Setup
from timing import npm_tool

from trajectories.search.database import with_index

CALLS = 100
_IDLE_SECONDS = 5
_SESSIONS = 3


def _bytes_in(folder: Path, pattern: str = "**/*") -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def disk(setup: Setup) -> dict[str, str]:
    parts = {
        "the log and its tables": "log.sqlite*",
        "keywords and vectors": "recall/index.sqlite*",
        "Chroma": "recall/chroma/**/*",
    }
    sizes = {name: _bytes_in(setup.project.folder, files) for name, files in parts.items()}
    vectors = with_index(setup.project, lambda index: index.value("SELECT count(*) FROM vector"))
    return {"Vectors": f"{vectors:,}"} | {
        f"Disk per event: {name}": f"{size / setup.events:,.0f} bytes"
        for name, size in sizes.items()
    }


def install_size() -> dict[str, str]:
    libraries = Path(sysconfig.get_path("purelib"))
    whole, own = _bytes_in(libraries) / 2**20, _bytes_in(libraries / "trajectories") / 2**20
    return {"Installed, with bytecode": f"{whole:.0f} MiB, {own:.0f} ours"}


def _processor_seconds(setup: Setup, pid: int) -> float:
    stat = Path(f"/proc/{pid}/stat")
    if stat.exists():
        # Here `ps` would round to whole seconds.
        return sum(map(int, stat.read_text().rpartition(")")[2].split()[11:13])) / 100
    minutes, seconds = setup.action(["ps", "-o", "time=", "-p", str(pid)])().split(b":")
    return int(minutes) * 60 + float(seconds)


def resident(setup: Setup) -> str:
    kibibytes = setup.action(["ps", "-o", "rss=", "-p", str(setup.worker()["pid"])])()
    return f"{int(kibibytes) / 1024:.0f} MiB"


def worker(setup: Setup) -> dict[str, str]:
    setup.warm_up()
    pid = setup.worker()["pid"]
    # It gives memory back once, just after it goes idle.
    time.sleep(_IDLE_SECONDS)
    before = _processor_seconds(setup, pid)
    time.sleep(_IDLE_SECONDS)
    used = _processor_seconds(setup, pid) - before
    return {
        "The worker's memory, after all of that work": resident(setup),
        f"The worker's CPU in {_IDLE_SECONDS} idle seconds": f"{used * 1000:.0f} ms",
    }


def _home_with_idle_hooks(setup: Setup) -> Path:
    """The client's own cost of running a hook, which no tool can avoid."""
    settings = setup.new_path() / ".claude" / "settings.json"
    settings.parent.mkdir(parents=True)
    idle = [{"hooks": [{"type": "command", "command": "cat >/dev/null"}]}]
    events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
    settings.write_text(json.dumps({"hooks": dict.fromkeys(events, idle)}))
    return settings.parent.parent


def real_session(setup: Setup) -> dict[str, str]:
    """Claude Code against a scripted model, with all that `init` wires and with none of it."""
    program = npm_tool("claude")
    if program is None:
        return {}
    sys.path.append(str(Path(__file__).parents[1]))
    run_claude = import_module("tests.support.scripted_model").run_claude

    def session(home: Path) -> float:
        calls = [
            {"tool": "Bash", "input": {"command": f"echo {setup.author().name()}"}}
            if number % 2
            else {"tool": "Read", "input": {"file_path": str(setup.root / setup.changed_file())}}
            for number in range(CALLS)
        ]
        script, env = [*([call] for call in calls), "Done."], setup.env
        kept = {name: env[name] for name in ("PATH", "TRAJECTORY_HOME")}
        began = time.perf_counter()
        done = run_claude(
            setup.root, script, setup.author().question(), home=home, env=kept, claude_bin=program
        )
        if done.returncode or len(done.lane()) <= CALLS:
            raise SystemExit(f"The session did not make its calls: {done.stderr}")
        return time.perf_counter() - began

    homes = (setup.new_path(), _home_with_idle_hooks(setup), Path(setup.env["HOME"]))
    rounds = [[session(home) for home in homes] for _ in range(_SESSIONS)]
    bare, idle, wired = map(statistics.median, zip(*rounds, strict=True))
    return {
        f"Claude Code, {CALLS} tool calls, without us": f"{bare:.1f} s",
        "What hooks that do nothing add to that": f"{idle - bare:.1f} s",
        "What our hooks and MCP server add to that": f"{wired - bare:.1f} s",
    }
