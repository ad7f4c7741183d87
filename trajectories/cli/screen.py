"""Paragraphs laid out for a terminal."""

from __future__ import annotations

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from trajectories.text import printable

_WIDEST = 120
_NARROWEST = 10


class Screen:
    """Recorded text reaches Rich only as `Text`, so none of it is markup."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = min(console.width, _WIDEST)
        self._rows: list[Text] = []

    def put(self, *parts: str | tuple[str, str], lead: str = "", lead_style: str = "") -> None:
        """A paragraph, wrapped so that it hangs from `lead`."""
        styled = ((part, "") if isinstance(part, str) else part for part in parts)
        text = Text.assemble(*((printable(words).expandtabs(4), style) for words, style in styled))
        text.highlight_regex(r"`[^`\n]+`", "cyan")
        room = max(self._width - cell_len(lead), _NARROWEST)
        fits = "\n" not in text.plain and cell_len(text.plain) <= room
        for number, row in enumerate([text] if fits else text.wrap(self._console, room)):
            margin = lead if number == 0 or lead.strip() in ("│", ">") else " " * cell_len(lead)
            self._rows.append(Text.assemble((margin, lead_style), row))
            self._rows[-1].rstrip()

    def put_unwrapped(self, line: str, style: str) -> None:
        """For a command, which must stay one line to be copied."""
        self._rows.append(Text(printable(line), style))

    def gap(self) -> None:
        self._rows.append(Text())

    def heading(self, title: str) -> None:
        self.gap()
        self.put((title, "bold underline"))

    def flush(self) -> None:
        if self._console.is_terminal:
            self._console.print(Text("\n").join(self._rows), soft_wrap=True)
        else:
            print("\n".join(row.plain for row in self._rows), file=self._console.file)
