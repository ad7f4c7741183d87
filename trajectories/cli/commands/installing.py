"""Setting up: `init`, `uninstall`, `completion` and `demo`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from trajectories.cli.command import Argument, Invocation, Option, command, option
from trajectories.errors import BadInput, TrajectoryError
from trajectories.text import count, one_line, printable

if TYPE_CHECKING:
    from trajectories.plugins import Scope

_REACH = {
    "local": "in this project",
    "shared": "in this project, for everyone who has trajectory installed",
    "user": "in every project",
}


def _shown(call: Invocation, path: Path) -> Path:
    return path.relative_to(call.cwd) if path.is_relative_to(call.cwd) else path


def _fetch_model(call: Invocation) -> None:
    from trajectories.search.model_files import download_model

    try:
        download_model(call.project())
    except TrajectoryError as error:
        call.warn(str(error))


def _show_first_look(call: Invocation) -> None:
    import shlex

    from trajectories.app.first_look import first_look

    found = first_look(call.project())
    if not found.tasks:
        return
    decided = f" and {count(found.decisions, 'decision')}" if found.decisions else ""
    call.say(f"\nThe record has {count(found.tasks, 'task')}{decided}. The latest:")
    for title, decision in found.latest:
        call.say(f"  {one_line(title, call.width - 2)}")
        if decision:
            call.say(f"    {one_line(f'Decided: {decision}', 2 * call.width - 4)}")
    call.say(f"\nTry: trajectory {printable(shlex.join(found.command))}\n")


def _offer_history(call: Invocation, agent: str, transcripts: int) -> None:
    from trajectories.cli import prompts

    found = f"Found {count(transcripts, 'earlier transcript')} of this project."
    command = ["import", "--source", agent]
    if not call.interactive:
        call.say(f"{found} To keep and search them: trajectory {' '.join(command)}")
    elif prompts.confirm(f"{found} Import them?", default=True):
        from trajectories.cli.app import run

        if run(command, call) == 0:
            _show_first_look(call)


def _offer_rewriting(call: Invocation) -> None:
    from trajectories.cli import prompts
    from trajectories.home import data_folder
    from trajectories.maintenance import model_offer

    home = Path(data_folder(call.env))
    if not (model := model_offer.command_to_offer(home, call.env)):
        return
    call.say(
        "Titles, outcomes and decisions are quoted from the record. A model can put them better,\n"
        "for all your projects. Each finished chapter's prompts and replies are then sent,\n"
        f"redacted and at your cost, to:\n  {model}"
    )
    wanted = prompts.confirm("Have it rewrite finished chapters?", default=False)
    model_offer.note_offered(home)
    if wanted:
        path = model_offer.turn_on(home, model)
        call.say(f"It is on, under [llm] in {path}. `trajectory doctor` shows the day's calls.")


def _adopt(call: Invocation, earlier: str) -> None:
    from trajectories.maintenance.adopting import adopt

    info = adopt(call.cwd, call.env, call.path(earlier) if earlier else None)
    call.say(f"The record of {info.root} is now this project's.")
    call.say("It is in no team until you run `trajectory sync`.")


@command("Keep", caller=True)
def init(
    call: Invocation,
    user: Annotated[bool, Option("--user", help="For every project of yours.")] = False,
    shared: Annotated[
        bool, Option("--shared", help="In files to commit, for the whole team.")
    ] = False,
    agent: Annotated[
        str, option("NAME", "claude-code, codex, gemini or opencode.")
    ] = "claude-code",
    no_model: Annotated[
        bool, Option("--no-model", help="Do not download the model for search.")
    ] = False,
    adopt: Annotated[
        bool, Option("--adopt", help="Only take over this project's earlier record.")
    ] = False,
    earlier: Annotated[
        str, Argument(metavar="[FOLDER]", help="With --adopt: where the project was.")
    ] = "",
) -> None:
    """Wire the hooks, the skill and the MCP server into an agent."""
    from trajectories.maintenance.installing import install

    if adopt:
        _adopt(call, earlier)
        return
    if earlier:
        raise BadInput("Only --adopt takes a folder. Run `trajectory init` in the project.")
    agent = agent.lower()
    if user and shared:
        raise BadInput("--user and --shared are different places. Give one at a time.")
    scope: Scope = "user" if user else "shared" if shared else "local"
    installed = install(call.cwd, call.env, agent, scope)
    call.say(f"Wired {agent} to record {_REACH[scope]}:")
    for path in installed.files:
        call.say(f"  {_shown(call, path)}")
    for finding in installed.remaining:
        call.say(f"{finding.text} {finding.fix}")
    if not no_model:
        _fetch_model(call)
    if installed.earlier_sessions:
        _offer_history(call, agent, installed.earlier_sessions)
    if call.interactive:
        _offer_rewriting(call)
    call.say("Work as usual. `trajectory status` shows what is being recorded.")


@command("Keep", caller=True)
def uninstall(
    call: Invocation,
    local: Annotated[bool, Option("--local", help="Undo a plain `init`.")] = False,
    shared: Annotated[bool, Option("--shared", help="Undo `init --shared`.")] = False,
    user: Annotated[bool, Option("--user", help="Undo `init --user`.")] = False,
    agent: Annotated[str | None, option("NAME", "Only from this agent.")] = None,
) -> None:
    """Remove what `init` added, and keep the records.

    With no option it undoes every `init` that applies here. It also stops the worker.
    """
    from trajectories.home import data_folder
    from trajectories.ipc import control
    from trajectories.maintenance import installing

    asked: dict[Scope, bool] = {"local": local, "shared": shared, "user": user}
    scopes = [scope for scope, given in asked.items() if given]
    changed = installing.uninstall(call.cwd, call.env, [agent] if agent else [], scopes)
    if not changed:
        call.say("`init` has added nothing here, so nothing was removed.")
    for path in changed:
        call.say(f"{'Cleaned' if path.exists() else 'Deleted'} {_shown(call, path)}")
    if control.stop(call.env):
        call.say("Stopped the worker.")
    for name in installing.still_wired(call.cwd, call.env) if not (scopes or agent) else ():
        call.say(f"{name} still records here, through a plug-in or hooks that you wired by hand.")
    if changed:
        call.say(f"Your records are still in {data_folder(call.env)}.")


@command("Keep")
def completion(
    call: Invocation,
    shell: Annotated[
        Literal["bash", "zsh", "fish"], Argument(metavar="SHELL", case_sensitive=False)
    ],
) -> None:
    """Print the script that makes a shell complete commands, flags and ids.

    Add `eval "$(trajectory completion bash)"` to ~/.bashrc, the same with zsh to ~/.zshrc, or
    `trajectory completion fish | source` to config.fish.
    """
    from trajectories.cli.completion import SCRIPTS

    call.say(SCRIPTS[shell])


@command("Keep", "completion:words", hidden=True)
def words(call: Invocation, typed: Annotated[list[str], Argument()]) -> None:
    from trajectories.cli.completion import complete

    for line in complete(call, typed):
        call.say(line)


@command("Keep", caller=True)
def demo(
    call: Invocation,
    keep: Annotated[str | None, option("DIR", "Play it in this new folder, and keep it.")] = None,
) -> None:
    """Play a sample session through the real hooks, in a scratch folder."""
    import shlex
    from tempfile import TemporaryDirectory

    from trajectories.demo import play

    call.warn("Playing a sample session through the hooks...")
    with TemporaryDirectory(prefix="trajectory-demo-") as scratch:
        played = play(call.path(keep) if keep else Path(scratch), call.env)
    for title, text in (
        ("The story, from a session that never mentioned trajectory", played.page),
        ("What the next session is told", played.brief),
    ):
        call.console.rule(title)
        call.say(f"\n{text.strip()}\n")
    if keep:
        root, data = (shlex.quote(str(path)) for path in (played.repository, played.data))
        call.say(f"To look around: cd {root} && TRAJECTORY_HOME={data} trajectory ui")
    else:
        call.say("To record your own work, run `trajectory init` in a repository.")
