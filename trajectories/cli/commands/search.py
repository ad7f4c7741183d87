"""`search` and `index`."""

from __future__ import annotations

from typing import Annotated

from trajectories import times
from trajectories.cli.command import Argument, AsJson, Invocation, Option, command
from trajectories.errors import RemoteError
from trajectories.text import count


def _in_checkout(call: Invocation, typed: str) -> str:
    """A path that exists is taken from the caller's folder, and any other as it is."""
    path = call.path(typed)
    return (
        call.project().relative(path) if path.exists() or typed.startswith(("/", "..")) else typed
    )


@command("Read")
def search(
    call: Invocation,
    query: Annotated[
        list[str], Argument(help='A question or some words. "Quotes" demand a phrase.')
    ],
    types: Annotated[
        list[str] | None,
        Option("--type", help="Only this type: decision, prompt, fix, error, task, ..."),
    ] = None,
    file: Annotated[str, Option(help="Only work that touched this file or folder.")] = "",
    agent: Annotated[str, Option(help="Only what this agent or subagent did.")] = "",
    tag: Annotated[str, Option(help="Only trajectories with this tag.")] = "",
    status: Annotated[str, Option(help="Only those in this state, as in `list`.")] = "",
    since: Annotated[str, Option(help="From this time, such as 2026-03-14 or 2w.")] = "",
    until: Annotated[str, Option(help="Up to this time. A date takes in its day.")] = "",
    as_of: Annotated[str, Option(help="As --until, with what stood then as current.")] = "",
    limit: Annotated[int, Option(min=1, help="The most trajectories to list.")] = 10,
    everywhere: Annotated[
        bool, Option("--all-projects", help="Search every project, and label each hit.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Find past work by its words or its meaning."""
    import msgspec

    from trajectories.app import resuming
    from trajectories.parse import periods
    from trajectories.search.filters import Filters
    from trajectories.search.search import search

    project = call.project()
    filters = Filters(
        types=tuple(name for typed in types or [] for name in typed.split(",")),
        file=file and _in_checkout(call, file),
        agent=agent,
        tag=tag,
        status=status,
        since=times.parse(since, project.now()) if since else None,
        until=periods.end_of(until, project.now()) if until else None,
        as_of=periods.end_of(as_of, project.now()) if as_of else None,
    )
    results = search(
        project,
        " ".join(query),
        filters,
        limit=limit,
        everywhere=everywhere,
        warm=call.warm,
        once=not call.warm,
    )
    for notice in results.notices:
        call.warn(notice)
    resumes = resuming.for_hits(project, results.hits)
    if as_json:
        pairs = zip(msgspec.to_builtins(results.hits), resumes, strict=True)
        call.json([hit | {"resume": resume} for hit, resume in pairs])
    elif results.hits:
        from trajectories.cli.search_view import draw_hits

        draw_hits(call, results.hits, resumes, everywhere)
    else:
        call.say("Nothing matches." + ("" if everywhere else " `--all-projects` looks further."))


@command("Keep", caller=True)
def index(
    call: Invocation,
    rebuild: Annotated[bool, Option("--rebuild", help="Start from nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Download the search model if need be, and bring the index up to date."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    from trajectories.lessons import mining
    from trajectories.search.model_files import download_model
    from trajectories.search.upkeep import build_index

    project = call.project()
    try:
        download_model(project)
    except RemoteError as error:
        call.warn(str(error))
    mining.finish(project)
    console = Console(file=call.err)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        tasks: dict[str, TaskID] = {}

        def progress(doing: str, done: int, total: int) -> None:
            if doing not in tasks:
                tasks[doing] = bars.add_task(doing)
            bars.update(tasks[doing], completed=done, total=total)

        status = build_index(project, rebuild=rebuild, progress=progress)
    by_meaning = f"{count(status.vectors, 'vector')} from {status.model}"
    how = f"with {by_meaning}" if status.model else "by keyword only"
    call.answer(status, f"Indexed {count(status.documents, 'passage')}, {how}.", as_json)
