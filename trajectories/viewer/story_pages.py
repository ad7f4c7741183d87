"""A trajectory's page, the pieces of it that load when unfolded, and events' lasting addresses."""

from __future__ import annotations

from collections import OrderedDict
from threading import Lock
from typing import Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from trajectories import api, lookup
from trajectories.errors import NotFound
from trajectories.model import HIDDEN, Event
from trajectories.project import Project
from trajectories.render.parts import PagedOutline
from trajectories.store import events
from trajectories.viewer.visits import Visit

_CACHED_OUTLINES = 4

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
_outlines: OrderedDict[tuple[object, ...], PagedOutline] = OrderedDict()
_outlines_lock = Lock()


def _outline(project: Project, id: str, view: str) -> PagedOutline:
    """The latest few are cached until the log grows, so that unfolding is quick."""
    key = (project.folder, project.store.last_seq, id, view)
    with _outlines_lock:
        if key not in _outlines:
            _outlines[key] = PagedOutline(api.story(project, id), unfolded=view == "all")
            if len(_outlines) > _CACHED_OUTLINES:
                _outlines.popitem(last=False)
        return _outlines[key]


def _place_of(visit: Visit, request: Request, event: Event) -> RedirectResponse:
    """An event with no row of its own leads to the step that it came from."""
    at = event.parents[0] if event.type in ("file_change", HIDDEN) and event.parents else event.id
    query = {**request.query_params, "at": "outcome" if event.type == "retrospective" else at}
    return RedirectResponse(f"{visit.base}/t/{quote(event.trajectory)}?{urlencode(query)}")


def _piece(visit: Visit, paged: PagedOutline, part: str, row: str) -> HTMLResponse:
    if place := paged.places.get(row):
        loaded = visit.loaded(event.id for event in place[1].line.events)
        return visit.page("piece", what="row", piece=place[1], paged=paged, loaded=loaded)
    if found := paged.part(part):
        return visit.page("piece", what="part", piece=found, paged=paged)
    raise NotFound("That part of the trajectory has moved.")


@router.get("/p/{project}/t/{ref:path}", response_model=None)
def trajectory(
    visit: Visit,
    request: Request,
    ref: str,
    view: str = "",
    at: str = "",
    part: str = "",
    row: str = "",
) -> Response:
    """`at`: an event that must be in the page. With `part` or `row`, only the inside of that."""
    project = visit.project
    id, sought = lookup.find(project, ref).id, events.by_id(project.store, [at]).get(at)
    if sought and events.surviving(project.store, sought.trajectory) != id:
        return _place_of(visit, request, sought)
    paged = _outline(project, id, view)
    if row or part:
        return _piece(visit, paged, part, row)
    places = [paged.places[each] for each in {at, *visit.unfolded} if each in paged.places]
    filled, rows = {each.id for each, _ in places}, [each for _, each in places]
    if visit.printing:
        filled = {each.id for each in paged.parts}
        rows += [row for each in paged.parts for row in each.rows if row.has_replies]
    loaded = visit.loaded(event.id for each in rows for event in each.line.events)
    shown = paged.first_parts()
    return visit.page("trajectory", paged=paged, loaded=loaded, shown=shown, filled=filled | shown)


@router.get("/p/{project}/e/{id:path}", response_model=None)
def event(
    visit: Visit, request: Request, id: str, inside: Literal["", "event", "source"] = ""
) -> Response:
    """An event's lasting address, which follows it through merges and splits."""
    loaded = visit.loaded([id])
    if id not in loaded:
        raise NotFound(f"No event matches {id[:80]!r}. It may have been forgotten.")
    if inside:
        return visit.page("piece", what=inside, piece=loaded[id], loaded=loaded)
    return _place_of(visit, request, loaded[id])


@router.get("/p/{project}/export/{ref:path}")
def export(visit: Visit, ref: str) -> Response:
    file = api.export(visit.project, ref, "html")
    return HTMLResponse(file, headers={"Content-Disposition": "attachment"})
