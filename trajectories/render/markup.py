"""Recorded text as HTML. Everything that templates do not escape by themselves is made here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from trajectories.markdown_text import web_url
from trajectories.patterns import regex
from trajectories.text import printable

_TICKED = regex(r"`([^`\n]+)`")
_HEADING = regex(r"(?m)^#{2,4} \S")
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}


def _link_open(_renderer: object, tokens: Sequence[Token], at: int, *_: object) -> str:
    """Agents link to local files, which lead nowhere here, so only their label stays."""
    url = web_url(str(tokens[at].attrGet("href")))
    # A plain string: the parser may join with `+`, which would escape the rest beside Markup.
    return f'<a href="{escape(url)}" title="{escape(url)}" rel="noreferrer">' if url else "<a>"


def _cell_open(_renderer: object, tokens: Sequence[Token], at: int, *_: object) -> str:
    """Without the alignment, which would be an inline style."""
    return f"<{tokens[at].tag}>"


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    parser.enable("table").disable(["image", "reference"])
    parser.add_render_rule("link_open", _link_open)
    for rule in ("th_open", "td_open"):
        parser.add_render_rule(rule, _cell_open)
    return parser


def markdown(reply: str) -> Markup:
    return Markup(_parser().render(printable(reply)))


def ticks(text: str) -> Markup:
    """Plain text in which backticks mark code."""
    return Markup(_TICKED.sub(r"<code>\1</code>", str(escape(printable(text)))))


def typed(text: str) -> Markup:
    """What a person sent stays as it was typed, unless it is a document such as a plan."""
    if _HEADING.search(text):
        return Markup('<div class="prose">{}</div>').format(markdown(text))
    return Markup('<p class="verbatim">{}</p>').format(ticks(text.strip()))


def diff(text: str) -> Markup:
    line = Markup('<span class="{}">{}\n</span>')
    lines = printable(text).removeprefix("@@\n").split("\n")
    return Markup().join(line.format(_DIFF_CLASSES.get(each[:1], ""), each) for each in lines)


def highlighted(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    """Backticks are dropped, since a snippet may start or end between two."""
    html, done = Markup(), 0
    for start, end in spans:
        html += Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end])
        done = end
    return (html + text[done:]).replace("`", "")
