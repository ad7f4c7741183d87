"""What the product costs beside the time of one call: memory, idle CPU, disk, a whole session."""

from __future__ import annotations

import json
import statistics
import sys
import sysconfig
import time
from importlib import import_module
from pathlib import Path

from stage import Stage
from timing import npm_tool

from trajectories.search.database import with_index

CALLS = 100
_IDLE_SECONDS = 5
_SESSIONS = 3


def _bytes_in(folder: Path, pattern: str = "**/*") -> int:
    return sum(path.stat().st_size for path in folder.glob(pattern) if path.is_file())


def disk(stage: Stage) -> dict[str, str]:
    parts = {
        "the log and its tables": "log.sqlite*",
        "keywords and vectors": "recall/index.sqlite*",
        "Chroma": "recall/chroma/**/*",
    }
    sizes = {name: _bytes_in(stage.project.folder, files) for name, files in parts.items()}
    vectors = with_index(stage.project, lambda index: index.value("SELECT count(*) FROM vector"))
    return {"Vectors": f"{vectors:,}"} | {
        f"Disk per event: {name}": f"{size / stage.events:,.0f} bytes"
        for name, size in sizes.items()
    }


def install_size() -> dict[str, str]:
    libraries = Path(sysconfig.get_path("purelib"))
    whole, own = _bytes_in(libraries) / 2**20, _bytes_in(libraries / "trajectories") / 2**20
    return {"Installed, with bytecode": f"{whole:.0f} MiB, {own:.0f} ours"}


def _processor_seconds(stage: Stage, pid: int) -> float:
    stat = Path(f"/proc/{pid}/stat")
    if stat.exists():
        # Here `ps` would round to whole seconds.
        return sum(map(int, stat.read_text().rpartition(")")[2].split()[11:13])) / 100
    minutes, seconds = stage.action(["ps", "-o", "time=", "-p", str(pid)])().split(b":")
    return int(minutes) * 60 + float(seconds)


def resident(stage: Stage) -> str:
    kibibytes = stage.action(["ps", "-o", "rss=", "-p", str(stage.worker()["pid"])])()
    return f"{int(kibibytes) / 1024:.0f} MiB"


def worker(stage: Stage) -> dict[str, str]:
    stage.settle()
    pid = stage.worker()["pid"]
    # It gives memory back once, just after it falls quiet.
    time.sleep(_IDLE_SECONDS)
    before = _processor_seconds(stage, pid)
    time.sleep(_IDLE_SECONDS)
    used = _processor_seconds(stage, pid) - before
    return {
        "The worker's memory, after all of that work": resident(stage),
        f"The worker's CPU in {_IDLE_SECONDS} idle seconds": f"{used * 1000:.0f} ms",
    }


def _home_with_idle_hooks(stage: Stage) -> Path:
    """The client's own cost of running a hook, which no tool can avoid."""
    settings = stage.new_path() / ".claude" / "settings.json"
    settings.parent.mkdir(parents=True)
    idle = [{"hooks": [{"type": "command", "command": "cat >/dev/null"}]}]
    events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
    settings.write_text(json.dumps({"hooks": dict.fromkeys(events, idle)}))
    return settings.parent.parent


def real_session(stage: Stage) -> dict[str, str]:
    """Claude Code against a scripted model, with all that `init` wires and with none of it."""
    program = npm_tool("claude")
    if program is None:
        return {}
    sys.path.append(str(Path(__file__).parents[1]))
    run_claude = import_module("tests.support.scripted_model").run_claude

    def session(home: Path) -> float:
        calls = [
            {"tool": "Bash", "input": {"command": f"echo {stage.author().name()}"}}
            if number % 2
            else {"tool": "Read", "input": {"file_path": str(stage.root / stage.changed_file())}}
            for number in range(CALLS)
        ]
        script, env = [*([call] for call in calls), "Done."], stage.env
        kept = {name: env[name] for name in ("PATH", "TRAJECTORY_HOME")}
        began = time.perf_counter()
        done = run_claude(
            stage.root, script, stage.author().question(), home=home, env=kept, claude_bin=program
        )
        if done.returncode or len(done.lane()) <= CALLS:
            raise SystemExit(f"The session did not make its calls: {done.stderr}")
        return time.perf_counter() - began

    homes = (stage.new_path(), _home_with_idle_hooks(stage), Path(stage.env["HOME"]))
    rounds = [[session(home) for home in homes] for _ in range(_SESSIONS)]
    bare, idle, wired = map(statistics.median, zip(*rounds, strict=True))
    return {
        f"Claude Code, {CALLS} tool calls, without us": f"{bare:.1f} s",
        "What hooks that do nothing add to that": f"{idle - bare:.1f} s",
        "What our hooks and MCP server add to that": f"{wired - bare:.1f} s",
    }
