"""The pages, and the pieces of them that load when something is unfolded."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from pydantic import BaseModel

from trajectories import api, lookup, times
from trajectories.app import activity, overview
from trajectories.errors import NotFound
from trajectories.lessons.model import KINDS
from trajectories.model import Event, short_hash
from trajectories.project import Project
from trajectories.render.html import render
from trajectories.render.parts import PagedOutline
from trajectories.store import events
from trajectories.viewer import searching
from trajectories.viewer.projects import projects_of

_PAGE = 50
_HITS = 20
_CACHED_OUTLINES = 4
Offset = Annotated[int, Query(ge=0, le=10**9)]

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
_outlines: OrderedDict[tuple[object, ...], PagedOutline] = OrderedDict()
_outlines_lock = Lock()


class PageRequest:
    """One request for a project's page. The store opens on first use, in the route's thread."""

    def __init__(self, request: Request, project: str) -> None:
        self._request, self._ref, self._version = request, project, ""

    @cached_property
    def project(self) -> Project:
        """Answers 304 instead if the page that asks is up to date."""
        project = projects_of(self._request).open(self._ref)
        state = (project.store.last_seq, project.now() // times.MINUTE, *overview.running(project))
        self._version = f'"{short_hash(*sorted(map(str, state)))}"'
        if self._request.headers.get("if-none-match") == self._version:
            raise HTTPException(304)
        return project

    def _address(self, **changes: object) -> str:
        """This page, from its start, with other parameters."""
        kept = dict(self._request.query_params) | {"token": "", "at": "", "offset": ""} | changes
        query = urlencode({name: value for name, value in kept.items() if value})
        return self._request.url.path + (f"?{query}" if query else "")

    def page(self, template: str, /, **values: object) -> HTMLResponse:
        project = self.project
        html = render(
            template,
            served=True,
            project=project,
            projects=projects_of(self._request).all(),
            base=f"/p/{project.id}",
            address=self._address,
            now=project.now(),
            running=overview.running(project),
            version=self._version,
            page_size=_PAGE,
            **values,
        )
        return HTMLResponse(html)

    def outline(self, ref: str, view: str) -> PagedOutline:
        """The latest few are cached until the log grows, so that unfolding is quick."""
        project = self.project
        id = lookup.find(project, ref).id
        key = (project.folder, project.store.last_seq, id, view)
        with _outlines_lock:
            if key not in _outlines:
                _outlines[key] = PagedOutline(api.story(project, id), unfolded=view == "all")
                if len(_outlines) > _CACHED_OUTLINES:
                    _outlines.popitem(last=False)
            return _outlines[key]

    def event(self, id: str) -> Event:
        if found := events.by_id(self.project.store, [id]).get(id):
            return found
        raise NotFound(f"No event matches {id[:80]!r}. It may have been forgotten.")

    def with_excerpts(self, found: list[Event]) -> dict[str, Event]:
        """Fresh copies by id, so that a cached outline does not grow."""
        store = self.project.store
        copies = events.by_id(store, (event.id for event in found))
        return {event.id: event for event in events.with_excerpts(store, list(copies.values()))}


Visit = Annotated[PageRequest, Depends()]


@router.get("/")
def home(request: Request) -> RedirectResponse:
    query = request.url.query
    return RedirectResponse(f"/p/{projects_of(request).first.id}" + (f"?{query}" if query else ""))


@router.get("/p/{project}")
def trajectories(
    visit: Visit,
    q: str = "",
    status: str = "",
    tag: str = "",
    since: str = "",
    type: str = "",
    offset: Offset = 0,
) -> HTMLResponse:
    project = visit.project
    start = times.parse(since, project.now()) if since else None
    results, found = None, []
    if q.strip():
        filters = api.Filters(types=(type,) if type else (), status=status, tag=tag, since=start)
        results = searching.find(project, q, filters, _HITS)
    else:
        found = api.list_trajectories(
            project, status=status, tag=tag, since=start, limit=_PAGE + 1, offset=offset
        )
    return visit.page(
        "trajectories",
        rows=[overview.listed(project, each) for each in found],
        results=results,
        statuses=overview.status_counts(project),
        q=q,
        status=status,
        tag=tag,
        since=since,
        type=type,
        offset=offset,
    )


@router.get("/p/{project}/t/{ref:path}")
def trajectory(
    visit: Visit, ref: str, view: str = "", at: str = "", part: str = "", row: str = ""
) -> HTMLResponse:
    """`at`: an event that must be in the page. With `part` or `row`, only the inside of that."""
    paged = visit.outline(ref, view)
    place = paged.locate(at or row) if at or row else None
    loaded = visit.with_excerpts(place[1].line.events) if place else {}
    values = {"paged": paged, "loaded": loaded}
    if row or part:
        piece = place[1] if place else paged.part(part)
        if piece is None:
            raise NotFound("That part of the trajectory has changed. Reload the page.")
        return visit.page("piece", **values, piece=piece, what="row" if place else "part")
    shown = paged.first_parts() | ({place[0].id} if place else set())
    return visit.page("trajectory", **values, shown=shown)


@router.get("/p/{project}/e/{id:path}", response_model=None)
def event(visit: Visit, request: Request, id: str, inside: bool = False) -> Response:
    """An event's permanent address, which follows it through merges and splits."""
    found = visit.event(id)
    if inside:
        return visit.page("piece", piece=visit.with_excerpts([found])[id], what="event")
    query = urlencode({**request.query_params, "at": id})
    return RedirectResponse(f"/p/{visit.project.id}/t/{quote(found.trajectory)}?{query}")


@router.get("/p/{project}/export/{ref:path}")
def export(visit: Visit, ref: str) -> Response:
    file = api.export(visit.project, ref, "html")
    return HTMLResponse(file, headers={"Content-Disposition": "attachment"})


@router.get("/p/{project}/decisions")
def decisions(
    visit: Visit, q: str = "", standing: bool = False, offset: Offset = 0
) -> HTMLResponse:
    log = api.decision_log(
        visit.project, text=q, replaced=not standing, limit=_PAGE + 1, offset=offset
    )
    return visit.page("decisions", log=log, q=q, standing=standing, offset=offset)


@router.get("/p/{project}/lessons")
def lessons(visit: Visit, q: str = "", status: str = "active", offset: Offset = 0) -> HTMLResponse:
    found = api.list_lessons(visit.project, status=status, text=q, limit=_PAGE + 1, offset=offset)
    return visit.page("lessons", lessons=found, q=q, status=status, offset=offset)


@router.get("/p/{project}/lessons/{ref}")
def lesson(visit: Visit, ref: str) -> HTMLResponse:
    return visit.page("lesson", page=api.lesson(visit.project, ref), kinds=KINDS)


@router.get("/p/{project}/review")
def review(visit: Visit) -> HTMLResponse:
    return visit.page("review", queue=api.review_queue(visit.project, limit=_PAGE + 1), kinds=KINDS)


class Verdict(BaseModel):
    action: Literal[
        "accept", "reject", "edit", "merge", "keep", "share", "local", "complete", "abandon"
    ]
    id: str
    other: str = ""
    text: str = ""
    kind: str = ""
    why: str = ""


@router.post("/p/{project}/review", status_code=204)
def judge(visit: Visit, verdict: Verdict) -> None:
    project, id, why = visit.project, verdict.id, verdict.why
    actions: dict[str, Callable[[], object]] = {
        "accept": lambda: api.accept_lesson(project, id, why=why),
        "reject": lambda: api.reject_lesson(project, id, why=why),
        "edit": lambda: api.edit_lesson(project, id, verdict.text, kind=verdict.kind, why=why),
        "merge": lambda: api.merge_lessons(project, id, verdict.other, why=why),
        "keep": lambda: api.keep_both(project, id, verdict.other, why=why),
        "share": lambda: api.share_lesson(project, id, why=why),
        "local": lambda: api.share_lesson(project, id, share=False, why=why),
        "complete": lambda: api.complete(project, id, write=False),
        "abandon": lambda: api.abandon(project, id, reason=why),
    }
    actions[verdict.action]()


@router.get("/p/{project}/files")
def files(visit: Visit, q: str = "") -> HTMLResponse:
    return visit.page("files", files=overview.changed_files(visit.project, q), q=q)


@router.get("/p/{project}/why")
def why(visit: Visit, target: str) -> HTMLResponse:
    found = api.why(visit.project, target, limit=_HITS)
    edits = overview.edits_of(visit.project, found.target)
    return visit.page("why", found=found, edits=edits, most=_HITS)


@router.get("/p/{project}/activity")
def over_time(visit: Visit, days: Annotated[int, Query(ge=0, le=20_000)] = 0) -> HTMLResponse:
    project = visit.project
    days = days or activity.default_days(project)
    found = activity.activity(project, days)
    return visit.page("activity", activity=found, periods=activity.periods(project), days=days)
