"""The `trajectory` command. It imports next to nothing, and passes the work on."""

import os
import sys
import time

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141
_BROKEN = '{"systemMessage": "trajectory: The installation is broken. Install it again."}'


def _hook(words: list[str]) -> int:
    try:
        from trajectories import hook
    except Exception:
        if words[0] == "hook:session-start":
            print(_BROKEN)
    else:
        hook.run(words)
    return 0


def _print_and_exit(code: int, out: str, err: str) -> None:
    """Print what the worker's command printed, and leave without the interpreter's shutdown."""
    try:
        for stream, text in ((sys.stdout, out), (sys.stderr, err)):
            if stream and text:
                stream.buffer.write(text.encode(errors="replace"))
                stream.flush()
    except BrokenPipeError:
        code = _PIPE_CLOSED
    except OSError as error:
        code = _fail(f"The output cannot be written: {error.strerror}. Fix that.")
    os._exit(code)


def _fail(message: str) -> int:
    print(f"trajectory: {message}", file=sys.stderr, flush=True)
    return _FAILED


def _command(words: list[str]) -> int:
    from trajectories.home import data_folder
    from trajectories.ipc import link

    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        return _fail("The current folder has been deleted. Change to another.")
    terminals = (os.isatty(1), os.isatty(2))
    columns = os.get_terminal_size(1).columns if terminals[0] else 0
    interactive = terminals[0] and os.isatty(0)
    request = ""
    if words[:1] != ["worker"] and link.enabled(os.environ):
        worker = link.Link(data_folder(os.environ))
        id = f"{time.time_ns():020}-{os.urandom(4).hex()}"
        outcome = worker.command(words, cwd, os.environ, columns, terminals, interactive, id)
        if outcome:
            _print_and_exit(*outcome)
        if outcome is None and worker.sent:
            request = id
        worker.watch()
    from trajectories import libraries

    libraries.prepare()
    if words[:1] == ["search"]:
        libraries.import_numpy()
    from trajectories.cli.app import run_here

    return run_here(words, cwd, columns, interactive, request)


def main() -> int:
    words = sys.argv[1:]
    if words and words[0].startswith("hook:"):
        return _hook(words)
    if words[:1] == ["worker:serve"]:
        from trajectories.worker.boot import boot

        return boot(int(words[1]))
    if words == ["status", "--line"]:
        from trajectories.status_line import enter_session

        enter_session()
    try:
        return _command(words)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except ImportError as error:
        return _fail(f"The installation is broken ({error}). Install it again.")
