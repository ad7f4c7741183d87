"""Chapters that open at natural breaks, where nobody gives any."""

from __future__ import annotations

from trajectories import times
from trajectories.model import Event, event_id
from trajectories.parse.requests import is_request
from trajectories.parse.topics import title_from
from trajectories.store import events
from trajectories.store.log import Store

_LONG_PAUSE = 30 * times.MINUTE
#: Past this many events, a new request is a break too.
_LONG_CHAPTER = 40


class Chaptering:
    """One trajectory's latest chapter, while its events are being recorded."""

    def __init__(self, store: Store, trajectory: str) -> None:
        self._store = store
        self._trajectory = trajectory
        self._chapter = events.current_chapter(store, trajectory)
        self._length, self._last_at = store.rows(
            """SELECT count(*), coalesce(max(ts), 0) FROM
               (SELECT ts FROM event WHERE trajectory = ? AND ts >= ? ORDER BY ts DESC LIMIT ?)""",
            trajectory,
            self._chapter.ts if self._chapter else 0,
            _LONG_CHAPTER,
        )[0]

    def _is_break(self, event: Event, newcomer: bool) -> bool:
        if self._chapter is None:
            return True
        if event.ts < self._last_at:
            return False
        asks = event.type == "prompt" and is_request(event.content)
        if self._chapter.raw.get("titleSource") == "commit" and (asks or event.raw.get("changed")):
            return True
        paused = event.type == "prompt" and event.ts - self._last_at > _LONG_PAUSE
        return newcomer or paused or (asks and self._length >= _LONG_CHAPTER)

    def _retitle(self, chapter: Event, title: str, source: str, parent: Event) -> None:
        chapter.content, chapter.raw["titleSource"] = title, source
        body = {"content": title, "raw": {"titleSource": source}}
        events.amend(self._store, chapter, body, [parent.id])

    def before(self, event: Event, *, newcomer: bool) -> None:
        """Call with each new event. `newcomer`: it is its session's first in this trajectory."""
        if event.type == "chapter":
            self._chapter = event
        if self._chapter and not self._chapter.raw.get("automatic"):
            return
        titling = event
        if self._is_break(event, newcomer):
            if self._chapter is None and event.type != "prompt":
                # Its request was recorded in another trajectory, and has been moved here.
                titling = events.latest(self._store, self._trajectory, "prompt") or event
            self._length = 0
            self._chapter = Event(
                id=event_id("chapter", event.id),
                ts=event.ts,
                type="chapter",
                content="",
                agent=event.agent.partition("/")[0],
                session=event.session,
                trajectory=self._trajectory,
                raw={"automatic": True},
            )
            self._store.append(events.event_record(self._chapter))
        self._length += 1
        self._last_at = max(self._last_at, event.ts)
        chapter = self._chapter
        # With no prompt hook, a request is read after the call that opened its chapter.
        if chapter is None or (event.ts < chapter.ts and event.type != "prompt"):
            return
        if event.type == "commit":
            if chapter.raw.get("titleSource") != "commit" or event.raw.get("replaces"):
                self._retitle(chapter, event.content, "commit", event)
        elif titling.type == "prompt" and not chapter.content and is_request(titling.content):
            self._retitle(chapter, title_from(titling.content), "prompt", titling)
