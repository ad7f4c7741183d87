"""The worker, as a real process that is killed, frozen, upgraded and sent nonsense."""

import json
import os
import pty
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.package_copy import (
    Copy,
    session_start,
    stop_worker,
    tool_call,
    turn_end,
    until,
    waiting,
    worker_link,
)
from tests.support.prose import work
from tests.support.repos import Client
from trajectories import plugins
from trajectories.app.projects import all_projects, open_project
from trajectories.ipc import control, link, wire

pytestmark = pytest.mark.skipif(not link.SUPPORTED, reason="there is no worker on this system")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

COMMANDS = """
import os, signal, time
from pathlib import Path
from trajectories.app import respond
from trajectories.worker import background
from trajectories.cli.command import Invocation, command

def advise(project, payload, *rest, text_for=respond.text_for):
    advice = f"Advice at a {payload.hook.moment}." if "TRAJECTORY_ADVISE" in project.env else ""
    return "\\n\\n".join(filter(None, [text_for(project, payload, *rest), advice]))

def count_steps(project):
    steps = Path(project.env.get("TRAJECTORY_STEPS", "/nowhere"))
    if not steps.exists():
        return False
    steps.write_text(steps.read_text() + ".")
    while steps.with_suffix(".hold").exists():
        time.sleep(0.01)
    return len(steps.read_text()) < 5

respond.text_for = advise
background.UPKEEP.append(count_steps)

@command("Read")
def probe(call: Invocation, gate: str = ""):
    if gate:
        Path(gate + ".reached").touch()
        while not os.path.exists(gate):
            time.sleep(0.01)
    call.json({
        "pid": os.getpid(), "cwd": call.cwd, "width": call.width,
        "session": call.project().session, "colour": call.console.color_system,
        "hour": time.localtime(0).tm_hour, "code": "old",
    })

@command("Record", writes=True)
def tally(call: Invocation, die: str = ""):
    store = call.project().store
    store.set_local("tally", (store.local("tally") or 0) + 1)
    call.say(str(store.local("tally")))
    if call.warm and die == "before":
        os.kill(os.getpid(), signal.SIGKILL)
    if call.warm and die == "frozen":
        os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(1)
    if call.warm and die == "after":
        from trajectories.ipc import wire
        wire.send = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""


def installed(folder):
    copy = Copy(folder)
    copy.add_command(COMMANDS)
    return copy


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("installed"))


@pytest.fixture(autouse=True)
def worker_allowed(scratch_home, monkeypatch):
    monkeypatch.delenv("TRAJECTORY_WORKER")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    yield
    stop_worker()


def probe(copy, cwd, *words, env=None):
    return json.loads(copy.say(cwd, "probe", *words, env=env))


def state():
    return control.status(os.environ)


def stored(repo, type):
    store = open_project(repo.root, drain=False).store
    return store.column("SELECT content FROM event WHERE type = ?", type)


def test_start_status_stop(copy, repo):
    assert json.loads(copy.say(repo.root, "worker", "status", "--json"))["state"] == "stopped"
    pid = copy.start_worker()
    assert copy.start_worker() == pid
    assert f"running (pid {pid})" in copy.say(repo.root, "worker", "status")
    assert not os.stat(worker_link().path(link.SOCKET)).st_mode & 0o077
    assert probe(copy, repo.root, env={"TRAJECTORY_WORKER": "off"})["pid"] != pid
    assert copy.say(repo.root, "worker", "stop") == "Stopped the worker.\n"
    assert state().state == "stopped"


def test_a_hook_starts_it_and_it_drains_the_spool(copy, repo):
    copy.hook(repo.root, "post-tool-use", tool_call())
    until(lambda: state().running and not state().working)
    copy.hook(repo.root, "post-tool-use", tool_call("other.py"))
    until(lambda: len(stored(repo, "tool_call")) == 2)


def at_a_terminal(copy, cwd, *words, env=None):
    """The terminal closes as the command ends, as under `ssh -t`."""
    leader, follower = pty.openpty()
    with open(leader, "rb"), open(follower, "wb") as terminal:
        subprocess.run(
            [*copy.words, *words],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            preexec_fn=lambda: os.login_tty(terminal.fileno()),
            check=True,
        )


def test_a_reading_command_at_a_terminal_starts_it_and_makes_no_project(copy, repo):
    copy.say(repo.root, "list")
    at_a_terminal(copy, repo.root, "list", env={"TRAJECTORY_WORKER": "off"})
    at_a_terminal(copy, repo.root, "--version")
    assert state().state == "stopped"
    at_a_terminal(copy, repo.root, "list")
    until(lambda: state().running and not state().working)
    assert probe(copy, repo.root)["pid"] == state().pid
    assert all_projects(os.environ) == []


def test_a_worker_started_by_a_command_prepares_its_project_for_search(copy, repo, project):
    copy.say(repo.root, "new", "Retry failed jobs")
    assert state().state == "stopped"
    at_a_terminal(copy, repo.root, "status")
    until(lambda: (project.folder / "recall" / "index.sqlite").exists())
    assert state().requests == 0


def test_digest_and_review_run_in_it_unless_they_are_long(repo):
    id = repo.json("remember", "Carts expire daily", env={"TRAJECTORY_SESSION": "s"})["id"]
    control.start(os.environ)

    def served(*words):
        request = f"{time.time_ns():020}-a"
        outcome = worker_link().command(list(words), str(repo.root), os.environ, request=request)
        return outcome and outcome[1]

    assert id in served("review", "--list")
    assert id in served("review", "--accept", id)
    assert served("review") == "Nothing needs review.\n"
    assert "Carts expire daily" in served("digest")
    assert served("digest", "--since", "1y") == served("digest", "--llm") == ()


def test_commands_run_as_the_caller_would(copy, repo):
    pid = copy.start_worker()
    env = {"TZ": "JST-9", "TRAJECTORY_SESSION": "mine", "TERM": "xterm-256color"}
    seen = probe(copy, repo.root, env=env)
    assert (seen["pid"], seen["cwd"], seen["hour"]) == (pid, str(repo.root), 9)
    assert (seen["session"], seen["colour"]) == ("mine", None)
    assert probe(copy, repo.root)["hour"] == 0
    for words in (["nonsense"], ["probe", "--nonsense"], ["--help"], ["--version"]):
        warm = copy.run(repo.root, *words)
        cold = copy.run(repo.root, *words, env={"TRAJECTORY_WORKER": "off"})
        assert (warm.returncode, warm.stdout, warm.stderr) == (
            cold.returncode,
            cold.stdout,
            cold.stderr,
        )

    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (20, 63))
    env = {"HOME": os.environ["HOME"], "TRAJECTORY_HOME": worker_link().home, **env}
    subprocess.run([*copy.words, "probe"], cwd=repo.root, stdout=terminal, env=env, check=True)
    seen = json.loads(os.read(screen, 4096))
    os.close(screen), os.close(terminal)
    assert (seen["pid"], seen["width"], seen["colour"]) == (pid, 63, "256")


def test_it_completes_and_exports_as_the_caller_would(copy, repo):
    copy.start_worker()
    copy.run(repo.root, "new", "Export prices")
    copy.run(repo.root, "decision", "Format", "--chosen", "Parquet")
    done = copy.run(repo.root, "complete", "--summary", "Prices are exported")
    (page,) = repo.root.glob(".trajectory/*/*.md")
    assert f"Wrote {page.relative_to(repo.root)}" in done.stdout.decode()
    assert "Parquet" in page.read_text()
    assert open_project(repo.root).store.value("SELECT 1 FROM local WHERE value LIKE '%Wrote%'")
    for format in plugins.names("exporter"):
        warm, cold = (
            copy.run(repo.root, "export", "-f", format, env={"TRAJECTORY_WORKER": switch})
            for switch in ("on", "off")
        )
        assert warm.stdout and warm.stdout == cold.stdout, format


def test_a_long_data_path_with_spaces_and_accents(copy, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("TRAJECTORY_HOME", str(tmp_path / ("données privées " * 12).strip()))
    pid = copy.start_worker()
    assert probe(copy, repo.root) | {"pid": pid, "cwd": str(repo.root)} == probe(copy, repo.root)


def test_a_slow_request_holds_nobody_up(copy, repo, tmp_path):
    pid, gate = copy.start_worker(), tmp_path / "gate"
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(probe, copy, repo.root, "--gate", str(gate))
        try:
            until(gate.with_suffix(".reached").exists)
            assert probe(copy, repo.root)["pid"] == pid
            elsewhere = probe(copy, repo.root, env={"TZ": "JST-9"})
            assert elsewhere["hour"] == 9 and elsewhere["pid"] != pid
        finally:
            gate.touch()
        assert (slow.result()["pid"], slow.result()["hour"]) == (pid, 0)


@pytest.mark.parametrize("moment", ["before", "after", "frozen"])
def test_a_request_cut_off_is_applied_once(copy, repo, moment):
    copy.start_worker()
    assert copy.say(repo.root, "tally", "--die", moment) == "1\n"
    until(lambda: state().state == "stopped")
    assert repo.project().store.local("tally") == 1


def test_a_frozen_worker_is_waited_for_once_and_then_replaced(copy, repo):
    repo.run("new", "Add a basket", env={"TRAJECTORY_WORKER": "off"})
    pid, silent = copy.start_worker(), worker_link().path(link.SILENT)
    until(lambda: not state().working)
    os.kill(pid, signal.SIGSTOP)
    assert "Add a basket" in str(copy.hook(repo.root, "session-start", session_start()))
    later = worker_link()
    assert later.ask("status", (), 60) is None and not later.sent
    os.utime(silent, (time.time() - 60,) * 2)
    copy.hook(repo.root, "post-tool-use", tool_call())
    copy.hook(repo.root, "stop", turn_end())
    assert until(worker_link().pid) != pid
    until(lambda: len(stored(repo, "tool_call")) == 1)


def test_a_worker_that_thaws_does_not_repeat_a_request(copy, repo):
    pid = copy.start_worker()
    until(lambda: not state().working)
    os.kill(pid, signal.SIGSTOP)
    assert copy.say(repo.root, "tally") == "1\n"
    assert state().state == "unresponsive"
    os.kill(pid, signal.SIGCONT)
    until(lambda: state().running)
    assert probe(copy, repo.root)["pid"] == pid
    assert repo.project().store.local("tally") == 1


def test_an_upgrade_replaces_it(tmp_path, repo):
    copy = installed(tmp_path / "installed")
    pid = copy.start_worker()
    copy.add_command(COMMANDS.replace('"old"', '"newer"'))
    assert probe(copy, repo.root)["code"] == "newer"
    until(lambda: state().state == "stopped")
    copy.hook(repo.root, "post-tool-use", tool_call())
    successor = until(worker_link().pid)
    seen = probe(copy, repo.root)
    assert successor != pid and (seen["pid"], seen["code"]) == (successor, "newer")


def test_of_two_installations_the_later_gets_the_worker(copy, tmp_path, repo):
    later = installed(tmp_path / "later")
    pid = copy.start_worker()
    assert probe(later, repo.root)["pid"] != pid
    successor = later.start_worker()
    assert probe(copy, repo.root)["pid"] != successor
    assert probe(later, repo.root)["pid"] == successor


def test_a_worker_that_cannot_start_is_not_tried_at_every_hook(tmp_path, repo):
    copy = Copy(tmp_path / "installed")
    (copy.package / "worker" / "server.py").write_text("import a_library_that_went")
    assert b"did not start" in copy.run(repo.root, "worker", "start").stderr
    copy.hook(repo.root, "post-tool-use", tool_call())
    until(lambda: state().state == "stopped")
    assert Path(worker_link().home, "errors.log").read_text().count("ModuleNotFoundError") == 1
    assert not control.check(os.environ)[0].ok


def test_it_survives_bad_requests(copy, repo):
    pid, address = copy.start_worker(), worker_link().path(link.SOCKET)
    mute = wire.connect(address, 5)
    for data in (b"", b"\0", b"\xff" * 99, b"\0\0\0\3abc", b"\0\0\0\x09cut"):
        connection = wire.connect(address, 5)
        connection.sendall(data)
        connection.close()
    for message in (None, (1, 2, 3), (str(copy.package), "command", ()), ("", "what", [])):
        connection = wire.connect(address, 30)
        wire.send(connection, message)
        connection.recv(99, socket.MSG_WAITALL)
        connection.close()
    assert probe(copy, repo.root)["pid"] == pid
    mute.close()


def test_it_reads_the_lines_that_land_after_a_stop(copy, repo):
    copy.start_worker()
    client = Client(repo)
    transcript = {"transcript_path": str(client.transcript)}
    copy.hook(repo.root, "post-tool-use", tool_call(session=client.id, **transcript))
    copy.hook(repo.root, "stop", turn_end(client.id) | transcript)
    client.say("This line came late.")
    until(lambda: "This line came late." in stored(repo, "reply"))


def test_a_session_that_starts_right_after_a_turn_is_told_its_decision(repo):
    repo.run("worker", "start", env={"TRAJECTORY_WORKER": "on"})
    client = repo.session(env={"TRAJECTORY_WORKER": "on"}, process=True)
    work(repo, client, finish=False)
    assert "instead of sleeping" in client.start("compact").partition("Decisions that stand")[2]


def test_a_tool_hook_gets_advice_from_it(copy, repo):
    copy.start_worker()
    copy.hook(repo.root, "session-start", session_start())

    def advice():
        return copy.hook(repo.root, "post-tool-use", tool_call(), env={"TRAJECTORY_ADVISE": "1"})

    assert "Advice at a tool." in str(until(advice))


def test_background_steps_run_to_the_end_and_hold_nothing_up(copy, repo, tmp_path):
    steps, hold = tmp_path / "steps", tmp_path / "steps.hold"
    steps.touch(), hold.touch()
    pid, env = copy.start_worker(), {"TRAJECTORY_STEPS": str(steps)}
    probe(copy, repo.root, env=env)
    until(steps.read_text)
    copy.hook(repo.root, "post-tool-use", tool_call(), env=env)
    until(lambda: stored(repo, "tool_call"))
    assert probe(copy, repo.root, env=env)["pid"] == pid
    hold.unlink()
    until(lambda: len(steps.read_text()) >= 5 and not state().working)


def test_it_goes_when_idle(copy, repo):
    copy.hook(
        repo.root, "post-tool-use", tool_call(), env={"TRAJECTORY_WORKER_IDLE_SECONDS": "0.3"}
    )
    until(lambda: not worker_link().is_locked())
    assert not waiting() and not os.path.exists(worker_link().path(link.SOCKET))


@linux_only
def test_it_holds_no_secret_and_sleeps_when_idle(copy):
    secrets = {
        "ANTHROPIC_API_KEY": "hush",
        "GITHUB_TOKEN": "hush",
        "CLAUDE_CODE_SESSION_ID": "hush",
    }
    process = Path("/proc", str(copy.start_worker(secrets)))
    assert b"hush" not in (process / "environ").read_bytes()

    def wakings():
        lines = [
            line for each in process.glob("task/*/status") for line in each.read_text().splitlines()
        ]
        return [line for line in lines if "ctxt_switches" in line]

    def slept():
        before = wakings()
        time.sleep(1.5)
        return wakings() == before

    until(slept, 15)


def test_sixteen_senders_and_a_worker_that_keeps_dying_leave_every_event_once(copy, repo):
    sent, kills = threading.Event(), []

    def send(sender):
        for number in range(100):
            payload = tool_call(f"file-{sender}-{number}.py", f"session-{sender}")
            copy.hook(repo.root, "post-tool-use", payload)
            if number % 25 == 24:
                # However slowly workers start on this machine, several must die at their work.
                until(lambda: len(kills) > number // 25, 120)  # noqa: B023

    def kill():
        chance = random.Random(1)
        while not sent.wait(0.05):
            if pid := worker_link().pid():
                time.sleep(chance.uniform(0.2, 1))
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                kills.append(pid)
            elif state().state == "stopped":
                copy.hook(repo.root, "pre-compact", {"session_id": "session-0"})

    with ThreadPoolExecutor(17) as pool:
        killer = pool.submit(kill)
        try:
            list(pool.map(send, range(16)))
        finally:
            sent.set()
        killer.result()
    stop_worker()
    repo.project()
    calls = stored(repo, "tool_call")
    assert len(calls) == len(set(calls)) == 1600
    assert not waiting()
