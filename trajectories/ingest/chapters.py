"""Chapters that open at natural breaks, where nobody gives any."""

from __future__ import annotations

from trajectories import times
from trajectories.model import Event, event_id, lead_agent
from trajectories.parse.choices import is_request
from trajectories.parse.topics import title_from
from trajectories.store import events, recent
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
        since = self._chapter.ts if self._chapter else 0
        self._length, self._last_at = recent.count_since(store, trajectory, since, _LONG_CHAPTER)

    def _is_break(self, event: Event, new_session: bool) -> bool:
        if self._chapter is None:
            return True
        if event.ts < self._last_at:
            return False
        asks = event.type == "prompt" and is_request(event.content)
        committed = self._chapter.as_chapter.get("titleSource") == "commit"
        if committed and (asks or event.as_call.get("changed")):
            return True
        paused = event.type == "prompt" and event.ts - self._last_at > _LONG_PAUSE
        return new_session or paused or (asks and self._length >= _LONG_CHAPTER)

    def _retitle(self, chapter: Event, title: str, source: str, parent: Event) -> None:
        chapter.content, chapter.as_chapter["titleSource"] = title, source
        body = {"content": title, "raw": {"titleSource": source}}
        events.amend(self._store, chapter, body, [parent.id])

    def before(self, event: Event, *, new_session: bool) -> None:
        """Call with each new event. `new_session`: it is its session's first in this trajectory."""
        if event.type == "chapter":
            self._chapter = event
        if self._chapter and not self._chapter.as_chapter.get("automatic"):
            return
        request = event
        if self._is_break(event, new_session):
            if self._chapter is None and event.type != "prompt":
                # Its request was recorded in another trajectory, and has been moved here.
                request = events.latest(self._store, self._trajectory, "prompt") or event
            self._length = 0
            self._chapter = Event(
                id=event_id("chapter", event.id),
                ts=event.ts,
                type="chapter",
                content="",
                agent=lead_agent(event.agent),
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
            if chapter.as_chapter.get("titleSource") != "commit" or event.as_commit.get("replaces"):
                self._retitle(chapter, event.content, "commit", event)
        elif request.type == "prompt" and not chapter.content and is_request(request.content):
            self._retitle(chapter, title_from(request.content), "prompt", request)
