"""Real repositories, the real command, and a stand-in for the client that sends real payloads."""

import json
import os
import shutil
import subprocess
import sysconfig
import time
import uuid
from pathlib import Path

from trajectories import times
from trajectories.app.projects import open_project

COMMAND = shutil.which("trajectory", path=sysconfig.get_path("scripts"))


def stop_workers(home):
    if (home / "worker").exists():
        env = {**os.environ, "TRAJECTORY_HOME": str(home)}
        subprocess.run([COMMAND, "worker", "stop"], env=env, capture_output=True, check=False)


def next_millisecond():
    """No real client does two things in one, and the record orders events by their times."""
    time.sleep(max(0.001, time.get_clock_info("time").resolution))


def marker(kind, **fields):
    return f"[[TRAJECTORY:{kind}]]{json.dumps(fields)}[[/TRAJECTORY]]"


class Repo:
    def __init__(self, root, env=None):
        self.root = Path(root)
        self.env = env or {}

    @classmethod
    def create(cls, root, env=None):
        root.mkdir(parents=True)
        repo = cls(root, env)
        repo.git("init")
        repo.commit(f"Start {root}", {"app.py": "def add(a, b):\n    return a - b\n"})
        return repo

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return path

    def commit(self, subject, files):
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "--", *files)
        self.git("commit", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def worktree(self, branch):
        root = self.root.with_name(f"{self.root.name}-{branch}")
        self.git("worktree", "add", "-b", branch, str(root))
        return Repo(root, self.env)

    def environment(self, env=None):
        return {**os.environ, **self.env, **(env or {})}

    def project(self, env=None):
        """The Python API, as a person in this checkout would open it."""
        return open_project(self.root, self.environment(env))

    def run(self, *args, env=None, stdin="", check=True):
        """The `trajectory` command, as a real process."""
        done = subprocess.run(
            [COMMAND, *map(str, args)],
            cwd=self.root,
            env=self.environment(env),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *args, env=None):
        return json.loads(self.run(*args, "--json", env=env).stdout)

    def session(self, **options):
        session = Client(self, **options)
        session.context = session.start()
        return session


class Client:
    """Sends Claude Code's payloads and writes its transcript.

    Hooks run in this process, so that freezegun reaches them, unless `process` is set.
    """

    def __init__(self, repo, env=None, process=False, id=None):
        self.repo = repo
        self.id = id or str(uuid.uuid4())
        self.process = process
        self.env = {
            "CLAUDE_CODE_SESSION_ID": self.id,
            "CLAUDE_PROJECT_DIR": str(repo.root),
            **(env or {}),
        }
        self.transcript = Path(os.environ["CLAUDE_CONFIG_DIR"], "projects", "p", f"{self.id}.jsonl")
        self.prompt_id = None
        self.notice = ""

    def hook(self, event, name, **fields):
        """Returns the context that the model would get."""
        next_millisecond()
        payload = {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.repo.root),
            "hook_event_name": name,
            **({"prompt_id": self.prompt_id} if self.prompt_id else {}),
            **fields,
        }
        if self.process:
            printed = self.repo.run(f"hook:{event}", stdin=json.dumps(payload), env=self.env).stdout
        else:
            printed = self._in_process(event, json.dumps(payload).encode())
        answer = json.loads(printed or "{}")
        self.notice = answer.get("systemMessage", "")
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def _in_process(self, event, payload):
        from trajectories import spool
        from trajectories.app.respond import respond
        from trajectories.git.checkout import find_checkout

        env = self.repo.environment(self.env)
        kept = {
            k: v for k, v in env.items() if k.startswith(("CLAUDE", "TRAJECTORY", "AGENT_", "HOME"))
        }
        checkout = find_checkout(str(self.repo.root))
        entry = spool.Entry(times.now() * 10**6, "claude-code", event, checkout, kept, payload)
        spool.write(env["TRAJECTORY_HOME"], entry)
        return respond(Path(env["TRAJECTORY_HOME"]), entry, warm=False)

    def line(self, type, content, **fields):
        """Append one record to the transcript."""
        next_millisecond()
        message = {"role": type, "content": content}
        if type == "assistant":
            usage = {"input_tokens": 100, "output_tokens": 20}
            message |= {"id": f"msg_{uuid.uuid4().hex}", "model": "scripted", "usage": usage}
            message["stop_reason"] = fields.pop("stop_reason", "tool_use")
        record = {
            "type": type,
            "message": message,
            "uuid": str(uuid.uuid4()),
            "timestamp": times.iso(times.now()),
            "sessionId": self.id,
            "cwd": str(self.repo.root),
            **({"promptId": self.prompt_id} if type == "user" else {}),
            **fields,
        }
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def start(self, source="startup"):
        return self.hook("session-start", "SessionStart", source=source)

    def prompt(self, text):
        self.prompt_id = str(uuid.uuid4())
        context = self.hook("user-prompt-submit", "UserPromptSubmit", prompt=text)
        self.line("user", text, origin={"kind": "human"})
        return context

    def say(self, text):
        """Text in the middle of a turn, which only the transcript holds."""
        self.line("assistant", [{"type": "text", "text": text}])

    def tool(self, name, input, response, output="", error=None, act=None):
        id = f"toolu_{uuid.uuid4().hex[:24]}"
        self.line("assistant", [{"type": "tool_use", "id": id, "name": name, "input": input}])
        began = times.now()
        if act:
            response, output, error = act()
        call = {"tool_name": name, "tool_input": input, "tool_use_id": id}
        call["duration_ms"] = times.now() - began
        if error:
            context = self.hook("post-tool-use-failure", "PostToolUseFailure", **call, error=error)
        else:
            context = self.hook("post-tool-use", "PostToolUse", **call, tool_response=response)
        result = {"type": "tool_result", "tool_use_id": id, "content": error or output}
        self.line("user", [result | {"is_error": bool(error)}], toolUseResult=error or response)
        return context

    def read(self, name):
        path = self.repo.root / name
        response = {"type": "text", "file": {"filePath": str(path), "content": path.read_text()}}
        return self.tool("Read", {"file_path": str(path)}, response, path.read_text())

    def write(self, name, text):
        kind = "update" if (self.repo.root / name).exists() else "create"
        path = str(self.repo.write(name, text))
        response = {"type": kind, "filePath": path, "content": text, "structuredPatch": []}
        return self.tool("Write", {"file_path": path, "content": text}, response)

    def edit(self, name, old, new):
        path = str(self.repo.write(name, (self.repo.root / name).read_text().replace(old, new)))
        change = {"file_path": path, "old_string": old, "new_string": new}
        return self.tool("Edit", change, {"filePath": path})

    def bash(self, command, output=None, exit_code=0):
        """Runs the command, unless `output` says what it printed."""

        def act():
            printed, code = output, exit_code
            if output is None:
                env = self.repo.environment(self.env)
                env["PATH"] = f"{Path(COMMAND).parent}{os.pathsep}{env['PATH']}"
                words = [shutil.which("bash") if os.name == "nt" else "sh", "-c", command]
                done = subprocess.run(
                    words, cwd=self.repo.root, env=env, capture_output=True, text=True
                )
                printed, code = done.stdout + done.stderr, done.returncode
            error = f"Exit code {code}\n{printed}" if code else None
            return {"stdout": printed, "stderr": "", "interrupted": False}, printed, error

        return self.tool("Bash", {"command": command}, None, act=act)

    def stop(self, text="Done.", **fields):
        """The transcript gets the last message only after the hook, as in a terminal."""
        fields = {"stop_hook_active": False, "background_tasks": [], **fields}
        context = self.hook("stop", "Stop", last_assistant_message=text, **fields)
        self.line("assistant", [{"type": "text", "text": text}], stop_reason="end_turn")
        return context

    def end(self, reason="other"):
        return self.hook("session-end", "SessionEnd", reason=reason)

    def project(self):
        """The Python API, as this session's agent would reach it."""
        return self.repo.project(self.env)
