"""The payloads that `plugin.js` sends. They hold whole messages, so no transcript is followed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from trajectories.sightings import Answer, Cursor, Hook, Sighting, Skipped

from .. import payloads
from .messages import CLIENT, Message, sightings, title_of

if TYPE_CHECKING:
    from trajectories.plugins import Installer


class _Payload(payloads.Payload, kw_only=True):
    pid: int | None = None
    title: str = ""
    messages: list[Message] = []


_PAYLOAD = msgspec.json.Decoder(_Payload, strict=False)


class OpenCode:
    def read(self, event: str, payload: bytes, ts: int, env: Mapping[str, str]) -> Hook:
        parsed = payloads.parse(_PAYLOAD, payload)
        hook, here = parsed.hook(event), parsed.here(CLIENT, ts)
        # The client says that it is idle only after it has stopped.
        hook.pid, hook.attended = parsed.pid, False
        seen = [each for message in parsed.messages for each in sightings(message, here)]
        hook.sightings = seen + title_of(parsed.title, here)
        return hook

    def answer(self, hook: Hook, answer: Answer) -> str:
        return payloads.render(hook, answer)

    def follow(self, transcript: Path, cursor: Cursor) -> Iterator[Sighting | Skipped]:
        return iter(())

    def replay(self, transcript: Path) -> Iterator[Sighting | Skipped]:
        from .database import replay

        return replay(transcript)

    def installer(self) -> Installer:
        from .setup import installer

        return installer


agent = OpenCode()
