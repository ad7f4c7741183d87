"""How commands are declared, and how their failures become messages."""

import os
import re
from pathlib import Path
from typing import Annotated

import pytest

from trajectories import __version__
from trajectories.cli import app, typer_app
from trajectories.cli.command import Option, command
from trajectories.cli.invocation import Capture, Invocation, NeedsCaller
from trajectories.errors import NotFound

FAILURES = {
    "known": NotFound("No such thing.\nTry another."),
    "disk": OSError(28, "No space left on device", "out.md"),
    "bug": KeyError("recorded text"),
    "interrupt": KeyboardInterrupt(),
}
REQUEST = f"{2**62:020}-a"


@pytest.fixture
def samples(monkeypatch):
    typer_app.parser()
    monkeypatch.setattr("trajectories.cli.command.declared", {})
    monkeypatch.setattr(typer_app, "parser", typer_app.parser.__wrapped__)

    @command("Record", greedy=["--alternatives"])
    def choose(
        call: Invocation,
        title: str,
        alternatives: Annotated[list[str] | None, Option()] = None,
        why: str = "",
    ):
        call.say(f"{title}|{','.join(alternatives or [])}|{why}")

    @command("Record", writes=True)
    def tally(call: Invocation, suffix: str = "", fail: bool = False):
        store = call.project().store
        store.set_local("tally", (store.local("tally") or 0) + 1)
        if fail:
            raise FAILURES["known"]
        call.say(f"{store.local('tally')}{suffix}")

    @command("Read")
    def fail(call: Invocation, how: str):
        raise FAILURES[how]

    @command("Read")
    def where(call: Invocation, path: str):
        call.say(str(call.path(path)))

    @command("Read", caller=True)
    def prompt(call: Invocation):
        pass


def run(*words, **options):
    out, err = Capture(), Capture()
    call = Invocation(
        cwd=options.pop("cwd", Path.cwd()), env=os.environ, out=out, err=err, **options
    )
    return app.run(list(words), call), out.getvalue(), err.getvalue()


@pytest.mark.parametrize(
    "words",
    [
        ["T", "--alternatives", "a", "-1 day", "--why", "w"],
        ["T", "--alternatives", "a", "--why", "w", "--alternatives", "-1 day"],
        ["--why=w", "--alternatives=a", "-1 day", "--", "T"],
    ],
)
def test_a_greedy_flag_takes_words_or_repeats(samples, words):
    assert run("choose", *words) == (0, "T|a,-1 day|w\n", "")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["fail", "known"], 1, "No such thing. Try another."),
        (["fail", "disk"], 1, "out.md: No space left on device"),
        (["fail", "interrupt"], 130, "Stopped."),
        (["fail", "bug"], 70, "errors.log"),
        (["fail"], 2, "trajectory fail --help"),
        (["chose"], 2, "choose"),
    ],
)
def test_a_failure_is_one_line(samples, words, code, message):
    result, out, err = run(*words)
    assert (result, out, err.count("\n")) == (code, "", 1)
    assert message in err


def test_the_bug_log_says_where_but_not_what(samples):
    run("fail", "bug")
    log = Path(os.environ["TRAJECTORY_HOME"], "errors.log").read_text()
    assert "KeyError" in log and "recorded text" not in log


@pytest.mark.parametrize("words", [["prompt"], ["where", "/dev/stdout"], ["where", "--help"]])
def test_what_needs_the_callers_process_leaves_the_worker(samples, words):
    with pytest.raises(NeedsCaller):
        run(*words, warm=True)


def test_paths_are_the_callers(samples, repo, scratch_home):
    assert run("where", "a.md", cwd=repo.root, warm=True)[1] == f"{repo.root / 'a.md'}\n"
    assert run("where", "~/a.md", cwd=repo.root)[1] == f"{scratch_home / 'a.md'}\n"


def test_a_request_is_applied_once_and_a_failed_one_not_at_all(samples):
    assert run("tally", "--fail", request=REQUEST)[0] == 1
    assert run("tally", request=REQUEST) == run("tally", request=REQUEST) == (0, "1\n", "")
    assert run("tally", request=REQUEST + "b")[1] == "2\n"


def test_a_kept_outcome_holds_no_secret(samples, repo):
    token = "ghp_" + "a1B2c3" * 6
    run("tally", "--suffix", f" {token}", request=REQUEST, cwd=repo.root)
    kept = repo.project().store.local(f"request:{REQUEST}")
    assert kept[1].startswith("1 ") and token not in kept[1]


def test_help_and_version(repo):
    assert repo.run("--version").stdout == f"trajectory {__version__}\n"
    shown = repo.run().stdout
    leading, _, rest = shown.partition("Commands:")[2].partition("More")
    names = re.findall(r"^  (\w+)", leading, re.M)
    assert len(names) == 10 and names[0] == "init"
    listed = names + re.findall(r"(?<= )([a-z]+)(?=,|$)", rest, re.M)
    assert sorted(listed) == sorted(" ".join(typer_app.HELP_ORDER.values()).split())
    assert shown.index("Record:") < shown.index("Keep:") < shown.index("hook:<event>")
