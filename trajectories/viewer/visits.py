"""One request for a project's page."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated
from urllib.parse import unquote, urlencode

from fastapi import Depends, HTTPException, Query, Request
from fastapi.responses import HTMLResponse

from trajectories import times
from trajectories.app import overview, verdicts
from trajectories.lessons.model import KINDS
from trajectories.model import DERIVED_TYPES, Event, short_hash
from trajectories.project import Project
from trajectories.render.html import render
from trajectories.store import events
from trajectories.viewer.projects import projects_of

PAGE = 50
#: For lists whose items are long.
SHORT_PAGE = 20
Offset = Annotated[int, Query(ge=0, le=10**9)]


class PageRequest:
    """The store opens on first use, in the route's thread."""

    def __init__(self, request: Request, project: str) -> None:
        self._request, self._ref, self._version = request, project, ""
        #: The ids of the events that the reader has unfolded. The page must have their insides.
        self.unfolded = set(map(unquote, request.headers.get("unfolded", "").split()))
        self.printing = "printing" in request.headers

    @cached_property
    def project(self) -> Project:
        """Answers 304 instead if the page that asks is up to date."""
        project = projects_of(self._request).open(self._ref)
        state = (project.store.last_seq, project.now() // times.MINUTE, *overview.running(project))
        self._version = f'"{short_hash(*sorted(map(str, state)))}"'
        if self._request.headers.get("if-none-match") == self._version:
            raise HTTPException(304)
        return project

    @property
    def base(self) -> str:
        return f"/p/{self.project.id}"

    def _address(self, **changes: object) -> str:
        """This page, from its start, with other parameters."""
        kept = dict(self._request.query_params) | {"token": "", "at": "", "offset": ""} | changes
        query = urlencode({name: value for name, value in kept.items() if value})
        return self._request.url.path + (f"?{query}" if query else "")

    def loaded(self, ids: Iterable[str]) -> dict[str, Event]:
        """These events and those that they quote, by id, with their excerpts."""
        store = self.project.store
        found = events.by_id(store, ids)
        quoted = (
            id for each in found.values() if each.type in DERIVED_TYPES for id in each.parents
        )
        found |= events.by_id(store, quoted)
        events.with_excerpts(store, list(found.values()))
        return found

    def page(self, template: str, /, **values: object) -> HTMLResponse:
        project = self.project
        common = {
            "project": project,
            "projects": projects_of(self._request).all(),
            "base": self.base,
            "address": self._address,
            "now": project.now(),
            "running": overview.running(project),
            "version": self._version,
            "page_size": PAGE,
            "offered": verdicts.offered,
            "version_of": verdicts.version,
            "wording": verdicts.wording,
            "kinds": KINDS,
        }
        if "loaded" not in values:
            values["loaded"] = self.loaded(self.unfolded)
        return HTMLResponse(render(template, served=True, **(common | values)))


Visit = Annotated[PageRequest, Depends()]
