"""Search hits, drawn for a terminal."""

from __future__ import annotations

from rich.text import Text

from trajectories import times
from trajectories.cli.invocation import Invocation
from trajectories.search.search import Hit, Match
from trajectories.text import one_line, printable, some


def _heading(hit: Hit, everywhere: bool) -> Text:
    labels = [hit.trajectory_id, hit.status]
    return Text.assemble(
        (f"[{printable(hit.project)}] " if everywhere else "", "cyan"),
        (one_line(printable(hit.title)) or hit.type.capitalize(), "bold"),
        ("  " + " · ".join(filter(None, labels)), "dim"),
    )


def _label(match: Match) -> Text:
    day = times.local_day(match.ts)
    cautions = [
        "foreign" if match.foreign else "",
        match.read_from and f"derived from {match.read_from}",
        match.replaced_by and f"replaced by {match.replaced_by}",
        f"changed since: {some(match.changed_files)}" if match.changed_files else "",
    ]
    return Text.assemble(
        (printable(f"  {match.type.replace('_', ' ')} · {day} · {match.event_id}"), "dim"),
        *((printable(f" · {caution}"), "yellow") for caution in cautions if caution),
    )


def draw_hits(call: Invocation, hits: list[Hit], resumes: list[str], everywhere: bool) -> None:
    lines = []
    for hit, resume in zip(hits, resumes, strict=True):
        lines.append(_heading(hit, everywhere))
        for match in [hit, *hit.more]:
            snippet = Text(match.snippet)
            for start, end in match.highlights:
                snippet.stylize("bold magenta", start, end)
            wrapped = snippet.wrap(call.console, call.width - 4) if call.columns else [snippet]
            lines += [_label(match), *(Text("    ") + line for line in wrapped)]
        if resume:
            lines.append(Text(printable(f"  Resume: {resume}"), "dim"))
        lines.append(Text())
    lines.append(Text("`trajectory show ID` opens a hit with the events around it.", "dim"))
    call.console.print(Text("\n").join(lines), soft_wrap=True)
