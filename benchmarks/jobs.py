"""The hooks and commands that are timed, each with a new input every time."""

from __future__ import annotations

import pty
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from client import Session
from project_setup import PROGRAM, WORKER_OFF, Setup
from timing import Action, Job, Rival, Target

from trajectories import api, plugins

RECORDING, QUICK, HINTS, READING = Target(1.5, 3), Target(2.5, 6), Target(4, 8), Target(8, 15)
TRAIL = "`trail {}`, among 1 or 500 trajectories"
LIBRARIES = "`import typer, sqlmodel, rich`"
COLD, COLD_SEARCH = Target(8), Target(30)
_NEAR_IMPORTS = Rival(LIBRARIES, 1.5, "1.5 × the imports")
_LARGE_BYTES = 200 * 10**6
_OTHER_SESSIONS = 20
_THINKING_SECONDS = 4


def _half_of_trail(command: str) -> Rival:
    return Rival(TRAIL.format(command), 0.5, "half of trail")


def working_session(setup: Setup, trajectory: str = "") -> Session:
    """A session that has switched to an old trajectory, so that its brief is not empty."""
    session = Session(setup)
    session.start()()
    setup.action([PROGRAM, "switch", trajectory or setup.story()], env=session.env)()
    return session


def _large_session(setup: Setup) -> Session:
    session = working_session(setup)
    session.start("resume")()
    while session.transcript.stat().st_size < _LARGE_BYTES:
        session.write_past(2, read_bytes=500_000)
    setup.call("status")
    return session


def _decision(setup: Setup) -> list[str]:
    author = setup.author()
    return [setup.sentence(), "--chosen", author.name(), f"--reasoning={author.prose(1)}"]


def _related_prompt(setup: Setup) -> str:
    """A prompt that gets a hint, which is the most work that the hook can do."""
    while "reasoning" not in (decision := setup.event("decision")).raw:
        pass
    return f"{decision.content}, since {decision.raw['reasoning']}"


def query(setup: Setup) -> str:
    """A question about something that was said, in some of its words and some others."""
    words = setup.event("reply").content.split()[:8]
    return " ".join(["why did we", *words, *setup.sentence().split()[:3]]).replace('"', "")


def with_targets(setup: Setup, session: Session) -> list[Job]:
    large, job, status = _large_session(setup), setup.job, _half_of_trail("status")
    own, compacted = partial(job, env=session.env), partial(session.start, "compact")

    def asked() -> list[str]:
        return [query(setup)]

    return [
        Job("SessionStart", compacted, QUICK, status),
        Job("UserPromptSubmit", session.prompt, HINTS),
        Job(
            "UserPromptSubmit, on a past decision",
            lambda: session.prompt(_related_prompt(setup)),
            HINTS,
        ),
        *(
            Job(f"PostToolUse, {tool}", partial(session.tool, tool), RECORDING)
            for tool in ("Read", "Edit", "Bash")
        ),
        Job("PostToolUseFailure", partial(session.tool, "Bash", failed=True), RECORDING),
        Job("Stop", partial(_after_a_turn, session), QUICK, status),
        Job("SessionStart, after a turn", partial(_after_stop, session, compacted), QUICK),
        own("`status`", None, QUICK, status),
        own("`status --line`", None, QUICK),
        own("`decision`", partial(_decision, setup), QUICK, _half_of_trail("decision")),
        job("`list`", None, QUICK, _half_of_trail("list")),
        job("`search`", asked, READING),
        job("`search --type decision --since 90d`", asked, READING),
        job("`search --file`", lambda: [setup.changed_file(), *asked()], READING),
        job("`why PATH`", lambda: [setup.changed_file()], READING),
        job("`why PATH:LINE`", lambda: [f"{setup.changed_file()}:9"], READING),
        job("`why COMMIT`", lambda: [setup.event("commit").raw["sha"]], READING),
        job("`show ID`", lambda: [setup.story()], READING),
        job("`show EVENT`", lambda: [setup.event("tool_call").id], READING),
        Job("Stop, after 200 MB of transcript", partial(_after_a_turn, large), QUICK, status),
        *(_in_long_trajectory(setup) if setup.long else []),
    ]


def search_at_rest(setup: Setup) -> Job:
    """The other searches take turns with hooks, whose text the worker is still embedding."""
    return setup.job(
        "`search`, with nothing being recorded", lambda: [query(setup)], Target(READING.median)
    )


def after_a_pause(session: Session) -> list[Job]:
    """A model thinks between its calls, and the worker goes idle meanwhile."""

    def paused(prepare: Callable[[], Action]) -> Action:
        action = prepare()
        time.sleep(_THINKING_SECONDS)
        return action

    after_turn = partial(_after_stop, session, partial(session.start, "compact"))
    return [
        Job(f"{name}, after a pause", partial(paused, prepare), Target(target.median))
        for name, prepare, target in (
            ("UserPromptSubmit", session.prompt, HINTS),
            ("PostToolUse", partial(session.tool, "Edit"), RECORDING),
            ("SessionStart with a new turn", after_turn, QUICK),
        )
    ]


def _after_a_turn(session: Session) -> Action:
    """A turn so quick that its calls are still in the spool at the Stop hook."""
    session.prompt()()
    for tool in ("Read", "Edit", "Bash"):
        session.tool(tool)()
    return session.stop()


def _after_stop(session: Session, prepare: Callable[[], Action]) -> Action:
    """So soon that the worker is still reading the turn's prose."""
    _after_a_turn(session)()
    return prepare()


def _in_long_trajectory(setup: Setup) -> list[Job]:
    session, where = working_session(setup, setup.long), ", in a trajectory of 20,000 events"
    return [
        Job(f"SessionStart{where}", partial(session.start, "compact"), QUICK),
        Job(f"UserPromptSubmit{where}", session.prompt, HINTS),
        Job(f"PostToolUse{where}", partial(session.tool, "Edit"), RECORDING),
        Job(f"Stop{where}", session.stop, QUICK),
        setup.job(f"`status`{where}", None, QUICK, env=session.env),
        setup.job(f"`decision`{where}", partial(_decision, setup), QUICK, env=session.env),
        setup.job(f"`show`{where}", None, READING, env=session.env),
    ]


@contextmanager
def beside_other_sessions(setup: Setup, session: Session) -> Iterator[list[Job]]:
    others = [Session(setup) for _ in range(_OTHER_SESSIONS)]
    for other in others:
        other.start()()
        other.prompt()()
        other.tool("Edit")()
    where = f", beside {_OTHER_SESSIONS} live sessions"
    yield [
        Job(f"SessionStart{where}", partial(session.start, "compact"), QUICK),
        Job(f"UserPromptSubmit{where}", session.prompt, HINTS),
        Job(f"PostToolUse{where}", partial(session.tool, "Edit"), RECORDING),
        Job(f"Stop{where}", session.stop, QUICK),
        setup.job(f"`status`{where}", None, QUICK),
    ]
    for other in others:
        other.end()()


def other_hooks(setup: Setup, session: Session) -> list[Job]:
    new_sessions: list[Session] = []

    def start() -> Action:
        new_sessions.append(Session(setup))
        return new_sessions[-1].start()

    return [
        Job("SessionStart, a new session", start, Target(QUICK.median), _half_of_trail("status")),
        Job("UserPromptSubmit, its first", lambda: new_sessions[-1].prompt(), Target(HINTS.median)),
        Job("SessionEnd", lambda: new_sessions[-1].end()),
        Job("SubagentStart", partial(session.subagent, "SubagentStart")),
        Job("SubagentStop", partial(session.subagent, "SubagentStop")),
        Job("StopFailure", partial(session.hook, "StopFailure", error="server_error")),
        Job("Interrupt", partial(session.hook, "Interrupt")),
    ]


def other_commands(setup: Setup, session: Session) -> list[Job]:
    """The order matters: some commands work on what an earlier one made."""
    job, own = setup.job, partial(setup.job, env=session.env)

    def text() -> list[str]:
        return [setup.sentence()]

    def story() -> list[str]:
        return [setup.story()]

    def proposal() -> list[str]:
        return [api.remember(api.open_project(setup.root, setup.env | session.env), *text()).id]

    return [
        own("`new`", text),
        own("`chapter`", text),
        own("`note`", text),
        own("`link`", lambda: [f"TASK-{setup.rng.randrange(10**5)}"]),
        own("`edit --title`", text),
        own("`abandon`"),
        own("`new --later`", text),
        own("`next`"),
        own("`switch`", story),
        own("`brief`"),
        own("`send`", lambda: ["reviewer", *text()]),
        own("`complete --summary`", text),
        job("`list --tag`", lambda: [setup.author().name()]),
        job("`remember`", text),
        job("`lessons`"),
        job("`lessons ID`", lambda: [setup.lesson()]),
        job("`lessons --match`", lambda: [setup.author().name()]),
        job("`lessons --decisions`"),
        job("`review --list`"),
        job("`review --accept`", proposal),
        job("`digest`"),
        job("`worker status`"),
        job("`--help`"),
    ]


def exports(setup: Setup) -> Iterator[Job]:
    for format in plugins.names("exporter"):
        yield setup.job(f"`export --format {format}`", lambda: [setup.story()])


def without_worker(setup: Setup) -> list[Job]:
    session = working_session(setup)
    session.env |= WORKER_OFF
    own = partial(setup.job, env=session.env)
    libraries = setup.action([sys.executable, "-c", "import typer, sqlmodel, rich.console"])
    return [
        Job(LIBRARIES, lambda: libraries),
        Job("Worker off: SessionStart", partial(session.start, "compact"), COLD),
        Job("Worker off: UserPromptSubmit", session.prompt, rival=_NEAR_IMPORTS),
        Job("Worker off: PostToolUse", partial(session.tool, "Bash"), Target(RECORDING.median)),
        Job("Worker off: Stop", session.stop, rival=_NEAR_IMPORTS),
        own("Worker off: `status`", None, COLD),
        own("Worker off: `decision`", partial(_decision, setup), rival=_NEAR_IMPORTS),
        own("Worker off: `list`", None, COLD),
        own("Worker off: `show`", rival=_NEAR_IMPORTS),
        own("Worker off: `why PATH`", lambda: [setup.changed_file()], COLD),
        own("Worker off: `why PATH:LINE`", lambda: [f"{setup.changed_file()}:9"], COLD),
        own("Worker off: `search`", lambda: [query(setup)], COLD_SEARCH),
    ]


def after_the_worker_has_gone(setup: Setup, session: Session) -> list[Job]:
    def first(prepare: Action) -> Action:
        setup.call("worker", "stop")
        return prepare()

    return [
        Job(f"First after the worker has gone: {name}", partial(first, prepare))
        for name, prepare in {
            "PostToolUse": partial(session.tool, "Bash"),
            "SessionStart": partial(session.start, "compact"),
            "`worker start`": setup.job("`worker start`").prepare,
        }.items()
    ]


def second_command(setup: Setup) -> Job:
    """A person lists at a terminal, which starts the worker, then reads and types a search."""
    search = setup.job("`search`, a person's second command", lambda: [query(setup)])

    def prepare() -> Action:
        setup.call("worker", "stop")
        leader, follower = pty.openpty()
        with open(leader, "rb"), open(follower, "wb") as terminal:
            words = [PROGRAM, "list", "--limit", "3"]
            subprocess.run(words, cwd=setup.root, env=setup.env, stdout=terminal, check=True)
        time.sleep(_THINKING_SECONDS)
        return search.prepare()

    return Job(search.name, prepare, Target(READING.median))


def whole_record(setup: Setup) -> Iterator[Job]:
    """What reads or rewrites everything, and so is run once."""
    job = setup.job
    yield job("`digest --since 365d`")
    yield job("`export --format capsule`", lambda: ["-o", setup.new_path(".json")])
    yield job("`export --format vault --since 30d`", lambda: ["-o", setup.new_path()])
    if setup.long:
        yield job("`export --format json`, 20,000 events", lambda: [setup.long])
    yield job("`publish --dry-run`", lambda: [setup.story(), "--to", "shop/shop#1"])
    yield job("`index`, with little to do")
    yield job("`doctor`")
    yield job("`backup`", lambda: [setup.new_path()])
    yield job("`forget --yes`", lambda: [setup.story()])
    yield job("`prune --before 180d`")
    yield job("`uninstall`", lambda: ["--user"])
    yield job("`init`", lambda: ["--user"])
    yield job("`demo`")
