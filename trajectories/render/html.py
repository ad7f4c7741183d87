"""The templates, with the styles and scripts that every page carries inside it."""

from __future__ import annotations

from base64 import b64encode
from datetime import UTC, datetime, tzinfo
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from trajectories import times
from trajectories.markdown_text import web_url
from trajectories.model import is_subagent
from trajectories.render import markup
from trajectories.render.passages import passage
from trajectories.story.choices import decision_of, origin_of
from trajectories.story.lines import SHORT_SHA, fact, is_call, line_of
from trajectories.story.replies import undecorated
from trajectories.text import clip, count, one_line, printable

_HERE = Path(__file__).parent
_MARKUP = ("markdown", "ticks", "typed", "diff", "highlighted")
_SERVED_SCRIPTS = ["patch.js", "live.js", "verdicts.js"]
_LATEST_TIME = times.to_ms(datetime(9000, 1, 1, tzinfo=UTC))


class Clock(NamedTuple):
    #: None for the machine's own.
    zone: tzinfo | None = None

    def moment(self, ts: int) -> datetime:
        # An imported time can be anything.
        return datetime.fromtimestamp(min(max(ts, times.DAY), _LATEST_TIME) / 1000, self.zone)

    def day(self, ts: int) -> str:
        moment = self.moment(ts)
        return f"{moment.day} {moment:%b %Y}"

    def time(self, ts: int, seconds: bool = False) -> str:
        return self.moment(ts).strftime("%H:%M:%S" if seconds else "%H:%M")

    def minute(self, ts: int) -> str:
        return f"{self.day(ts)}, {self.time(ts)}{' UTC' if self.zone is UTC else ''}"


class Assets(NamedTuple):
    style: Markup
    script: Markup
    #: A Content-Security-Policy that allows these two and nothing else.
    policy: str


def _joined(names: list[str]) -> tuple[Markup, str]:
    text = "\n".join((_HERE / "assets" / name).read_text(encoding="utf-8") for name in names)
    return Markup(text), f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


@cache
def assets(served: bool) -> Assets:
    """A page that is not `served` is an exported file, which makes no requests."""
    styles, scripts = ["base.css", "story.css"], ["page.js"]
    style, style_hash = _joined([*styles, "pages.css"] if served else styles)
    script, script_hash = _joined(scripts + _SERVED_SCRIPTS if served else scripts)
    rules = ["default-src 'none'", f"style-src {style_hash}", f"script-src {script_hash}"]
    rules += ["img-src data:", "base-uri 'none'", "form-action 'none'"]
    if served:
        rules += ["connect-src 'self'", "frame-ancestors 'none'"]
    return Assets(style, script, "; ".join(rules))


def compact(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.0f}"


def _printable(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
        auto_reload=False,
    )
    environment.filters |= {
        **{name: getattr(markup, name) for name in _MARKUP},
        **{each.__name__: each for each in (clip, compact, fact, one_line, web_url)},
        **{
            each.__name__: each
            for each in (decision_of, is_call, line_of, origin_of, passage, undecorated)
        },
        "counted": count,
        "is_subagent": is_subagent,
        "duration": times.duration,
        "short": lambda sha: sha[:SHORT_SHA],
    }
    return environment


def render(template: str, /, *, served: bool = True, **values: object) -> str:
    """An exported file shows times in UTC, so that it is the same wherever it is made."""
    common = {"served": served, "assets": assets(served), "clock": Clock(None if served else UTC)}
    return _environment().get_template(f"{template}.html").render({"base": ""} | common | values)
