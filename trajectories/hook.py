"""One run of a hook. It spools its payload, prints any answer, and exits 0 whatever happens."""

import _thread
import os
import sys
import time

from trajectories import environment, spool
from trajectories.git.checkout import Checkout, find_checkout
from trajectories.home import data_folder, private_folder, private_opener
from trajectories.ipc import link

PAYLOAD_LIMIT = 32 << 20
#: These wait for a full answer. Any other event gets only what a running worker answers at once.
_ANSWERED = ("session-start", "user-prompt-submit", "stop", "subagent-start", "session-end")
_DEADLINE_SECONDS = 8
_WORKER_SECONDS = 4
_ADVICE_SECONDS = 0.15
_DISCARD_SECONDS = 1
_DUPLICATE_SECONDS = 10
_STUCK_SECONDS = 600
_CHUNK = 1 << 16


def _set_deadline(hook_run: "HookRun") -> None:
    """With a thread, because a signal's handler would wait for SQLite to return."""

    def leave() -> None:
        time.sleep(_DEADLINE_SECONDS)
        try:
            hook_run.overrun()
        finally:
            os._exit(0)

    try:
        _thread.start_new_thread(leave, ())
    except RuntimeError:
        # At the limit of processes the record still matters, and the client has a timeout too.
        return


def _read_payload() -> tuple[bytes, bool]:
    """Standard input and True, or its start and False if it is past the limit."""
    if sys.stdin is None or os.isatty(0):
        return b"", True
    if sys.platform != "win32":
        os.set_blocking(0, True)
    chunks, size = [], 0
    while chunk := os.read(0, _CHUNK):
        chunks.append(chunk)
        size += len(chunk)
        if size > PAYLOAD_LIMIT:
            # A client whose write fails shows the user an error.
            deadline = time.monotonic() + _DISCARD_SECONDS
            while time.monotonic() < deadline and os.read(0, _CHUNK):
                pass
            return b"".join(chunks[:16]), False
    return b"".join(chunks), True


def field(payload: bytes, name: str) -> str:
    """The first string of that name in JSON that may be cut. Importing json would add 6 ms."""
    start = payload.find(f'"{name}"'.encode())
    between, _, rest = payload[start + len(name) + 2 : start + 8192].partition(b'"')
    if start < 0 or between.strip() != b":":
        return ""
    text = rest.decode(errors="replace")
    plain = text.partition('"')[0]
    if "\\" not in plain:
        return plain
    from _json import scanstring

    try:
        return scanstring(text, 0)[0]
    except ValueError:
        return ""


def checkout_of(payload: bytes) -> Checkout:
    """A session stays with the project where it began, but may move between its worktrees."""
    began = os.environ.get("CLAUDE_PROJECT_DIR", "")
    folder = field(payload, "cwd")
    if not os.path.isdir(folder):
        folder = began or os.getcwd()
    here = find_checkout(folder)
    if began in (folder, here.root) or not os.path.isdir(began):
        return here
    project = find_checkout(began)
    return here if here.common_dir and here.common_dir == project.common_dir else project


def _delete_old(folder: str, suffix: str, seconds: float) -> None:
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        if name.endswith(suffix) and (link.age(path) or 0) > seconds:
            try:
                os.unlink(path)
            except OSError:
                continue


def _is_duplicate(home: str, entry: spool.Entry) -> bool:
    """Whether a hook from another settings file, so with another command, has this payload."""
    from zlib import crc32

    line = os.fsencode("\0".join(sys.orig_argv))
    try:
        folder = private_folder(home, "answered")
        _delete_old(folder, "", _DUPLICATE_SECONDS)
        claim = os.path.join(folder, f"{crc32(entry.event.encode() + entry.payload):x}")
        try:
            with open(claim, "xb", opener=private_opener) as file:
                file.write(line)
        except FileExistsError:
            with open(claim, "rb") as file:
                return file.read() != line
    except OSError:
        pass
    return False


class HookRun:
    def __init__(self, words: list[str]) -> None:
        self.time_ns = time.time_ns()
        self.event = words[0].removeprefix("hook:")
        options = [part for word in words[1:] for part in word.split("=", 1)]
        named = "--agent" in options[:-1]
        self.agent = options[options.index("--agent") + 1] if named else "claude-code"
        self.home = data_folder(os.environ)
        self.worker = link.Link(self.home) if link.enabled(os.environ) else None
        self.session = ""
        self.wants_worker = False
        self._working = False

    def run(self) -> str:
        payload, whole = _read_payload()
        if not payload or payload.isspace():
            return ""
        self.session = field(payload, "session_id")
        env = environment.for_hook(os.environ) | {"TRAJECTORY_HOME": self.home}
        entry = spool.Entry(
            self.time_ns, self.agent, self.event, checkout_of(payload), env, payload
        )
        disabled = environment.is_set(env, "TRAJECTORY_DISABLE", False)
        if disabled or not whole:
            entry.event = spool.DISABLED if disabled else spool.OVERSIZED
            entry.payload = self.session.encode(errors="replace")
            if self.session:
                spool.write(self.home, entry)
            return ""
        if self.event not in _ANSWERED:
            spool.write(self.home, entry)
            advice = self._ask("advice", entry, _ADVICE_SECONDS)
            return advice if advice and not _is_duplicate(self.home, entry) else ""
        if _is_duplicate(self.home, entry):
            return ""
        spool.write(self.home, entry)
        answer = self._ask("hook", entry, _WORKER_SECONDS)
        answer = self._answer_here(entry) if answer is None else answer
        return self._after_stop(answer) if self.event == "stop" else answer

    def _ask(self, kind: str, entry: spool.Entry, seconds: float) -> str | None:
        if self.worker is None:
            return None
        checkout = {name: getattr(entry.checkout, name) for name in Checkout.__slots__}
        request = (entry.time_ns, entry.agent, entry.event, checkout, entry.env, entry.payload)
        answer: str | None = self.worker.ask(kind, request, seconds)
        self.wants_worker = answer is None and self.event != "session-end"
        return answer

    def _answer_here(self, entry: spool.Entry) -> str:
        from trajectories import libraries

        self._working = True
        libraries.prepare()
        from pathlib import Path

        from trajectories.app.respond import respond
        from trajectories.project import close_stores

        try:
            return respond(Path(self.home), entry, warm=False)
        finally:
            close_stores()
            self._working = False

    def overrun(self) -> None:
        """Work that no hook can finish, as after an upgrade, would cost every hook its deadline."""
        if self._working:
            from trajectories import hook_warnings

            os.write(1, hook_warnings.about_deadline(self.home, self.event, self.session).encode())
            if self.worker:
                self.worker.launch(os.environ)

    def _after_stop(self, answer: str) -> str:
        """A stop empties the spool, so anything old that is still there is stuck."""
        # What a killed hook half wrote is unredacted, and will never be an entry.
        _delete_old(private_folder(self.home, "spool"), ".part", _STUCK_SECONDS)
        oldest = spool.waiting(self.home)[:1]
        if not oldest or (link.age(oldest[0]) or 0) < _STUCK_SECONDS:
            return answer
        from trajectories import hook_warnings

        return hook_warnings.about_backlog(self.home, self.event, self.session, answer)


def run(words: list[str]) -> None:
    """Never returns."""
    try:
        hook_run = HookRun(words)
        _set_deadline(hook_run)
        try:
            answer = hook_run.run()
        except Exception as error:
            from trajectories import hook_warnings

            answer = hook_warnings.about_error(
                hook_run.home, hook_run.event, hook_run.session, error
            )
        if answer:
            sys.stdout.buffer.write(answer.encode(errors="replace"))
            sys.stdout.flush()
        if hook_run.worker and hook_run.wants_worker:
            # Last of all, so that its loading does not slow this hook.
            hook_run.worker.launch(os.environ)
    finally:
        # This also skips the interpreter's shutdown, which costs a fifth of a tool hook.
        os._exit(0)
