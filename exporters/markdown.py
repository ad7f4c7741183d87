"""A page that reads like a pull request's description. The timeline shares its filters."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from textwrap import indent

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from trajectories import markdown_text, times
from trajectories.markdown_text import fence, inline
from trajectories.model import Detail, Event, Story
from trajectories.plugins import Site
from trajectories.story.lines import SHORT_SHA, Line, fact, line_of, request_name, steps_of
from trajectories.story.outline import outline, title_of
from trajectories.story.replies import undecorated
from trajectories.text import clip

_PROSE = ("prompt", "reply", "thinking", "note", "message_sent", "message_received")


def _line(line: Line) -> str:
    text = inline(line.text)
    if line.label:
        text = f"**{inline(line.label)}:** {text}"
    return f"{text} _({inline(line.agent)})_" if line.agent else text


def _excerpts(event: Event) -> str:
    """What the `full` level adds under an event's line in a list."""
    blocks = [
        f"{inline(name.capitalize())}:\n\n{fence(text, 'diff' if name == 'diff' else '')}"
        for name, text in sorted(event.excerpt.items())
        if text.strip()
    ]
    if event.type in _PROSE and not line_of(event).text.startswith(event.content.strip()):
        blocks.insert(0, fence(event.content))
    return "".join(f"\n\n{indent(block, '  ')}" for block in blocks) + "\n" if blocks else ""


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for escape in ("inline", "code", "link", "paragraphs", "quote"):
        environment.filters[escape] = getattr(markdown_text, escape)
    environment.filters |= {
        "line": _line,
        "line_of": line_of,
        "excerpts": _excerpts,
        "fact": fact,
        "request_name": request_name,
        "steps_of": steps_of,
        "title_of": title_of,
        "clip": clip,
        "undecorated": undecorated,
        "clock": lambda ts: times.iso(ts)[11:19],
        "short": lambda sha: sha[:SHORT_SHA],
    }
    return environment


def render_page(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values).rstrip() + "\n"


class Markdown:
    detail: Detail = "story"

    def render(self, story: Story, site: Site) -> str:
        return render_page("story.md.j2", page=outline(story), story=story)


exporter = Markdown()
