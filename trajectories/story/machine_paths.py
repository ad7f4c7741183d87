"""Taking the checkout's path, and anyone's home folder, out of text."""

from __future__ import annotations

import re

#: A path starts after one of these, or after a flag such as `-I`, or an escape such as `\n`.
_START = r"(?:(?<![\w.~-])|(?<=(?<!\w)-[A-Za-z])|(?<=-isystem)|(?<=\\[nrt]))"
_END = r"(?![\w-]|\.\w)"
_USER = r"(?!(?:Shared|Public|linuxbrew)\b)\w(?:[\w.@-]*\w)?"
_ANY_HOME = (
    rf"(?:/mnt/[a-z]|/[a-z]|/var|/usr|/export|/System/Volumes/Data)?/(?:Users|home)/{_USER}"
    rf"|/root(?=/)|[A-Za-z]:[\\/]+[Uu]sers[\\/]+{_USER}(?: \w+(?=[\\/]))?"
)
#: Claude Code names folders after a path, with a hyphen for each other sign.
_ANY_HOME_IN_A_NAME = r"(?:[A-Z]-)?-(?:Users|home)-[^\W_]+"
_SIGNS = ("/Users/", "/home/", "/root/", "sers\\", "sers/", "-Users-", "-home-", "…")


def _cut_forms(home: str) -> list[str]:
    """An excerpt can begin or end within it, and still show some of the user's name."""
    name_at = max(home.rfind("/"), home.rfind("\\")) + 1
    starts = [rf"{re.escape(home[:end])}(?=\n?…)" for end in range(name_at + 1, len(home))]
    ends = [rf"(?:(?<=…)|(?<=…\n)){re.escape(home[n:])}(?=[/\\])" for n in range(1, name_at + 1)]
    return starts + ends


class MachinePaths:
    def __init__(self, homes: set[str], checkouts: set[str]) -> None:
        homes = {home for home in homes if len(home) > 1}
        checkouts = {each for each in checkouts if len(each) > 1}
        names = {re.sub(r"[^A-Za-z0-9]", "-", home) for home in homes}
        self._signs = {*_SIGNS, *homes, *checkouts, *names}
        inside = {each for each in checkouts if not any(h.startswith(f"{each}/") for h in homes)}

        def any_of(texts: set[str]) -> str:
            return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"

        cut = "|".join(form for home in homes for form in _cut_forms(home)) or "(?!)"
        self._pattern = re.compile(
            rf"{_START}(?:(?P<checkout>{any_of(inside)}){_END}(?P<slash>[/\\](?=\S))?"
            rf"|(?:{any_of(homes)}){_END}|{cut}|{_ANY_HOME}"
            rf"|(?:{any_of(names)})(?![^\W_])|{_ANY_HOME_IN_A_NAME}(?=-|/|…))"
        )

    def may_be_in(self, text: str) -> bool:
        return any(sign in text for sign in self._signs)

    def removed_from(self, text: str) -> str:
        """Paths in a checkout become relative, and a home folder becomes `~`."""
        return self._pattern.sub(_short_form, text) if self.may_be_in(text) else text


def _short_form(found: re.Match[str]) -> str:
    if not found["checkout"]:
        return "~"
    return "" if found["slash"] else "."
