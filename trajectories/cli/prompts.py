"""Asking the person at the terminal. Ctrl-C and the end of input raise `KeyboardInterrupt`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import typer


@contextmanager
def _interruptible() -> Iterator[None]:
    try:
        yield
    except typer.Abort:
        raise KeyboardInterrupt from None


@_interruptible()
def text(question: str, default: str | None = "") -> str:
    """With no default, it asks until there is an answer."""
    return str(typer.prompt(question, default=default, show_default=bool(default)))


@_interruptible()
def confirm(question: str, default: bool = False) -> bool:
    return typer.confirm(question, default=default)
