"""The pages that list things, and the verdicts given on them."""

from __future__ import annotations

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from trajectories import api, times
from trajectories.app import activity, overview, verdicts
from trajectories.store.trajectories import by_id
from trajectories.viewer import searching
from trajectories.viewer.projects import projects_of
from trajectories.viewer.visits import PAGE, SHORT_PAGE, Offset, Visit

router = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)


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
    values = {"q": q, "status": status, "tag": tag, "since": since, "type": type, "offset": offset}
    values["states"] = overview.state_counts(project)
    if not q.strip():
        found = api.list_trajectories(
            project, status=status, tag=tag, since=start, limit=PAGE + 1, offset=offset
        )
        rows = [overview.listed(project, each) for each in found]
        return visit.page("trajectories", **values, rows=rows, results=None)
    filters = api.Filters(types=(type,) if type else (), status=status, tag=tag, since=start)
    results = searching.find(project, q, filters, offset + SHORT_PAGE + 1)
    results.hits = results.hits[offset:]
    tasks = {
        each.id: each for each in by_id(project.store, (h.trajectory_id for h in results.hits))
    }
    return visit.page("trajectories", **values, results=results, tasks=tasks, page_size=SHORT_PAGE)


@router.get("/p/{project}/decisions")
def decisions(
    visit: Visit, q: str = "", standing: bool = False, offset: Offset = 0
) -> HTMLResponse:
    log = api.decision_log(
        visit.project, text=q, replaced=not standing, limit=PAGE + 1, offset=offset
    )
    return visit.page("decisions", log=log, q=q, standing=standing, offset=offset)


@router.get("/p/{project}/lessons")
def lessons(visit: Visit, q: str = "", status: str = "active", offset: Offset = 0) -> HTMLResponse:
    found = api.list_lessons(visit.project, status=status, text=q, limit=PAGE + 1, offset=offset)
    return visit.page("lessons", lessons=found, q=q, status=status, offset=offset)


@router.get("/p/{project}/lessons/{ref}")
def lesson(visit: Visit, ref: str) -> HTMLResponse:
    return visit.page("lesson", page=api.lesson(visit.project, ref))


@router.get("/p/{project}/lessons/{ref}/merge")
def merge_targets(visit: Visit, ref: str) -> HTMLResponse:
    return visit.page("piece", what="targets", piece=verdicts.merge_targets(visit.project, ref))


@router.get("/p/{project}/review")
def review(visit: Visit, offset: Offset = 0) -> HTMLResponse:
    queue = api.review_queue(visit.project, limit=offset + PAGE + 1)
    return visit.page("review", queue=queue[offset:], offset=offset)


@router.post("/p/{project}/review", response_class=JSONResponse)
def judge(visit: Visit, verdict: verdicts.Verdict) -> dict[str, object]:
    receipt = verdicts.give(visit.project, verdict)
    return {"message": receipt.message, "undo": receipt.undo}


@router.get("/p/{project}/files")
def files(visit: Visit, q: str = "", offset: Offset = 0) -> HTMLResponse:
    found = overview.changed_files(visit.project, q)
    return visit.page("files", files=found[offset:], total=len(found), q=q, offset=offset)


@router.get("/p/{project}/why", response_model=None)
def why(visit: Visit, target: str, offset: Offset = 0) -> Response:
    project = visit.project
    name, colon, line = target.strip().partition(":")
    if paths := overview.paths_ending(project, name):
        only = f"why?{urlencode({'target': paths[0] + colon + line})}"
        several = f"files?{urlencode({'q': name})}"
        return RedirectResponse(f"{visit.base}/{several if paths[1:] else only}")
    found = api.why(project, target, limit=offset + SHORT_PAGE + 1)
    reasons = found.reasons[offset:]
    is_commit = found.commit.startswith(found.target)
    path = "" if is_commit else found.target.rpartition(":")[0] or found.target
    return visit.page(
        "why",
        found=found,
        reasons=reasons,
        path=path,
        changes=overview.changes_to(project, path, [each.trajectory_id for each in reasons]),
        files=overview.files_of_commit(project, found.commit) if found.commit else [],
        offset=offset,
        page_size=SHORT_PAGE,
    )


@router.get("/p/{project}/diff")
def diff(visit: Visit, commit: str, path: str) -> HTMLResponse:
    found = overview.diff_of_commit(visit.project, commit, path)
    return visit.page("piece", what="diff", piece=found)


@router.get("/p/{project}/activity")
def over_time(visit: Visit, days: Annotated[int, Query(ge=0, le=20_000)] = 0) -> HTMLResponse:
    project = visit.project
    days = days or activity.default_days(project)
    found = activity.activity(project, days)
    return visit.page("activity", activity=found, periods=activity.periods(project), days=days)
